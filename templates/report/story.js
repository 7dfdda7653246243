// One update's whole story.

const HEDGES = {
  "most likely": "“Most likely”, its strongest grade",
  "seems": "“Seems to”, its middle grade",
  "might": "“Might”, its grade for a trend that missed significance",
};
const NO_DIFFERENCE_KINDS = {
  "missed endpoint": "The trial did not meet this endpoint",
  "non-inferior": "One treatment was shown to be no worse than the other",
  "equivalent": "The treatments were shown to be equivalent",
  "similar": "The results were similar",
  "trend": "A trend that missed significance",
};

function questionInWords(update) {
  const endpoint = endpointOf(update) === UNDETERMINED ? "" : ` on ${update.endpoint}`;
  return `In ${update.condition}, in the setting “${update.context}”, `
    + `how did ${update.regimen} compare with ${update.comparator}${endpoint}?`;
}

function answerInWords({ regimen, answer, comparator }) {
  return answer === "no difference"
    ? `There was no difference between ${regimen} and ${comparator}.`
    : `${regimen} was ${answer} to ${comparator}.`;
}

function updateSummary(update) {
  return [
    placeLink(update.id, update.study),
    ` (${update.date}): ${answerInWords(update)}`,
    aside([update.condition, update.context, update.endpoint].filter(Boolean).join(" · ")),
  ];
}

// A text in which the ids of updates lead to them.
function withLinks(text) {
  return text.split(/\b(u[0-9a-f]+)\b/).map((piece) => (updateById.has(piece) ? placeLink(piece, piece) : piece));
}

function findingNote({ check, detail, serious }) {
  return element("div", { className: serious ? "notice" : "remark" },
    bold(`${check.title}: `), withLinks(detail), check.meaning && aside(check.meaning));
}

const verdictTag = (verdict) => element("span", { className: `tag ${verdict}` }, verdict);

const verdictReason = (update) => ["Why: ", withLinks(update.verdict_reason), "."];

function verdictNote(update) {
  const corrected = update.verdict === "relabelled" && { ...update, answer: update.corrected_answer };
  return element("div", { className: `verdict ${update.verdict}` },
    `${VERDICTS[update.verdict]}. `,
    corrected && bold(answerInWords(corrected)),
    aside(update.verdict_reason && verdictReason(update),
      update.corrected_id && update.corrected_id !== update.id && ` Under those rules its id is ${update.corrected_id}.`));
}

function erratumInWords(update) {
  const basis = BASES[update.erratum_basis];
  return [
    ERRATUM_EFFECTS[update.erratum_effect], update.erratum ? `: ${update.erratum}` : ".",
    basis && aside(`It rests on ${basis}.`),
  ];
}

function resultDefinitions(update) {
  const kind = NO_DIFFERENCE_KINDS[update.no_difference_kind] ?? update.no_difference_kind;
  const endpoint = [update.endpoint, update.endpoint_type?.toLowerCase(), update.polarity];
  return definitions({
    "Endpoint": update.endpoint && endpoint.filter(Boolean).join(" · "),
    "Kind of result": kind && [kind, update.favoured_arm && `, in favour of ${update.favoured_arm}`],
    "HemOnc's hedge": HEDGES[update.hedge] ?? update.hedge,
    "Estimate": estimateInWords(update),
    "Erratum": update.erratum_effect && erratumInWords(update),
    "Earlier answer": update.earlier_answer && [
      answerInWords({ ...update, answer: update.earlier_answer }),
      aside("A later report of the trial revised this."),
    ],
    "Pooled in the regimen's arm": update.regimen_members && bullets(update.regimen_members),
    "Pooled in the comparator's arm": update.comparator_members && bullets(update.comparator_members),
  });
}

function sourcesPart(update) {
  const leftOut = leftOutRows.filter((row) => row.study === update.study);
  return part("What HemOnc says",
    sourceList(sourcesOf(update)),
    leftOut.length > 0 && element("details", {},
      element("summary", {}, `${counted(leftOut.length, "row")} of this study left out`),
      sourceList(leftOut)));
}

function relatedPart(update) {
  const conflicts = conflictsOf(update);
  const partner = updateById.get(update.locality_id);
  const ofStudy = updates.filter((other) => other.study === update.study).length;
  return part("Related updates", definitions({
    "In conflict with": conflicts.length ? bullets(conflicts.map(updateSummary)) : "None",
    "Locality partner": partner ? updateSummary(partner) : "None",
    "Same study": ofStudy > 1 && studyLink(update.study, `All ${ofStudy} updates of ${update.study}`),
  }));
}

function probesPart(update) {
  const node = part("What a model is asked");
  unpack("prompts", update.index).then((texts) => node.append(...build.probes.map(
    ({ title, name, question, target }) => element("details", { className: "probe" },
      element("summary", {}, `${title} `, element("code", {}, name)),
      texts[question] !== null
        ? [element("pre", {}, build.openings[question], texts[question]),
          paragraph(bold("Right answer: "), texts[target] ?? updateById.get(update.locality_id).answer)]
        : paragraph("No other update is eligible.")),
  )));
  return node;
}

// The way back, and the neighbours among the rows that pass the filters.
function storyNavigation(update) {
  const { from } = readAddress();
  const position = from ? -1 : matching.updates.indexOf(update);
  const neighbour = (step, text) => {
    const other = position >= 0 && matching.updates[position + step];
    if (!other) return null;
    const page = Math.floor((position + step) / PAGE_SIZE) + 1;
    const href = addressOf({ ...readAddress(), place: other.id, page: page > 1 ? page : "" });
    return element("a", { href }, text);
  };
  return element("nav", { ariaLabel: "Updates" },
    placeLink(from ?? "browse", `Back to the ${from ?? "list"}`), " ",
    neighbour(-1, "Previous update"), " ",
    neighbour(1, "Next update"), " ",
    placeLink("review", "Your review"));
}

function story(update) {
  return element("div", {},
    storyNavigation(update),
    element("h2", {}, update.study),
    aside(update.verdict && verdictTag(update.verdict), ` ${update.date} · ${update.group} · `, element("a", { href: `#${update.id}` }, update.id),
      " · ", button("Correct this", () => bringIntoView(byId("correction")))),
    element("p", { className: "question" }, questionInWords(update)),
    element("p", { className: "answer" }, answerInWords(update)),
    supportQuote(update),
    update.verdict && verdictNote(update),
    update.findings.filter((finding) => finding.serious).map(findingNote),
    resultDefinitions(update),
    element("div", { className: "grid" }, sourcesPart(update), evidencePart(update)),
    update.findings.filter((finding) => !finding.serious).map(findingNote),
    correctionPart(update),
    relatedPart(update),
    probesPart(update),
    storyNavigation(update));
}
