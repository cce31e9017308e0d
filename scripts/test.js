// `npm test`: installs what the tests need, builds the addon and runs every test. Starts under Node 20.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findChromium } from "../tests/support/chromium.js";
import { ROOT } from "./addon.js";

/** Holds the hash of the lock file that node_modules was installed from. */
const INSTALLED = join(ROOT, "node_modules", ".installed");

/** @param {string} command */
function succeeds(command) {
  console.log(`\n$ ${command}`);
  return spawnSync(command, { cwd: ROOT, shell: true, stdio: "inherit" }).status === 0;
}

/** @param {string} command */
function run(command) {
  if (!succeeds(command)) process.exit(1);
}

const lock = createHash("sha256")
  .update(readFileSync(join(ROOT, "package-lock.json")))
  .digest("hex");
if (!existsSync(INSTALLED) || readFileSync(INSTALLED, "utf8") !== lock) {
  // Only the two runtimes need their install scripts. One of omp's dependencies downloads GPU libraries in its own.
  run("npm ci --include=dev --ignore-scripts");
  run("npm rebuild node bun");
  writeFileSync(INSTALLED, lock);
}

// Without a browser one test is skipped, and says so.
if (!findChromium() && process.getuid?.() === 0 && existsSync("/etc/debian_version")) {
  succeeds(
    "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium",
  );
}

run("cargo test --locked --workspace --all-features");
run("npm run build");
run("npm run test:hosts");
