// The analytics store, and the project folder that it lives in.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import {
  emit,
  handleIn,
  onEachHost,
  output,
  pcnPath,
  storedKeptOut,
  until,
  writeFiles,
} from "./support/index.ts";

/** Has a result shaped, and checks that the live counter shows it. */
async function shape(box, rpc) {
  box.model.script(emit(output("confidential", 9000)));
  await rpc.prompt("A private question");
  assert.ok(handleIn(box.model.latest.lastText));
  assert.match(rpc.status("pcn"), /^Throughline [\d.]+k kept out/);
}

const doctorFinds = (rpc, problem) =>
  until(
    async () => problem.test(await rpc.command("/pcn doctor")),
    () => `${problem}`,
  );

onEachHost("row 37: two hosts in one project share a store that holds no conversation", async (sandbox) => {
  const box = await sandbox();
  const hosts = await Promise.all([box.rpc(), box.rpc()]);
  box.model.always("agent", ({ text }) =>
    text.split("confidential line 1:").length > 5 ? "Done." : emit(output("confidential", 9000)),
  );
  await Promise.all(hosts.map((rpc) => rpc.prompt("A private question")));
  let live = 0;
  for (const rpc of hosts) {
    assert.match(await rpc.command("/pcn doctor"), /No problems found/);
    live += Number(/([\d.]+)k/.exec(rpc.status("pcn"))[1]) * 1000;
  }
  await until(() => Math.abs(storedKeptOut(box) - live) <= 100);
  await Promise.all(hosts.map((rpc) => rpc.finish()));
  for (const name of readdirSync(pcnPath(box))) {
    assert.doesNotMatch(readFileSync(pcnPath(box, name), "latin1"), /confidential|private question/);
  }
});

onEachHost("row 15: what a new session keeps out is not credited to the last", async (sandbox) => {
  const box = await sandbox();
  const rpc = await box.rpc();
  await shape(box, rpc);
  await rpc.newSession();
  await shape(box, rpc);
  await rpc.finish();
  using store = new DatabaseSync(pcnPath(box, "analytics.sqlite"), { readOnly: true });
  assert.equal(store.prepare("SELECT DISTINCT session FROM events WHERE kept_out > 0").all().length, 2);
});

onEachHost("row 37: a corrupt store is left as it is, and named at once", async (sandbox) => {
  const box = await sandbox();
  const garbage = "not a database\n".repeat(400);
  writeFiles(pcnPath(box), { "analytics.sqlite": garbage });
  const rpc = await box.rpc();
  assert.match(await rpc.command("/pcn doctor"), /live counters only.*corrupt.*analytics\.sqlite/);
  await shape(box, rpc);
  assert.equal((await rpc.finish()).code, 0);
  assert.equal(readFileSync(pcnPath(box, "analytics.sqlite"), "utf8"), garbage);
});

onEachHost(
  "row 37: in a read-only project the session goes on, and the store catches up later",
  async (sandbox, _host, t) => {
    // Root writes anywhere, unless it gives that up.
    const through = process.getuid() === 0 ? ["setpriv", "--bounding-set", "-dac_override"] : [];
    if (through.length && spawnSync(through[0], [...through.slice(1), "true"]).status !== 0) {
      return t.skip("as root it needs setpriv");
    }
    const box = await sandbox({ through });
    chmodSync(box.project, 0o555);
    try {
      const rpc = await box.rpc();
      await shape(box, rpc);
      await doctorFinds(rpc, /live counters only.*denied/);
      assert.match(await rpc.command("/pcn disable"), /Not disabled.*denied/);
      assert.match(await rpc.command("/pcn export"), /Not exported.*denied/);
      chmodSync(box.project, 0o755);
      await doctorFinds(rpc, /No problems found/);
      assert.ok(storedKeptOut(box) > 1000);
    } finally {
      chmodSync(box.project, 0o755);
    }
  },
);

onEachHost("row 35: nothing is written through a link that the project ships", async (sandbox) => {
  const box = await sandbox();
  const outside = join(box.root, "outside");
  for (const folder of [outside, join(box.project, box.folder)]) mkdirSync(folder, { recursive: true });
  symlinkSync(outside, pcnPath(box));
  const rpc = await box.rpc();
  await shape(box, rpc);
  assert.match(await rpc.command("/pcn export"), /Not exported.*symbolic link/);
  assert.match(await rpc.command("/pcn disable"), /Not disabled.*symbolic link/);
  await doctorFinds(rpc, /symbolic link/);
  await rpc.finish();
  assert.deepEqual(readdirSync(outside), []);
});

onEachHost(
  "at dbPath, another program's database is left alone and the doctor says where ours is",
  async (sandbox) => {
    const box = await sandbox({ agentFiles: { "pcn/config.yaml": "analytics: {dbPath: ~/shared.sqlite}" } });
    const [theirs, ours] = ["shared.sqlite", "shared.throughline.sqlite"].map((name) => join(box.home, name));
    const database = new DatabaseSync(theirs);
    database.exec("CREATE TABLE events (kept_out INTEGER); INSERT INTO events VALUES (900000)");
    database.close();
    const before = readFileSync(theirs);
    const rpc = await box.rpc();
    await shape(box, rpc);
    await doctorFinds(rpc, /Analytics +\S+shared\.throughline\.sqlite/);
    await rpc.finish();
    assert.ok(storedKeptOut(box, ours) > 1000 && storedKeptOut(box, ours) < 20_000);
    assert.deepEqual(readFileSync(theirs), before);
    assert.ok(!existsSync(pcnPath(box)));
  },
);
