// Saving every row that passes the filters as a CSV file.

const UPDATE_COLUMNS = [
  "id",
  "study",
  "date",
  "group",
  "condition",
  "context",
  "regimen",
  "answer",
  "comparator",
  "endpoint",
  "endpoint_type",
  "pmids",
  "conflicting_edit",
  "source_rows",
  "support",
  "support_pmid",
  "support_quote",
  "erratum",
  "findings",
];

function csvCell(value) {
  // An apostrophe keeps a spreadsheet from running a cell as a formula.
  const text = String(value ?? "").replace(/^(?=\s*[=+@-]|[\t\r])/, "'");
  return `"${text.replaceAll('"', '""')}"`;
}

function saveCsv(name, columns, rows) {
  const lines = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
  const text = lines.map((line) => `${line.map(csvCell).join(",")}\r\n`).join("");
  // Excel reads UTF-8 only after a byte order mark.
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  element("a", { href, download: name }).click();
}

byId("save-updates").onclick = () => {
  const rows = matching.updates.map((update) => ({
    ...update,
    source_rows: update.source_rows.join(";"),
    findings: update.findings.map(({ check, detail }) => `${check.title}: ${detail}`).join("\n"),
  }));
  saveCsv("medkit-updates.csv", UPDATE_COLUMNS, rows);
};

byId("save-left-out").onclick = () => {
  saveCsv("medkit-left-out.csv", Object.keys(matching.leftOut[0]), matching.leftOut);
};
