// The build's tables, and what the page derives from them.

const parse = (name) => JSON.parse(document.querySelector(`[data-table="${name}"]`).textContent);

// The rows of a table that is stored by column.
function rowsOf([columns]) {
  const rows = [];
  for (const [name, cells] of Object.entries(columns)) {
    cells.forEach((cell, index) => { (rows[index] ??= {})[name] = cell; });
  }
  return rows;
}

// A row of long texts. These lie compressed in chunks, in the order of their keys.
async function unpack(name, key) {
  const chunks = [...document.querySelectorAll(`[data-packed="${name}"]`)];
  const text = atob(chunks.findLast((chunk) => chunk.dataset.from <= key).textContent);
  const bytes = new Blob([new Uint8Array(text.length).map((_, n) => text.charCodeAt(n))]);
  const rows = await new Response(bytes.stream().pipeThrough(new DecompressionStream("deflate"))).json();
  return rows.find((row) => row.key === key);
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
const VERDICTS = {
  sound: "The corrected rules give the same answer",
  repeat: "The corrected rules give the same answer, but keep this result only once",
  relabelled: "The corrected rules give another answer",
  dropped: "The corrected rules leave it out",
};
const ERRATUM_EFFECTS = {
  "label": "An erratum set the answer",
  "other result dropped": "An erratum left out another result of the comparison",
  "pooled": "An erratum named the members of an arm",
};
// These audit checks cast no doubt on an update's answer. Any other is shown as a warning.
const MILD_CHECKS = [
  "dominant_study", "late_evidence", "late_result", "leaking_locality", "list_names",
  "overused_locality", "several_contexts", "shared_operational", "title_only", "unknown_polarity",
];

const build = parse("build");
const audit = parse("audit");
const updates = rowsOf(parse("updates"));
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

const sources = rowsOf(parse("sources"));
const sourceByNumber = indexBy(sources, "source_row");
const leftOutRows = sources.filter((row) => row.reason);
const BY_ERRATUM = "erratum: ";
const kindOfReason = ({ reason }) => (reason.startsWith(BY_ERRATUM) ? "an erratum" : reason);
const ownErrata = build.own_rules.errata ?? [];

const sourcesOf = (update) => update.source_rows.map((number) => sourceByNumber.get(number));
const outrankedBy = (update) => leftOutRows.filter((row) => row.outranked_by === update.id);
const opposite = (answer) => ({ superior: "inferior", inferior: "superior" })[answer] ?? answer;
const endpointOf = (update) => update.endpoint ?? UNDETERMINED;
const endpointName = (row) => (endpointOf(row) === UNDETERMINED ? "an unnamed endpoint" : row.endpoint);

const sameArms = (one, other) => [one.regimen, one.comparator].sort().join("\n")
  === [other.regimen, other.comparator].sort().join("\n");

// The other updates that ask about the same treatments, either way round, for the same patients.
function sameComparison(update) {
  return updates.filter((other) => other !== update
    && other.condition === update.condition
    && other.context === update.context
    && sameArms(other, update));
}

// The answer of an update or an erratum, for the regimen of `update`.
const answerFor = (update, { regimen, answer }) => (regimen === update.regimen ? answer : opposite(answer));

function conflictsOf(update) {
  return sameComparison(update).filter(
    (other) => endpointOf(other) === endpointOf(update) && answerFor(update, other) !== update.answer,
  );
}
