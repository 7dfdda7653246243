// Searching: every term must be in one of a row's fields, and the closest matches come first.

// Words in lower case, with a space on both sides of each. "KEYNOTE-189" is "keynote 189" however
// it is typed. "Non-small" is one word, so that small cell cancer is not found inside its opposite.
function normalize(text) {
  const words = text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/\bnon[\s\p{Pd}]+(?=\p{L})/gu, "non")
    .match(/\p{L}+|\p{N}+/gu);
  return words ? ` ${words.join(" ")} ` : "";
}

// A phrase, or a term as short as the "I" of "ACT I", must be whole words. Other terms may be the
// start of a word, and a long one may also lie inside a word, as FOLFOX does in mFOLFOX6.
function patternOf(words, quoted) {
  const term = words.trim();
  if (quoted || term.length < 3) return new RegExp(words);
  return new RegExp(/^\p{L}{4}/u.test(term) ? `(?<! non)${term}` : ` ${term}`);
}

function parseQuery(query) {
  const text = query
    .replace(/[“”„]/g, '"')
    .replace(/\bpmid\W*(?=\d)|\S*pubmed\.ncbi\.nlm\.nih\.gov\//gi, " ");
  const terms = [...text.matchAll(/"([^"]*)"|[^\s"]+/g)]
    .map(([typed, phrase]) => ({ typed, quoted: phrase !== undefined, words: normalize(typed) }))
    .filter((term) => term.words)
    .map(({ typed, quoted, words }) => ({
      words,
      pattern: patternOf(words, quoted),
      id: typed.toLowerCase().match(/^\W*(u[0-9a-f]{4,})\W*$/)?.[1],
    }));
  return { terms, whole: normalize(text) };
}

// Lower is closer. The first field is the study's name.
function distance(fields, { terms, whole }) {
  const text = fields.join("");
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
  const entries = lazy(() => {
    // Most values recur, and normalizing each only once keeps the first search quick.
    const known = new Map();
    const normalized = (value) => known.get(value) ?? known.set(value, normalize(value)).get(value);
    return rows.map((row) => {
      const fields = fieldsOf(row).flat().map((value) => normalized(value ?? ""));
      return { row, fields, text: fields.join("") };
    });
  });
  return (typed = "") => {
    if (!typed.trim()) return rows;
    const query = parseQuery(typed);
    if (!query.terms.length) return [];
    return entries()
      .filter(({ row, text }) => query.terms.every(
        (term) => term.pattern.test(text) || (term.id && row.id?.startsWith(term.id)),
      ))
      .map(({ row, fields }) => ({ row, distance: distance(fields, query) }))
      .sort((one, other) => one.distance - other.distance)
      .map(({ row }) => row);
  };
}

const searchUpdates = searcher(updates, (update) => [
  update.study,
  update.date,
  update.condition,
  update.context,
  update.regimen,
  update.regimen_members,
  update.answer,
  update.comparator,
  update.comparator_members,
  update.endpoint,
  update.pmids.split(";"),
]);

const searchLeftOut = searcher(leftOutRows, (row) => [
  row.study,
  row.disease,
  row.context,
  row.biomarker,
  row.regimen,
  row.comparator,
  row.endpoint,
]);
