// `/throughline`, as a newcomer uses it.
import assert from "node:assert/strict";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { onEachHost, onHost, work, writeFiles } from "./support/index.ts";

const NO_WORKERS = { "observational-memory": { workers: false } };
const saved = (folder) => JSON.parse(readFileSync(join(folder, "compact.json"), "utf8"));

onEachHost(
  "/throughline's overlay tells of the last compaction, and saves a choice",
  async (sandbox, host) => {
    const box = await sandbox({ settings: NO_WORKERS, agentFiles: { "compact.json": { anchors: false } } });
    const terminal = await box.terminal({ cols: 60, rows: 30 });
    if (host === "pi") await terminal.waitFor(/\[Extensions\][^]*throughline/);
    box.model.script(work(10, 2000), "Finished.");
    await terminal.submit("Check every step");
    await terminal.waitFor("Finished.");
    await terminal.submit("/throughline compact");
    await terminal.waitFor("Throughline compacted");

    await terminal.submit("/throughline");
    const screen = await terminal.waitFor(/Last compaction[^]*closes/);
    assert.match(screen, /Cut +\d+ messages \([\d.]+k tokens\)[^]*Kept +\d+ messages[^]*\[2 as usual\]/);
    terminal.press("3");
    await terminal.waitFor("[3 less often]");
    assert.deepEqual(saved(box.agentDir), { anchors: false, enabled: true, frequency: "less" });
    terminal.press("4");
    await terminal.waitFor(/is not compacting[^]*\[4 not at all\]/);
    terminal.press("q");

    const rpc = await box.rpc();
    assert.match(await rpc.command("/throughline"), /is not compacting \(enabled: false/);
  },
);

onEachHost("/throughline's subcommands answer as the other commands do", async (sandbox) => {
  const box = await sandbox({ settings: NO_WORKERS });
  const rpc = await box.rpc();
  box.model.script("The ledger rounds down.");
  await rpc.prompt("Why is it a cent off?");
  assert.match(await rpc.command("/throughline pin Never push"), /^Pinned/);
  const [, id] = /\[(\w+)\] Never push/.exec(await rpc.command("/throughline memory"));
  assert.equal(await rpc.command("/throughline recall ledger"), await rpc.command("/om:recall ledger"));
  await rpc.command(`/throughline forget ${id}`);
  assert.doesNotMatch(await rpc.command("/om:view"), /Never push/);
  assert.match(await rpc.command("/throughline doctor"), /No problems found/);
  assert.match(await rpc.command("/throughline status"), /Observations[^]*No compaction now/);
  assert.equal(await rpc.command("/throughline frobnicate"), await rpc.command("/throughline help"));

  await rpc.command("/autocompact off");
  assert.match(await rpc.command("/throughline compact more"), /compacts more often/);
  assert.match(await rpc.command("/autocompact"), /is active/);
  assert.equal(box.model.requests.length, 1);
});

onHost(
  "pi",
  "a choice goes to the file in force, and never through a link or over a broken file",
  async (sandbox) => {
    const box = await sandbox({ agentFiles: { "compact.json": "{broken" } });
    const rpc = await box.rpc();
    assert.match(await rpc.command("/throughline compact less"), /^Not saved.*not valid JSON/);
    assert.equal(readFileSync(join(box.agentDir, "compact.json"), "utf8"), "{broken");

    writeFiles(box.project, { ".pi/other": "", "elsewhere/compact.json": "{}" });
    symlinkSync(join(box.project, "elsewhere/compact.json"), join(box.project, ".pi/compact.json"));
    assert.match(await rpc.command("/throughline compact less"), /^Not saved.*symbolic link/);
    assert.deepEqual(saved(join(box.project, "elsewhere")), {});

    const other = await sandbox({ projectFiles: { ".pi/compact.json": "\uFEFF{}\r\n" } });
    await (await other.rpc()).command("/throughline compact less");
    assert.equal(saved(join(other.project, ".pi")).frequency, "less");
  },
);

onHost("pi", "a choice of how often says so only when it has no effect", async (sandbox) => {
  const thriftless = await (await sandbox({ settings: { "observational-memory": { thrift: false } } })).rpc();
  assert.doesNotMatch(await thriftless.command("/throughline compact less"), /no effect/);
  assert.match(await thriftless.command("/throughline compact more"), /no effect while thrift is off/);

  const own = await (await sandbox({ agentFiles: { "compact.json": { thresholdTokens: 60_000 } } })).rpc();
  assert.match(await own.command("/throughline compact less"), /no effect while your own threshold/);
});

onEachHost("row 87: /autocompact now says what it did, in print mode too", async (sandbox) => {
  const box = await sandbox({ settings: NO_WORKERS });
  assert.match((await box.print("/autocompact now")).stderr, /nothing to compact/);
  box.model.script(work(3, 1000), "Done.");
  const { stderr } = await box.print(["Check every step", "/autocompact now"]);
  assert.match(stderr, /Throughline compacted [\d.]+k tokens/);
});

onHost("pi", "row 87: a command that a rival declares too is not sent to the model", async (sandbox) => {
  const box = await sandbox();
  const rival = `export default (pi) => pi.registerCommand("om:status", { handler: async () => {} });`;
  const rpc = await box.rpc({ extensions: [box.extension("rival", rival)] });
  assert.match(await rpc.command("/om:status"), /Throughline memory/);
  assert.deepEqual(box.model.requests, []);
});
