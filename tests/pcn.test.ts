// The /pcn command and its markers.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT, emit, handleIn, onEachHost, output, pcnPath, writeFiles } from "./support/index.ts";

onEachHost(
  "every /pcn command answers, the markers hold across a restart, and git sees none of it",
  async (sandbox) => {
    const box = await sandbox({ agentFiles: { "pcn/config.yaml": "systemHint: {text: Mind the gap}" } });
    const git = (...args) =>
      execFileSync("git", args, { cwd: box.project, encoding: "utf8", env: { PATH: process.env.PATH } });
    git("init", "--quiet", "--initial-branch=main");
    let rpc = await box.rpc();
    const effects = async (label) => {
      box.model.script(emit(output(label, 9000)));
      await rpc.prompt("Go");
      const { lastText, text } = box.model.latest;
      return {
        shaped: !!handleIn(lastText),
        hint: text.includes("Mind the gap"),
        status: !!rpc.status("pcn"),
      };
    };
    assert.ok(!existsSync(pcnPath(box)));
    assert.match(await rpc.command("/pcn"), /Mode +enabled[^]*config\.yaml[^]*active \(alt\+n\)/);
    assert.match(await rpc.command("/pcn dashboard"), /interactive terminal/);
    assert.match(await rpc.command("/pcn frobnicate"), /^Usage.*doctor/);
    assert.deepEqual(await effects("a"), { shaped: true, hint: true, status: true });

    await rpc.command("/pcn disable dashboard");
    assert.ok(existsSync(pcnPath(box, ".pcn_dashboard_disabled")));
    assert.match(await rpc.command("/pcn dashboard"), /off \(\/pcn disable dashboard\)/);
    assert.deepEqual(await effects("b"), { shaped: true, hint: true, status: false });

    await rpc.command("/pcn disable");
    assert.ok(existsSync(pcnPath(box, ".pcn_disabled")));
    assert.deepEqual(await effects("c"), { shaped: false, hint: false, status: false });
    await rpc.finish();
    rpc = await box.rpc();
    assert.match(await rpc.command("/pcn status"), /disabled for this project/);
    assert.deepEqual(await effects("d"), { shaped: false, hint: false, status: false });
    assert.match(await rpc.command("/pcn enable dashboard"), /stays off \(\/pcn disable\)/);
    await rpc.command("/pcn enable");
    assert.deepEqual(await effects("e"), { shaped: true, hint: true, status: true });

    const [, report] = /^Wrote (.*)/m.exec(await rpc.command("/pcn export"));
    assert.ok(report.startsWith(pcnPath(box, "reports")));
    assert.match(readFileSync(report, "utf8"), /systemHint\.text: Mind the gap[^]*No problems found/);
    assert.equal(git("status", "--porcelain", "--untracked-files=all"), "");

    // As another host in the project would.
    writeFiles(pcnPath(box), { ".pcn_disabled": "" });
    assert.match(await rpc.command("/pcn status"), /disabled for this project/);
  },
);

onEachHost("with a broken addon the agent works, and the doctor says what to do", async (sandbox) => {
  const box = await sandbox({ throughline: false });
  const copy = join(box.root, "installed");
  for (const part of ["extension", "scripts/addon.js", "package.json"]) {
    cpSync(join(CHECKOUT, part), join(copy, part), { recursive: true });
  }
  const { ADDON } = await import(join(copy, "scripts/addon.js"));
  writeFiles("/", { [ADDON]: "not a library" });
  const rpc = await box.rpc({ extensions: [copy] });
  box.model.script(emit("ok"), "Finished.");
  await rpc.prompt("Go");
  assert.equal(box.model.unplayed, 0);
  assert.match(await rpc.command("/pcn doctor"), /Throughline is off.*Install it again/);
  assert.deepEqual(rpc.extensionErrors, []);
});
