// Saving every row that passes the filters as a CSV file.

function csvCell(value) {
  // An apostrophe keeps a spreadsheet from running a cell as a formula.
  const text = [value].flat().join(";").replace(/^(?=\s*[=+@-]|[\t\r])/, "'");
  return `"${text.replaceAll('"', '""')}"`;
}

function saveCsv(name, rows) {
  const columns = Object.keys(rows[0]).filter((column) => !["index", "is_next"].includes(column));
  const lines = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
  const text = lines.map((line) => `${line.map(csvCell).join(",")}\r\n`).join("");
  // Excel reads UTF-8 only after a byte order mark.
  download(name, `\ufeff${text}`);
}

byId("save-updates").onclick = () => {
  const rows = matching.updates.map((update) => ({
    ...update,
    findings: update.findings.map(({ check, detail }) => `${check.title}: ${detail}`).join("\n"),
  }));
  saveCsv("medkit-updates.csv", rows);
};

byId("save-left-out").onclick = () => saveCsv("medkit-left-out.csv", matching.leftOut);
