// A row of HemOnc's results table, and what the build made of it.

const READ_BY = {
  "opening words": "from its opening words",
  "outcome lookup": "by the benchmark authors' table of outcome texts",
  "grammar": "from its wording and the kind of endpoint",
  "erratum": "because an erratum says so",
};

function armOf(row, arm) {
  const modifier = row[`${arm}_modifier`];
  const plain = !modifier || /^((none|not applicable)\|?)+$/i.test(modifier);
  return [bold(row[arm] ?? "(no name)"), !plain && ` [${modifier}]`];
}

function studyLink(study, text = study) {
  return listLink({ q: `"${study.replaceAll('"', " ")}"` }, text);
}

function sourceItem(row) {
  const endpoint = row.endpoint && `${row.endpoint} (${row.endpoint_type ?? "no type"})`;
  const setting = [row.disease, row.biomarker, row.context, endpoint].filter(Boolean);
  // HemOnc breaks its lines with this tag. Any other markup is shown as it is written.
  const outcome = row.efficacy?.replace(/<br\s*\/?>/gi, "\n");
  const winner = updateById.get(row.outranked_by);
  return element("li", {},
    aside(`Row ${row.source_row} · `, row.study ? studyLink(row.study) : "(no study)",
      setting.map((value) => ` · ${value}`)),
    element("div", {}, armOf(row, "regimen"), " against ", armOf(row, "comparator")),
    outcome && element("blockquote", {}, outcome),
    row.answer && aside(`Read as “${row.answer}” ${READ_BY[row.rule] ?? `by ${row.rule}`}.`),
    row.reason && element("div", { className: "reason" }, bold("Left out: "), row.reason,
      winner && [": ", placeLink(winner.id, `${winner.study} on ${endpointName(winner)}`)]));
}

const sourceList = (rows) => element("ul", { className: "sources" }, rows.map(sourceItem));
