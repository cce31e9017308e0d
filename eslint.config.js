import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["target", "native"]),
  js.configs.recommended,
  typescript.configs.recommended,
  // tsc checks these too, and knows Node's globals.
  { files: ["**/*.js"], rules: { "no-undef": "off" } },
);
