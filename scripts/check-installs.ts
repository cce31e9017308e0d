// Installs Throughline as a user would, four ways, and has each install compact a session.
// The git installs take the last commit; the tarball takes the working tree.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { homedir, tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after } from "node:test";
import { BIN } from "../tests/support/hosts.ts";
import { assertFinished, onEachHost, work } from "../tests/support/index.ts";
import type { Sandbox } from "../tests/support/sandbox.ts";
import { ROOT } from "./addon.js";

const BUILD_LIMIT_MS = 30 * 60_000;
const REPOSITORY = "throughline/throughline.git";

const scratch = mkdtempSync(join(tmpdir(), "throughline-installs-"));
after(() => rmSync(scratch, { recursive: true, force: true }));

/** The package has no dependencies, so an install has nothing to fetch. */
const OFFLINE = {
  npm_config_offline: "true",
  npm_config_audit: "false",
  npm_config_update_notifier: "false",
};

/** The home is clean, so the toolchain is named. The shared target folder saves building every dependency twice. */
const RUST = {
  RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
  CARGO_HOME: process.env.CARGO_HOME ?? join(homedir(), ".cargo"),
  CARGO_TARGET_DIR: process.env.CARGO_TARGET_DIR ?? join(ROOT, "target", "installs"),
};

execFileSync("npm", ["pack", "--pack-destination", scratch], {
  cwd: ROOT,
  stdio: ["ignore", "ignore", "inherit"],
});
const tarball = join(scratch, readdirSync(scratch)[0]);

onEachHost("the tarball installs and compacts, with no Rust", async (sandbox, host) => {
  const files = execFileSync("tar", ["-tzf", tarball], { encoding: "utf8" });
  assert.doesNotMatch(files, /\.rs$|Cargo\.toml$/m);
  const box = await sandbox({ throughline: false, env: OFFLINE });
  if (host === "pi") {
    await run(box, "pi", ["install", `npm:pi-throughline@file:${tarball}`]);
  } else {
    // omp takes a registry's name, a git URL or a folder, but no file.
    await run(box, "tar", ["-xzf", tarball, "-C", box.home]);
    await run(box, "omp", ["install", join(box.home, "package")]);
  }
  await assertCompacts(box);
});

onEachHost("a git URL installs, builds and compacts", async (sandbox, host) => {
  const box = await sandbox({ throughline: false, env: { ...OFFLINE, ...RUST } });
  await using server = await serveGit(box.root);
  const url = `git://127.0.0.1:${(server.address() as AddressInfo).port}/${REPOSITORY}`;
  await run(box, host, ["install", host === "pi" ? `git:${url}` : url]);
  if (host === "omp") {
    // omp runs no install script, so the extension builds its own addon.
    const rpc = await box.rpc();
    const notice = (pattern: RegExp, patienceMs?: number) =>
      rpc.waitFor(
        ({ method, message }) => method === "notify" && pattern.test(String(message)),
        0,
        patienceMs,
      );
    await notice(/building its addon/);
    assert.match(String((await notice(/has built|did not build/, BUILD_LIMIT_MS)).message), /has built/);
    await rpc.finish();
  }
  await assertCompacts(box);
});

onEachHost("with no addon and no cargo the host starts, and is told what to do", async (sandbox) => {
  const PATH = [BIN, "/usr/bin", "/bin"]
    .filter((folder) => !existsSync(join(folder, "cargo")))
    .join(delimiter);
  const box = await sandbox({ throughline: false, env: { PATH } });
  const clone = join(box.root, "clone");
  execFileSync("git", ["clone", "--quiet", ROOT, clone]);
  const { code, stdout, stderr } = await box.print("Hello", { extensions: [clone] });
  assert.equal(code, 0, stderr);
  assert.match(stdout, /Done/);
  assert.match(stderr, /needs cargo to build its addon/);
});

async function run(box: Sandbox, command: string, args: string[]): Promise<void> {
  const { code, stdout, stderr } = await box.spawn(command, args).finish(BUILD_LIMIT_MS);
  assert.equal(code, 0, `${command} ${args.join(" ")}\n${stdout}${stderr}`);
}

async function assertCompacts(box: Sandbox): Promise<void> {
  box.model.script(work(50, 4000), "Finished.");
  const { code, stderr } = await box.print("Work through all the steps.");
  assert.equal(code, 0, stderr);
  assertFinished(box.model);
  const folded = box.session().compactions.some(({ details }) => details?.type === "om.folded");
  assert.ok(folded, `Throughline did not compact\n${stderr}`);
}

/** Serves a clone of this repository from `folder`, on loopback. */
async function serveGit(folder: string) {
  execFileSync("git", ["clone", "--quiet", "--bare", ROOT, join(folder, REPOSITORY)]);
  const server = createServer({ pauseOnConnect: true }, (socket) => {
    const args = ["daemon", "--inetd", "--export-all", "--log-destination=none", `--base-path=${folder}`];
    spawn("git", args, { stdio: [socket, socket, "inherit"] }).on("exit", () => socket.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}
