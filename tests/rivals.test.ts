// Beside other extensions that do part of the same job.
import assert from "node:assert/strict";
import { assertFinished, EAGER, onEachHost, reasons, tuned, work, writeFiles } from "./support/index.ts";

onEachHost(
  "row 16: the doctor names an original that is loaded too, and memory is not recorded twice",
  async (sandbox) => {
    const box = await sandbox(tuned(EAGER));
    // Stand-ins, which are installed under the originals' names and declare what their manuals list.
    const compact = `export default (pi) => pi.registerCommand("autocompact", { handler: async () => {} });`;
    const memory = `export default (pi) => {
    pi.registerCommand("om:status", { handler: async () => {} });
    pi.registerTool({ name: "recall", label: "recall", description: "Theirs", parameters: { type: "object", properties: {} }, execute: async () => ({ content: [] }) });
  };`;
    const extensions = [
      box.extension("pi-observational-memory/index", memory),
      box.extension("@pify/compact/index", compact),
    ];
    writeFiles(box.root, { "@pify/compact/package.json": { name: "@pify/compact" } });
    const rpc = await box.rpc({ extensions });
    box.model.script(work(6, 1000));
    await rpc.prompt("Go");
    const doctor = await rpc.command("/pcn doctor");
    for (const text of [rpc.notifications()[0], doctor])
      assert.match(text, /pi-observational-memory[^]*@pify\/compact/);
    assert.match(doctor, /another extension keeps the memory/);
    assert.deepEqual(box.model.from("agent"), box.model.requests);
    assertFinished(box.model);
  },
);

onEachHost("row 16: an unknown owner of compaction is named once it has compacted", async (sandbox) => {
  const box = await sandbox(tuned({ workers: false }));
  const rival = `export default (pi) => pi.on("session_before_compact", ({ preparation: { firstKeptEntryId, tokensBefore } }) =>
    ({ compaction: { summary: "Theirs.", firstKeptEntryId, tokensBefore } }));`;
  const rpc = await box.rpc({ extensions: [box.extension("unknown", rival)] });
  box.model.script(work(6, 1000));
  await rpc.prompt("Go");
  await rpc.compact();
  assert.deepEqual(reasons(await rpc.session()), [undefined]);
  assert.match(await rpc.command("/pcn doctor"), /Rival +another extension that compacts/);
});
