// A reviewer's corrections: how they are kept, and the rule file that they make.

const BASE_RULES = build.rules.extends ?? build.rules.name;
// A rebuild of the same tables goes on with the same review, so that nothing unsaved is lost.
const REVIEW_KEY = `medkit review ${BASE_RULES} ${Object.values(build.snapshot.inputs)[0].sha256}`;

// `corrections` has a list of errata for each update's id. `withdrawn` are errata of this build's
// rule file that the reviewer took back.
let review = { corrections: {}, withdrawn: [] };
let isStored = true;

// Without a `change`, this only reads what another tab or an earlier sitting has left.
function syncReview(change) {
  try {
    if (isStored) review = JSON.parse(localStorage.getItem(REVIEW_KEY)) ?? review;
  } catch {
    isStored = false;
  }
  change?.();
  try {
    if (change) localStorage.setItem(REVIEW_KEY, JSON.stringify(review));
  } catch {
    isStored = false; // The browser forbids it, or it is full.
  }
  showReview();
}

const correctionOf = (update) => review.corrections[update.id]?.[0];
const textOf = (erratum) => JSON.stringify(erratum);
const isApplied = (erratum) => ownErrata.map(textOf).includes(textOf(erratum));

// `choice` is a label, or the scope of what is left out. An erratum is for one study and one
// biomarker, but several studies may report an update, and it may outrank other patients' results.
function errataFor(update, { choice, basis, reason }) {
  const isWhole = choice === "comparison";
  const studies = new Set([update, ...sourcesOf(update)].map((row) => row.study));
  // A row takes on the biomarker of its mirror row.
  const lost = outrankedBy(update).filter((row, _, rows) => row.biomarker
    || ![update, ...rows].some((other) => other.biomarker && other.endpoint === row.endpoint));
  const biomarkers = new Set([update, ...(isWhole ? lost : [])]
    .map((row) => build.asks_by_biomarker && (row.biomarker ?? "none")));
  const errata = [...studies].flatMap((study) => [...biomarkers].map((biomarker) => ({
    study,
    condition: update.disease,
    biomarker,
    context: update.context,
    regimen: update.regimen,
    comparator: update.comparator,
    endpoint: !isWhole && update.endpoint,
    scope: isWhole ? "comparison" : "endpoint",
    answer: LABELS.includes(choice) && choice,
    drop: isWhole || choice === "endpoint",
    basis,
    reason,
  })));
  return errata.map((erratum) => Object.fromEntries(Object.entries(erratum).filter(([, value]) => value)));
}

// What a correction still lacks. A rule file refuses a reason without a word in it.
function lacking({ answer, drop, basis, reason = "" }) {
  const parts = [!answer && !drop && "what is right", !basis && "a basis", !/[\p{L}\p{N}]/u.test(reason) && "a reason"];
  return parts.filter(Boolean).join(" and ");
}

function replaces(erratum, earlier) {
  return ["study", "condition", "biomarker", "context"].every((key) => erratum[key] === earlier[key])
    && sameArms(erratum, earlier)
    && (erratum.scope === "comparison" || (earlier.scope === "endpoint" && erratum.endpoint === earlier.endpoint));
}

// The reviewer's finished errata. Those for a whole comparison make others for it needless.
function newErrata() {
  const finished = Object.values(review.corrections).flat().filter((erratum) => !lacking(erratum));
  return finished.reduce((kept, erratum) => (kept.some((other) => replaces(other, erratum))
    ? kept
    : [...kept.filter((other) => !replaces(erratum, other)), erratum]), []);
}

function earlierErrata() {
  const newer = newErrata();
  return ownErrata.filter((earlier) => !newer.some((erratum) => replaces(erratum, earlier)));
}

const isWithdrawn = (erratum) => review.withdrawn.includes(textOf(erratum));
const isTable = (value) => value?.constructor === Object;
// JSON's strings and lists are TOML's too, but TOML also forbids a bare DEL.
const tomlValue = (value) => JSON.stringify(value).replaceAll("\x7f", "\\u007f");
const tomlKey = (key) => (/^\w+$/.test(key) ? key : tomlValue(key));

// A rule file nests one level deep: its values are plain, tables, or lists of tables.
function toml(table) {
  const tablesIn = (value) => [value].flat().filter(isTable);
  const plain = Object.entries(table).filter(([, value]) => !tablesIn(value).length)
    .map(([key, value]) => `${tomlKey(key)} = ${tomlValue(value)}\n`);
  const nested = Object.entries(table).flatMap(([key, value]) => tablesIn(value)
    .map((inner) => `\n${isTable(value) ? `[${key}]` : `[[${key}]]`}\n${toml(inner)}`));
  return [...plain, ...nested].join("");
}

// The first erratum that fits a row wins, so the new ones go first.
function ruleFile() {
  const errata = [...newErrata(), ...earlierErrata().filter((erratum) => !isWithdrawn(erratum))];
  return toml({ extends: BASE_RULES, ...build.own_rules, errata });
}
