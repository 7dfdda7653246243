// The build's tables, and what the page derives from them.

// Computes a value when it is first asked for. The abstracts are never parsed on loading.
function lazy(compute) {
  let value;
  return () => (value ??= compute());
}

function parse(name) {
  const chunks = document.querySelectorAll(`script[data-table="${name}"]`);
  return [...chunks].flatMap((chunk) => JSON.parse(chunk.textContent));
}

// The rows of a table that is stored by column, with each text once.
function parseTable(name) {
  const rows = [];
  for (const [column, cells] of Object.entries(parse(name)[0])) {
    const values = cells.codes?.map((code) => cells.values[code] ?? null) ?? cells;
    values.forEach((value, index) => { (rows[index] ??= {})[column] = value; });
  }
  return rows;
}

// Each value with the number of times that it occurs, the most frequent first.
function tally(values) {
  const counts = new Map();
  for (const value of values.filter(Boolean).sort()) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort(([, one], [, other]) => other - one);
}

const indexBy = (rows, key) => new Map(rows.map((row) => [row[key], row]));

const LABELS = ["superior", "inferior", "no difference"];
const UNDETERMINED = "Could not be determined";
const SUPPORT = {
  "ratio": "An abstract reports the estimate and its interval",
  "figures": "An abstract reports both arms' figures",
  "denied": "An abstract has the numbers, but denies a significant difference",
  "not found": "The numbers were not found in the abstracts",
  "no numbers": "HemOnc gives no numbers to look for",
};
// These audit checks cast no doubt on an update's answer. Any other is shown as a warning.
const MILD_CHECKS = [
  "dominant_study",
  "late_evidence",
  "late_result",
  "leaking_locality",
  "list_names",
  "overused_locality",
  "several_contexts",
  "shared_operational",
  "title_only",
  "unknown_polarity",
];

const [build] = parse("build");
const [audit] = parse("audit");
const updates = parseTable("updates");
updates.forEach((update, index) => Object.assign(update, { index, findings: [] }));
const updateById = indexBy(updates, "id");

const checks = indexBy(Object.entries(audit.checks).map(([name, check]) => ({ name, ...check })), "name");
for (const check of checks.values()) {
  const serious = !MILD_CHECKS.includes(check.name);
  for (const { id, detail } of check.findings) {
    // A finding about a row that was left out has no update.
    updateById.get(id)?.findings.push({ check, detail, serious });
  }
}

const prompts = lazy(() => parseTable("prompts"));
const documentByPmid = lazy(() => indexBy(parse("documents"), "pmid"));
const sources = parseTable("sources");
const sourceByNumber = indexBy(sources, "source_row");
const leftOutRows = sources.filter((row) => row.reason);

const sourcesOf = (update) => update.source_rows.map((number) => sourceByNumber.get(number));
const opposite = (answer) => ({ superior: "inferior", inferior: "superior" })[answer] ?? answer;
const endpointOf = (update) => update.endpoint ?? UNDETERMINED;

// The other updates that compare the same two treatments on the same endpoint, either way round.
function sameComparison(update) {
  const arms = [update.regimen, update.comparator];
  return updates.filter((other) => other.id !== update.id
    && arms.includes(other.regimen)
    && arms.includes(other.comparator)
    && endpointOf(other) === endpointOf(update));
}

function conflictsOf(update) {
  return sameComparison(update).filter((other) => other.condition === update.condition
    && other.context === update.context
    && other.answer !== (other.regimen === update.regimen ? update.answer : opposite(update.answer)));
}
