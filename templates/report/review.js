// The form on which a reviewer corrects an update, and the list of all corrections.

const BASES = { abstract: "the paper's abstract", numbers: "the source row's own numbers", recall: "recall alone" };
const NOT_STORED = "This browser does not let the page keep your review. Save the rule file before you leave.";

function choice(name, value, text, ...detail) {
  return element("label", { className: "choice" },
    element("input", { type: "radio", name, value }), element("div", {}, text, aside(detail)));
}

function dropChoices(update) {
  // Under the published rules, each direction of a comparison can have an update of its own.
  const others = sameComparison(update).filter((other) => other.study === update.study);
  const stated = others.map(endpointOf).join(" and ");
  const next = outrankedBy(update).find((row) => row.is_next && !others.some((other) => other.endpoint === row.endpoint));
  return [
    choice("choice", "comparison", "Leave out this comparison, on every endpoint.",
      "Nothing takes its place. ", stated && `Its update on ${stated} goes too.`),
    choice("choice", "endpoint", `Leave out only its result on ${endpointName(update)}.`,
      next ? `Its place goes to row ${next.source_row}, on ${endpointName(next)}: ${answerInWords(next)} ` : "Nothing takes its place. ",
      stated && `Its update on ${stated} stays.`),
  ];
}

function removeCorrection(id) {
  syncReview(() => {
    review.withdrawn.push(...review.corrections[id].filter(isApplied).map(textOf));
    delete review.corrections[id];
  });
}

function correctionPart(update) {
  const kept = correctionOf(update) ?? {};
  const chosen = kept.drop ? kept.scope : answerFor(update, kept);
  const labels = LABELS.filter((label) => label !== update.answer || label === chosen);
  const status = element("div", { role: "status" });
  const remove = button("Remove this correction", () => {
    removeCorrection(update.id);
    fields.reset();
    showStatus();
  });
  const fields = element("form", { id: "correction", autocomplete: "off" },
    element("h3", {}, "If you disagree"),
    element("fieldset", {}, element("legend", {}, "What is right"),
      labels.map((answer) => choice("choice", answer, answerInWords({ ...update, answer }))),
      dropChoices(update)),
    element("fieldset", {}, element("legend", {}, "What that rests on"),
      Object.entries(BASES).map(([basis, text]) => choice("basis", basis, text))),
    element("label", {}, bold("Why"),
      element("input", { id: "why", name: "reason", placeholder: "What the paper reports, and where" })),
    status, remove);
  function showStatus() {
    const erratum = correctionOf(update);
    remove.hidden = !erratum;
    status.replaceChildren(erratum ? paragraph("Kept in ", placeLink("review", "your review"), ". ",
      lacking(erratum) && bold(`It still needs ${lacking(erratum)}. `), !isStored && bold(NOT_STORED)) : "");
  }
  for (const [name, value] of Object.entries({ ...kept, choice: chosen })) {
    if (value && fields.elements[name]) fields.elements[name].value = value;
  }
  fields.onsubmit = (event) => event.preventDefault();
  fields.oninput = () => {
    const errata = errataFor(update, Object.fromEntries(new FormData(fields)));
    syncReview(() => { review.corrections[update.id] = errata; });
    showStatus();
  };
  showStatus();
  return fields;
}

function erratumItem(erratum, name, ...more) {
  const { regimen = "any arm", comparator = "any other arm", answer, drop, scope, members } = erratum;
  const what = { comparison: "the comparison of", endpoint: "the result of" }[scope] ?? "the rows of";
  return element("li", {}, name, ": ",
    answer && answerInWords({ regimen, answer, comparator }),
    drop && `Leave out ${what} ${regimen} against ${comparator}.`,
    members && `One arm: ${members.join(", ")}.`,
    aside([erratum.condition, erratum.context, erratum.endpoint].filter(Boolean).join(" · ")),
    erratum.reason && element("blockquote", {}, erratum.reason, erratum.basis && aside(`By ${BASES[erratum.basis]}.`)),
    more);
}

function correctionItem([id, [erratum]]) {
  return erratumItem(erratum,
    updateById.has(id) ? linkFrom("review", id, erratum.study) : studyLink(erratum.study),
    lacking(erratum) && notice(`Not in the rule file yet: it needs ${lacking(erratum)}.`),
    isApplied(erratum) && aside("This build has it."),
    button("Remove", () => removeCorrection(id)));
}

function earlierItem(erratum) {
  const toggle = () => syncReview(() => {
    const others = review.withdrawn.filter((text) => text !== textOf(erratum));
    review.withdrawn = isWithdrawn(erratum) ? others : [...others, textOf(erratum)];
  });
  return erratumItem(erratum, studyLink(erratum.study),
    isWithdrawn(erratum) && notice("Removed. The saved rule file will not have it."),
    button(isWithdrawn(erratum) ? "Put back" : "Remove", toggle));
}

function showReview() {
  const corrections = Object.entries(review.corrections);
  const unfinished = corrections.filter(([, [erratum]]) => lacking(erratum)).length;
  const earlier = earlierErrata();
  const fileName = `${build.rules.extends ? build.rules.name : "review"}.toml`;
  byId("to-review").textContent = `Your review${corrections.length ? ` (${corrections.length})` : ""}`;
  show("corrections",
    !isStored && notice(NOT_STORED),
    element("ul", { className: "sources" }, corrections.map(correctionItem)),
    earlier.length > 0 && part(`Carried on from the rule file ${build.rules.name}`,
      element("ul", { className: "sources" }, earlier.map(earlierItem))),
    corrections.length + earlier.length === 0 ? aside("No corrections yet.") : paragraph(
      button("Save the rule file", () => download(fileName, ruleFile())),
      unfinished > 0 && bold(` It will lack ${counted(unfinished, "unfinished correction")}.`)));
}
