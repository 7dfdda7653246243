// The two lists, of updates and of source rows that were left out, a page at a time.

const PAGE_SIZE = 25;
// Every row that passes the filters, on whichever page.
const matching = { updates: [], leftOut: [] };

function updateLine(update, filters) {
  const cell = (label, ...children) => {
    const node = element("td", {}, children);
    node.dataset.label = label;
    return node;
  };
  const arm = (name) => {
    const members = update[`${name}_members`];
    return cell(name, update[name], members && aside(`a pooled arm of ${members.length}`));
  };
  const link = placeLink(update.id, update.study);
  link.dataset.update = update.id;
  const line = element("tr", {},
    element("td", {}, link, correctionOf(update) && aside("in your review")),
    cell("date", update.date),
    cell("condition", update.condition, aside(update.context)),
    arm("regimen"),
    cell("answer", update.answer, update.conflicting_edit && aside("in conflict"),
      update.verdict && update.verdict !== "sound" && [" ", verdictTag(update.verdict)]),
    arm("comparator"),
    cell("endpoint", update.endpoint));
  line.onclick = ({ target }) => {
    if (target !== link && !String(getSelection())) link.click();
  };
  const findings = update.findings
    .filter(({ check, serious }) => serious || check.name === filters.finding)
    .map(({ check, detail }) => notice(bold(`${check.title}: `), detail));
  if (filters.errata) findings.push(aside(erratumInWords(update)));
  if (filters.verdict && update.verdict_reason) findings.push(aside(verdictReason(update)));
  if (!findings.length) return [line];
  return [line, element("tr", { className: "finding" }, element("td", { colSpan: 7 }, findings))];
}

// Sets the list's two pagers, and returns the rows of the page that the address names under `key`.
function turnTo(list, rows, state, key) {
  const last = Math.max(1, Math.ceil(rows.length / PAGE_SIZE));
  const page = Math.min(Math.max(parseInt(state[key], 10) || 1, 1), last);
  const start = (page - 1) * PAGE_SIZE;
  const shown = rows.slice(start, start + PAGE_SIZE);
  list.hidden = !rows.length;
  for (const label of list.querySelectorAll(".shown")) {
    label.textContent = rows.length
      ? `${count(start + 1)} to ${count(start + shown.length)} of ${count(rows.length)}`
      : "";
  }
  const topPager = list.querySelector(".pager");
  for (const turn of list.querySelectorAll("[data-turn]")) {
    const target = page + Number(turn.dataset.turn);
    const possible = target >= 1 && target <= last;
    // Truly disabling a button would drop the keyboard's focus.
    turn.ariaDisabled = String(!possible);
    turn.hidden = last === 1;
    turn.onclick = () => {
      if (!possible) return;
      changeAddress({ place: "browse", [key]: target > 1 ? target : "" });
      if (!topPager.contains(turn)) bringIntoView(topPager);
    };
  }
  return shown;
}

function summaryOf(filters) {
  const rows = counted(matching.leftOut.length, "source row");
  if (filters.reason) return [`${rows} left out for this reason.`];
  const found = matching.updates.length;
  const check = checks.get(filters.finding);
  const withoutUpdate = check?.findings.filter(({ id }) => !id);
  const reversed = filters.until && filters.since > filters.until;
  return [
    found ? `${count(found)} of ${counted(updates.length, "update")}. ` : "No update matches. ",
    filters.verdict in VERDICTS && `${VERDICTS[filters.verdict]}. `,
    reversed && "The first date is after the second. ",
    matching.leftOut.length > 0
      && ["See also ", placeLink("left-out", `${rows} that the build left out`), ". "],
    check?.meaning,
    withoutUpdate?.length > 0 && bullets(
      withoutUpdate.map(({ study, detail }) => [studyLink(study), `: ${detail}`])),
  ];
}

function showLists(state) {
  const filters = showFilters(state);
  matching.updates = matchingUpdates(filters);
  matching.leftOut = matchingLeftOut(filters);
  const lines = turnTo(byId("update-list"), matching.updates, state, "page");
  byId("updates").tBodies[0].replaceChildren(...lines.flatMap((line) => updateLine(line, filters)));
  const rows = turnTo(byId("left-out"), matching.leftOut, state, "rows-page");
  byId("left-out").querySelector("ul").replaceWith(sourceList(rows));
  show("found", summaryOf(filters));
}
