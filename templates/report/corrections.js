// A reviewer's corrections: how they are kept, and the rule file that they make.

const BASE_RULES = build.rules.extends ?? build.rules.name;
// A rebuild of the same tables goes on with the same review, so that nothing unsaved is lost.
const REVIEW_KEY = `medkit review ${BASE_RULES} ${Object.values(build.snapshot.inputs)[0].sha256}`;

// `corrections` has a list of errata for each update's id. `withdrawn` are errata of this build's
// rule file that the reviewer took back.
let review = { corrections: {}, withdrawn: [] };
let isStored = true;

function withStorage(use) {
  try {
    if (isStored) use(localStorage);
  } catch {
    isStored = false; // The browser forbids it, or it is full.
  }
}

function loadReview() {
  withStorage((storage) => { review = JSON.parse(storage.getItem(REVIEW_KEY)) ?? review; });
}

function changeReview(change) {
  loadReview();
  change();
  withStorage((storage) => storage.setItem(REVIEW_KEY, JSON.stringify(review)));
  showReview();
}

const correctionOf = (update) => review.corrections[update.id]?.[0];
const textOf = (erratum) => JSON.stringify(erratum);
const isApplied = (erratum) => ownErrata.map(textOf).includes(textOf(erratum));

// `choice` is a label, or the scope of what is left out. An update that several studies report
// needs an erratum for each of them.
function errataFor(update, { choice, basis, reason }) {
  const studies = new Set([update.study, ...sourcesOf(update).map((row) => row.study)]);
  const isLabel = LABELS.includes(choice);
  // A result for all patients may hide one for some, which must not take its place.
  const hidesSubgroup = choice === "comparison" && !update.biomarker
    && outrankedBy(update).some((row) => row.biomarker);
  const erratum = {
    condition: update.disease,
    biomarker: build.asks_by_biomarker && !hidesSubgroup && (update.biomarker ?? "none"),
    context: update.context,
    regimen: update.regimen,
    comparator: update.comparator,
    endpoint: choice !== "comparison" && update.endpoint,
    scope: choice === "comparison" ? choice : "endpoint",
    answer: isLabel && choice,
    drop: Boolean(choice) && !isLabel,
    basis,
    reason,
  };
  const given = Object.fromEntries(Object.entries(erratum).filter(([, value]) => value));
  return [...studies].map((study) => ({ study, ...given }));
}

// What a correction still lacks. A rule file refuses a reason without a word in it.
function lacking({ answer, drop, basis, reason = "" }) {
  const parts = [!answer && !drop && "what is right", !basis && "a basis", !/[\p{L}\p{N}]/u.test(reason) && "a reason"];
  return parts.filter(Boolean).join(" and ");
}

function replaces(erratum, earlier) {
  return ["study", "condition", "biomarker", "context"].every((key) => [undefined, earlier[key]].includes(erratum[key]))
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
  const entries = Object.entries(table).filter(([, value]) => value !== undefined);
  const tablesIn = (value) => [value].flat().filter(isTable);
  const plain = entries.filter(([, value]) => !tablesIn(value).length)
    .map(([key, value]) => `${tomlKey(key)} = ${tomlValue(value)}\n`);
  const nested = entries.flatMap(([key, value]) => tablesIn(value)
    .map((inner) => `\n${isTable(value) ? `[${key}]` : `[[${key}]]`}\n${toml(inner)}`));
  return [...plain, ...nested].join("");
}

// The first erratum that fits a row wins, so the new ones go first.
function ruleFile() {
  const errata = [...newErrata(), ...earlierErrata().filter((erratum) => !isWithdrawn(erratum))];
  return toml({ extends: BASE_RULES, ...build.own_rules, errata: errata.length ? errata : undefined });
}
