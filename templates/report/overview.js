// The sections about the whole build: the audit, the rows left out, and the contents.

const EXAMPLES = 5;
const TOP_ENDPOINTS = 12;

const percent = (part, whole) => (whole ? `${(100 * part / whole).toFixed(1)}%` : "-");
const numberCell = (text) => element("td", { className: "number" }, text);

function checkItem(check) {
  const examples = check.findings.slice(0, EXAMPLES).map(({ id, study, detail }) => [
    id ? linkFrom("audit", id, study) : studyLink(study),
    `: ${detail}`,
  ]);
  const total = element("span", { className: "count" }, check.count === null ? "n/a" : count(check.count));
  return element("details", {},
    element("summary", {}, total, ` ${check.title}`),
    paragraph(check.meaning),
    check.note ? paragraph(`${check.note}.`) : !check.count && paragraph("None found."),
    check.count > 0 && [bullets(examples),
      paragraph(listLink({ finding: check.name }, `Browse all ${count(check.count)}, each with its reason`))]);
}

// A table of names and counts, with a bar for each. `filtersOf` makes a name a link to the list.
function barChart(title, counts, filtersOf) {
  const most = Math.max(...counts.map(([, number]) => number));
  return element("table", { className: "bars" },
    element("caption", {}, title),
    counts.map(([name, number]) => element("tr", {},
      element("th", { scope: "row" }, filtersOf ? listLink(filtersOf(name), name) : name),
      numberCell(count(number)),
      element("td", { className: "bar" }, element("div", { style: `width: ${percent(number, most)}` })))));
}

function perPeriod() {
  const years = updates.map((update) => Number(update.date.slice(0, 4)));
  const span = new Set(years).size > 15 ? 5 : 1;
  const periods = years.map((year) => year - (year % span))
    .map((first) => (span > 1 ? `${first} to ${first + span - 1}` : String(first)));
  return barChart("Updates by date", tally(periods).sort(),
    (period) => ({ since: `${period.slice(0, 4)}-01-01`, until: `${period.slice(-4)}-12-31` }));
}

byId("checks").append(...[...checks.values()].map(checkItem));
byId("guessers").append(...Object.entries(audit.guessers).map(([name, score]) => element("tr", {},
  element("td", {}, name),
  numberCell(percent(score.right, updates.length)),
  numberCell(count(score.applies_to)),
  numberCell(percent(score.right_there, score.applies_to)))));
byId("funnel-charts").append(
  barChart("Rows at each step", [
    ["source rows", build.records.read],
    ...build.stages.slice(0, 3).map(({ stage, out }) => [`after ${stage}`, out]),
  ]),
  barChart("Left out because", tally(leftOutRows.map(kindOfReason)), (reason) => ({ reason })),
);
byId("charts").append(
  perPeriod(),
  barChart("Updates by group", tally(updates.map((update) => update.group)), (group) => ({ group })),
  barChart("The most frequent endpoints", tally(updates.map(endpointOf)).slice(0, TOP_ENDPOINTS)),
);
