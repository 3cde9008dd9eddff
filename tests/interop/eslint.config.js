import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".peers", "target"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
];
