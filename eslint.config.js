import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target", "bench/work"] },
  js.configs.recommended,
  { files: ["crates/**"], languageOptions: { globals: globals.browser } },
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
];
