// Where the addon lives and how it is built. Runs under Node 20 and Bun, with no dependencies.
import { spawn, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = dirname(dirname(fileURLToPath(import.meta.url)));
const NATIVE = join(ROOT, "native");
const PLATFORM = `${process.platform}-${process.arch}`;
export const ADDON = join(NATIVE, `throughline-${PLATFORM}.node`);
const LOG = join(NATIVE, "build.log");
/** Holds the `inputs()` of a build that failed. */
const FAILED = join(NATIVE, "build.failed");
const BUILD_SCRIPT = join(ROOT, "scripts", "build.js");

const NO_SOURCES =
  `Throughline is off: this package has no addon for ${PLATFORM}. ` +
  "Install Rust (https://rustup.rs), then install Throughline from its git URL.";
const NO_CARGO =
  "Throughline is off: it needs cargo to build its addon. Install Rust (https://rustup.rs) and restart, " +
  "or install the pi-throughline package, which needs no Rust.";
const BUILD_FAILED =
  `Throughline is off: its addon did not build. ${LOG} says why. ` +
  `To try again, delete ${FAILED} and restart.`;
const BUILDING =
  "Throughline is building its addon in the background, which takes a few minutes and happens once. " +
  `It is off until then. Progress is in ${LOG}.`;
const BUILT = "Throughline has built its addon. Restart to turn it on.";

/** @type {Promise<string> | undefined} */
let building;

/**
 * Starts a build that outlives the host and never keeps it alive, unless none could succeed.
 * Two hosts may both start one: cargo's own lock makes the second wait, and find nothing left to do.
 * @returns {{ problem: string, building?: Promise<string> }}
 */
export function buildInBackground() {
  if (building) return { problem: BUILDING, building };
  if (!fs.existsSync(BUILD_SCRIPT)) return { problem: NO_SOURCES };
  if (!cargoVersion()) return { problem: NO_CARGO };
  if (fs.existsSync(FAILED) && fs.readFileSync(FAILED, "utf8") === inputs()) return { problem: BUILD_FAILED };

  fs.mkdirSync(NATIVE, { recursive: true });
  const log = fs.openSync(LOG, "a");
  const child = spawn(process.execPath, [BUILD_SCRIPT, "--background"], {
    cwd: ROOT,
    // A host shipped as one Bun binary runs a script only when told to.
    env: { ...process.env, BUN_BE_BUN: "1" },
    stdio: ["ignore", log, log],
    detached: true,
    windowsHide: true,
  });
  fs.closeSync(log);
  child.unref();
  building = new Promise((ended) => child.on("exit", ended).on("error", ended)).then(() => {
    building = undefined;
    return fs.existsSync(ADDON) ? BUILT : BUILD_FAILED;
  });
  return { problem: BUILDING, building };
}

/**
 * Builds the addon and puts it in place, by a rename, so that no host ever loads half of it.
 * @param {"release" | "dev"} profile
 */
export function build(profile) {
  if (!cargoVersion()) throw new Error(NO_CARGO);
  const flags = ["--package=om-node", `--profile=${profile}`, "--message-format=json-render-diagnostics"];
  const cargo = spawnSync("cargo", ["build", "--locked", ...flags], {
    cwd: ROOT,
    encoding: "utf8",
    stdio: ["ignore", "pipe", "inherit"],
    maxBuffer: Infinity,
    windowsHide: true,
  });
  if (cargo.status !== 0) throw new Error("cargo could not build Throughline's addon.");
  const library = cargo.stdout
    .split("\n")
    .filter((line) => line.startsWith("{"))
    .flatMap((line) => JSON.parse(line).filenames ?? [])
    .find((file) => /om_node\.(so|dylib|dll)$/.test(file));
  if (!library) throw new Error("cargo built no om_node library.");

  const partial = `${ADDON}.${process.pid}`;
  fs.mkdirSync(NATIVE, { recursive: true });
  fs.copyFileSync(library, partial);
  fs.renameSync(partial, ADDON);
  fs.rmSync(FAILED, { force: true });
}

/** Keeps later starts from repeating a build that failed, until the toolchain or the sources change. */
export function rememberFailure() {
  fs.writeFileSync(FAILED, inputs());
}

function inputs() {
  const sources = fs.readdirSync(join(ROOT, "crates"), { recursive: true, encoding: "utf8" });
  const files = ["Cargo.toml", "Cargo.lock", ...sources.map((file) => join("crates", file))];
  return `${cargoVersion()} ${Math.max(...files.map((file) => fs.lstatSync(join(ROOT, file)).mtimeMs))}`;
}

function cargoVersion() {
  return spawnSync("cargo", ["--version"], { cwd: ROOT, encoding: "utf8", windowsHide: true }).stdout?.trim();
}
