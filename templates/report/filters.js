// The form of filters: which rows pass, and how the controls and the address follow each other.

const UPDATE_FILTERS = {
  group: (update, group) => update.group === group,
  label: (update, label) => update.answer === label,
  since: (update, day) => update.date >= day,
  until: (update, day) => update.date <= day,
  support: (update, support) => update.support === support,
  verdict: (update, verdict) => update.verdict === verdict,
  errata: (update, kind) => update.erratum_effect
    && (kind === "own" ? isOwn(update, update.erratum) : ["any", update.erratum_effect].includes(kind)),
  finding: (update, name) => update.findings.some(({ check }) => check.name === name),
  conflict: (update) => update.conflicting_edit,
};
const FIRST_PAGES = { page: "", "rows-page": "" };

const form = byId("filters");
const controls = [...form.elements].filter((control) => control.name);
const NO_FILTERS = Object.fromEntries(controls.map((control) => [control.name, ""]));

// Whether the user's rule file has an erratum for this study, with this reason if there is one.
function isOwn({ study }, reason) {
  return ownErrata.some((erratum) => erratum.study.trim().toLowerCase() === study.toLowerCase()
    && (!reason || reason.includes(erratum.reason.trim())));
}

function chosenIn(control) {
  return control.type === "checkbox" && !control.checked ? "" : control.value;
}

// Returns the filters as the controls now hold them, so that the rows always agree with the form.
function showFilters(state) {
  for (const control of controls) {
    const value = state[control.name] ?? "";
    if (control.type === "checkbox") control.checked = value === control.value;
    else if (control.value !== value) control.value = value;
    // An address from another build may name a value that this one lacks.
    if (control.selectedIndex === -1) {
      control.append(option(value));
      control.value = value;
    }
    if (value && byId("more").contains(control)) byId("more").open = true;
    // A row that was left out has no label, date or finding to filter on.
    control.disabled = Boolean(state.reason) && control.name in UPDATE_FILTERS;
  }
  return Object.fromEntries(controls.map((control) => [control.name, chosenIn(control)]));
}

function matchingUpdates(filters) {
  if (filters.reason) return [];
  const active = Object.entries(UPDATE_FILTERS).filter(([name]) => filters[name]);
  return searchUpdates(filters.q).filter(
    (update) => active.every(([name, passes]) => passes(update, filters[name])),
  );
}

function matchingLeftOut(filters) {
  const rows = searchLeftOut(filters.q);
  if (filters.reason) return rows.filter((row) => kindOfReason(row) === filters.reason);
  const byErratum = rows.filter((row) => row.reason.startsWith(BY_ERRATUM));
  if (filters.errata === "any") return byErratum;
  if (filters.errata === "own") return byErratum.filter((row) => isOwn(row, row.reason));
  return filters.q.trim() ? rows : [];
}

const CHOICES = {
  group: tally(updates.map((update) => update.group)).map(([group]) => [group]),
  label: LABELS.map((label) => [label]),
  support: Object.entries(SUPPORT),
  verdict: tally(updates.map((update) => update.verdict)).map(([verdict]) => [verdict]),
  errata: [
    ["any", "All that errata changed"],
    ...(ownErrata.length ? [["own", `What the rule file ${build.rules.name} changed`]] : []),
    ...Object.entries(ERRATUM_EFFECTS),
  ],
  finding: [...checks.values()].filter((check) => check.count).map(({ name, title }) => [name, title]),
  reason: tally(leftOutRows.map(kindOfReason)).map(([reason]) => [reason]),
};
for (const [name, choices] of Object.entries(CHOICES)) {
  byId(name).append(...choices.map((choice) => option(...choice)));
  byId(name).closest("label").hidden = !choices.length;
}
form.onsubmit = (event) => event.preventDefault();
form.oninput = ({ target }) => {
  const typedIn = ["search", "date"].includes(target.type) ? target.name : null;
  changeAddress({ place: "browse", ...FIRST_PAGES, [target.name]: chosenIn(target) }, typedIn);
};
byId("clear").onclick = () => {
  form.reset(); // This also empties a date that is only half typed.
  changeAddress({ place: "browse", ...FIRST_PAGES, ...NO_FILTERS });
};
