// An update's papers, the sentence that reports its result, and its estimate.

function pubmedLink(pmid) {
  const href = `https://pubmed.ncbi.nlm.nih.gov/${pmid}/`;
  return element("a", { href, rel: "noreferrer" }, `PMID ${pmid}`);
}

function withMark(text, quote) {
  const start = quote ? text.indexOf(quote) : -1;
  if (start < 0) return text;
  return [text.slice(0, start), element("mark", {}, quote), text.slice(start + quote.length)];
}

function paper(update, pmid) {
  const quote = pmid === update.support_pmid ? update.support_quote : null;
  const node = element("p", { className: "paper" },
    pubmedLink(pmid),
    update.retracted_pmids?.includes(pmid) && [" ", bold("(retracted)")],
    " ");
  unpack("documents", pmid).then(({ doc }) => node.append(element("span", {}, withMark(doc, quote))));
  return node;
}

function evidencePart(update) {
  const pmids = update.pmids.split(";").map(Number);
  const supportingFirst = (one, other) => (other === update.support_pmid) - (one === update.support_pmid);
  return part("What the papers say",
    pmids.sort(supportingFirst).map((pmid) => paper(update, pmid)),
    aside(`The latest of these papers is dated ${update.latest_evidence_date}.`));
}

function supportQuote(update) {
  if (!update.support_quote) return aside(`No sentence to quote. ${SUPPORT[update.support]}.`);
  return element("blockquote", { id: "quote" }, update.support_quote,
    aside(pubmedLink(update.support_pmid), `. ${SUPPORT[update.support]}. First reported on ${update.result_date}.`));
}

const ROUNDING = 0.015;
// A later report moves a ratio and its bounds a little, but they still show which way it faces.
const NEAR = 0.5;

// How far the numbers of a sentence are from having all of these.
function misfit(numbers, sentence) {
  const written = (sentence.match(/\d*[.·,]\d+/g) ?? []).map((text) => Number(text.replace(/[·,]/, ".")));
  const gaps = numbers.map((number) => Math.min(1, ...written.map((other) => Math.abs(other - number))));
  return gaps.reduce((sum, gap) => sum + gap);
}

// HemOnc gives a ratio for each arm, and a paper for only one. The paper's comes first.
function estimateInWords(update) {
  if (update.estimate === null) return null;
  const bounds = update.estimate_low && update.estimate_high ? [update.estimate_low, update.estimate_high] : [];
  const arms = [update.estimate_arm, update.estimate_arm === update.regimen ? update.comparator : update.regimen];
  const inWords = ([ratio, low, high], [arm, other]) => `${update.statistic ?? "Estimate"} ${ratio}`
    + `${high ? ` (${low} to ${high})` : ""} for ${arm} against ${other}`;
  const given = [update.estimate, ...bounds];
  if (!update.estimate || !update.statistic?.endsWith("R")) return inWords(given, arms);
  const turned = [update.estimate, ...bounds.toReversed()].map((number) => (1 / number).toFixed(2));
  const quote = update.support_quote ?? "";
  const isTurned = misfit(turned, quote) < Math.min(misfit(given, quote), NEAR);
  const [shown, other] = isTurned ? [turned, given] : [given, turned];
  return [inWords(shown, isTurned ? arms.toReversed() : arms), aside(
    `The other way round it is the reciprocal, ${other[0]}. `,
    quote && misfit([shown[0]], quote) > ROUNDING && "HemOnc's estimate is not the one in the quoted sentence.")];
}
