// Searching: every term must be in one of a row's fields, and the closest matches come first.

// Lower is closer. The first field is the study's name, and the second its disease.
function distance({ fields, text }, { terms, whole }) {
  return [
    fields[0] === whole,
    fields.includes(whole),
    fields.some((field) => field.startsWith(whole)),
    text.includes(whole),
    terms.some((term) => term.words === fields[0]),
    terms.every((term) => text.includes(term.words)),
    true,
  ].indexOf(true);
}

// Gives a function from a query to the rows that match it. Equal matches keep their order.
function searcher(rows, fieldsOf) {
  let entries;
  function index() {
    // Most values recur, and normalizing each only once keeps the first search quick.
    const known = new Map();
    const normalized = (value) => known.get(value) ?? known.set(value, normalize(value)).get(value);
    return rows.map((row) => {
      const fields = fieldsOf(row).flat().map((value) => normalized(value ?? ""));
      return { row, fields, text: fields.join("|") };
    });
  }
  return (typed = "") => {
    if (!typed.trim()) return rows;
    const query = parseQuery(typed);
    if (!query.terms.length) return [];
    entries ??= index();
    const tests = query.terms.map((term) => {
      const pattern = term.patterns.find((each) => entries.some(({ text }) => each.test(text)));
      return ({ row, text }) => pattern?.test(text) || (term.id && row.id?.startsWith(term.id));
    });
    return entries
      .filter((entry) => tests.every((test) => test(entry)))
      .map((entry) => ({ row: entry.row, distance: distance(entry, query) }))
      .sort((one, other) => one.distance - other.distance)
      .map(({ row }) => row);
  };
}

// "Melanoma" is to find that disease, and not all the skin cancers of its group.
const GROUPS_NAMED_AFTER_A_DISEASE = ["Melanoma", "Lung", "Head&Neck"];

const searchUpdates = searcher(updates, (update) => [
  update.study, update.condition, update.biomarker, update.context,
  GROUPS_NAMED_AFTER_A_DISEASE.includes(update.group) ? null : update.group,
  update.regimen, update.regimen_members, update.comparator, update.comparator_members,
  update.answer, update.endpoint, update.date.slice(0, 4), update.pmids.split(";"),
]);

const searchLeftOut = searcher(leftOutRows, (row) => [
  row.study, row.disease, row.biomarker, row.context, row.regimen, row.comparator, row.endpoint,
]);
