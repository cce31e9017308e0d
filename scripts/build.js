// Builds the addon into native/.
//   --dev          unoptimised, for a quick edit and test
//   --on-install   from npm's `prepare`: builds for a user's git install only, and never fails it
//   --background   from the extension, when it finds no addon
import { existsSync } from "node:fs";
import { parseArgs } from "node:util";
import { ADDON, build, rememberFailure } from "./addon.js";

const { values: flags } = parseArgs({
  options: { dev: { type: "boolean" }, "on-install": { type: "boolean" }, background: { type: "boolean" } },
});

// Pi installs with --omit=dev, for which npm sets this. A developer's `npm ci` builds nothing.
const userNeedsAddon = process.env.NODE_ENV === "production" && !existsSync(ADDON);

try {
  if (!flags["on-install"] || userNeedsAddon) build(flags.dev ? "dev" : "release");
} catch (error) {
  console.error(/** @type {Error} */ (error).message);
  if (flags.background) rememberFailure();
  if (!flags["on-install"]) process.exitCode = 1;
}
