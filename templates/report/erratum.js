// The erratum that a reviewer who disagrees with an update can copy into a rule file.

const BASE_RULES = build.rules.extends ?? build.rules.name;
const DROP = "drop";

// JSON's escapes are TOML's too, but TOML also forbids a bare DEL.
const tomlValue = (value) => JSON.stringify(value).replaceAll("\x7f", "\\u007f");

// An update can merge rows of several studies, diseases or contexts, and each needs an erratum of
// its own. The context is named only where it keeps the erratum from another update.
function scopesOf(update) {
  const rows = sourcesOf(update);
  const needsContext = alsoChanged(update, rows.map(({ study, disease }) => ({ study, disease }))).length > 0;
  const scopes = rows.map(({ study, disease, context }) => ({
    study,
    disease,
    context: needsContext ? context : null,
  }));
  return [...new Map(scopes.map((scope) => [JSON.stringify(scope), scope])).values()];
}

function alsoChanged(update, scopes) {
  const inScope = (row) => scopes.some(({ study, disease, context }) => row.study === study
    && row.disease === disease
    && (!context || row.context === context));
  return sameComparison(update).filter((other) => sourcesOf(other).some(inScope));
}

function erratumText(update, scope, verdict, reason) {
  const entries = Object.entries({
    study: scope.study,
    condition: scope.disease,
    context: scope.context,
    regimen: update.regimen,
    comparator: update.comparator,
    endpoint: update.endpoint,
    ...(verdict === DROP ? { drop: true } : { answer: verdict }),
    // A rule file refuses a reason without a word in it.
    reason: /[\p{L}\p{N}]/u.test(reason) ? reason.trim() : `A reviewer disagrees with ${update.id}`,
  });
  const lines = entries.filter(([, value]) => value).map(([key, value]) => `${key} = ${tomlValue(value)}`);
  return `[[errata]]\n${lines.join("\n")}\n`;
}

// Where the browser refuses the clipboard, the text is left selected for the reviewer to copy.
function copyButton(label, node) {
  const status = element("span", { role: "status" });
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(node.textContent);
      status.textContent = " Copied.";
    } catch {
      getSelection().selectAllChildren(node);
      status.textContent = " The text is selected. Copy it with your browser.";
    }
  };
  return paragraph(button(label, copy), status);
}

function erratumPart(update) {
  const scopes = scopesOf(update);
  const others = alsoChanged(update, scopes);
  const verdict = element("select", { id: "verdict" },
    LABELS.filter((label) => label !== update.answer)
      .map((label) => option(label, answerInWords({ ...update, answer: label }))),
    option(DROP, "This result should be left out."));
  const reason = element("input", { id: "why", placeholder: "What the paper reports, and where" });
  const newFile = element("input", { id: "new-file", type: "checkbox", checked: true });
  const text = element("pre", { id: "erratum" });
  const write = () => {
    const errata = scopes.map((scope) => erratumText(update, scope, verdict.value, reason.value));
    const opening = newFile.checked ? [`extends = ${tomlValue(BASE_RULES)}\n`] : [];
    text.textContent = [...opening, ...errata].join("\n");
  };
  write();
  return part("If you disagree",
    paragraph("Say what is right, then copy the erratum and send it to whoever builds the benchmark. "
      + "They save it in a rule file and build with ", element("code", {}, "--rules FILE"), "."),
    element("div", { className: "fields", oninput: write },
      element("label", {}, "What is right ", verdict),
      element("label", {}, "Why ", reason),
      element("label", { className: "inline" }, newFile, " Start a new rule file")),
    text,
    others.length > 0 && [paragraph("An erratum cannot tell this update from these, and changes them too:"),
      bullets(others.map(updateSummary))],
    copyButton("Copy the erratum", text));
}
