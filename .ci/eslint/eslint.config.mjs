// The report's files run as one script, so each may use what another declares at its top level.

import { readdirSync, readFileSync } from "node:fs";
import js from "@eslint/js";
import globals from "globals";

const FOLDER = "templates/report";
const files = readdirSync(FOLDER).filter((name) => name.endsWith(".js")).map((name) => `${FOLDER}/${name}`);

function declaredIn(file) {
  const names = readFileSync(file, "utf8").matchAll(/^(?:const|let|function|async function) (\w+)/gm);
  return [...names].map(([, name]) => [name, "readonly"]);
}

export default files.map((file) => ({
  files: [file],
  languageOptions: {
    sourceType: "script",
    globals: {
      ...globals.browser,
      ...Object.fromEntries(files.filter((other) => other !== file).flatMap(declaredIn)),
    },
  },
  rules: {
    ...js.configs.recommended.rules,
    "no-unused-vars": ["error", { vars: "local" }],
    "eqeqeq": "error",
    "prefer-const": "error",
  },
}));
