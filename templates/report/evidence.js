// An update's papers, with the sentence that reports its result marked.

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
  return element("p", { className: "paper" },
    pubmedLink(pmid),
    update.retracted_pmids?.includes(pmid) && [" ", bold("(retracted)")],
    " ",
    withMark(documentByPmid().get(pmid).doc, quote));
}

function evidencePart(update) {
  const pmids = update.pmids.split(";").map(Number);
  const supportingFirst = (one, other) => (other === update.support_pmid) - (one === update.support_pmid);
  return part("What the papers say",
    update.support && paragraph(
      `${SUPPORT[update.support]}.`,
      update.support_quote
        && ` The sentence is marked in PMID ${update.support_pmid}, of ${update.result_date}.`),
    pmids.sort(supportingFirst).map((pmid) => paper(update, pmid)),
    aside(`The latest of these papers is dated ${update.latest_evidence_date}.`));
}
