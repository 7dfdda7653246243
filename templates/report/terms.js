// What a typed query asks for. A row's text is its fields, normalized and joined by bars.

// These say nothing about which rows are meant, and HemOnc's names have them only at times.
const FILLERS = new RegExp("^ (vs?|versus|against|compared|and|or|plus|with|to|in|of|for|on|the|trial|study|studies"
  + "|patient|cancer|carcinoma|tumor|malignancy|malignancies)s? $");

// What people type, and HemOnc's words for it. Both are patterns of normalized words.
const SYNONYMS = Object.entries({
  "blood|heme|hematology|hematological": "hematologic",
  "gi|gastrointestinal": "digestive",
  "gu|genitourinary|urologic|urology": "urological",
  "gyn|gynecologic|gynecology": "gynecological",
  "brain": "cns",
  "bowel|m?crc": "colorectal|colon|rectal",
  "bladder": "urothelial",
  "kidney": "renal",
  "liver|hcc": "hepatocellular",
  "stomach": "gastric",
  "m?crpc|m?[hc]spc": "prostate",
  "m?tnbc": "triple negative",
  "hnscc|scchn": "head and neck",
  "cml": "chronic myeloid",
  "cll": "chronic lymphocytic",
  "nhl|nonhodgkins?": "(?<!hodgkin )lymphoma|nonhodgkin",
  "waldenstroms?": "macroglobulinemia",
  "skin": "melanoma|cutaneous squamous|basal cell|merkel",
  "mm": "multiple myeloma",
  "mds": "myelodysplastic",
  "gbm": "glioblastoma",
  "gist": "gastrointestinal stromal",
  "npc": "nasopharyngeal",
  "itp": "immune thrombocytopenia",
  "vte": "venous thromboembolism",
  "(5 )?fu": "fluorouracil",
  "radiotherapy|radiation|rt": "radiotherapy|radiation|rt",
  "1 st line|1 l|frontline": "first line",
  "2 nd line|2 l": "second line",
  "overall survival": "os",
  "progression free( survival)?": "pfs",
  "disease free( survival)?": "dfs",
}).map(([typed, meant]) => [new RegExp(`^ (${typed}) $`), meant]);

// Words in lower case and American spelling, with a space on both sides of each. "KEYNOTE-189" is
// "keynote 189" however it is typed. "Non-small" is one word, so that "small" does not find it.
function normalize(text) {
  const words = text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{M}|['’]s\b|(?<!\d)0+(?=\d)|[ao](?=e[mdsc])|(?<=tumo)u/gu, "")
    .replace(/\b(non|neo(?=.adj))[\s\p{Pd}]+(?=\p{L})/gu, "$1")
    .match(/\p{L}+|\p{N}+/gu);
  return words ? ` ${words.join(" ")} ` : "";
}

// A study of that name, or a disease with these initials: NSCLC, AML, RCC.
function initialsPattern(term) {
  const words = [...term].map((letter) => (letter === "n" ? "(n\\w* |non)" : `${letter}\\w* `));
  return `^[^|]*( ${term} |\\|[^|]* ${words.join("")})`;
}

// The ways to read a term, strictest first. The first that finds anything is used.
function patternsOf(words, typed, isLast) {
  const term = words.trim().replaceAll(" ", " (and )?");
  if (typed.startsWith('"')) return [words];
  const synonym = SYNONYMS.find(([pattern]) => pattern.test(words))?.[1];
  if (synonym) return [` (${term}|${synonym}) `];
  // The "I" of "ACT I" is no start of a word.
  if (words.trim().length < 3) return [words];
  const stem = term.replace(/(?<=\p{L}{4})s$/u, "");
  const isLong = /^\p{L}{5}/u.test(term);
  // One letter may stand before a long word, as in mFOLFOX6.
  const start = isLong ? " \\w?" : " ";
  // The last word may be unfinished, unless it is a number or an abbreviation.
  const mayGoOn = isLast && !/\d$|^[A-Z]{1,5}$/.test(typed);
  const initials = /^[a-z]{3,5}$/.test(term) ? `|${initialsPattern(term)}` : "";
  return [
    term === "all" && initialsPattern(term), // The leukemia, and not "All lines of therapy".
    `${start}${stem}${mayGoOn ? "" : "s? "}${initials}`,
    start + stem,
    isLong && `(?<! non| neo| un)${stem}`,
    ` ${[...words.replaceAll(" ", "")].join(" ?")} `, // RCHOP is R-CHOP.
  ].filter(Boolean);
}

function parseQuery(query) {
  const text = query
    .replace(/[“”„]/g, '"')
    .replace(/\bphase[\s-]*(\d|i+)\b|\bpmid\W*(?=\d)|\S*pubmed\.ncbi\.nlm\.nih\.gov\/|(?<=\p{L}{3})[/+,](?=\p{L})/giu, " ")
    .replace(/(?<=\b(her-?2|hr|alk|ph|pd-?l1))\+/gi, "-positive")
    .replace(/\bmuta(nt|tions?)\b/gi, "mutated")
    // These words mean something only together with their neighbour.
    .replace(/(?<=\b(non|neo|her))\s+|\s+(?=(positive|negative|mutated|free|line)\b)|(?<=overall|free)\s+(?=survival)/gi, "-");
  const all = [...text.matchAll(/"[^"]*"|[^\s"]+/g)]
    .map(([typed]) => ({ typed, words: normalize(typed) }))
    .filter((term) => term.words);
  const telling = all.filter(({ typed, words }) => typed.startsWith('"') || !FILLERS.test(words));
  const terms = (telling.length ? telling : all).map(({ typed, words }) => ({
    words,
    patterns: patternsOf(words, typed, typed === all.at(-1).typed).map((source) => new RegExp(source)),
    id: typed.toLowerCase().match(/^\W*(u[0-9a-f]{4,})\W*$/)?.[1],
  }));
  return { terms, whole: normalize(text) };
}
