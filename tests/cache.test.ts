// Throughline and the provider's prompt cache.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import {
  assertFinished,
  emit,
  onEachHost,
  onHost,
  output,
  reasons,
  tuned,
  until,
  work,
} from "./support/index.ts";

onEachHost(
  "row 39: after lunch a cold cache is compacted, and the answer they mean is still there",
  async (sandbox) => {
    const box = await sandbox({ ...tuned({ workers: false }), api: "anthropic-messages", cacheSeconds: 300 });
    const rpc = await box.rpc();
    const answer = `Option 1: patch it.\n\n${output("why", 700)}\nOption 2: replace the tokenizer with a table.`;
    box.model.script(work(30, 1200), answer);
    await rpc.prompt("What are my options?");
    assert.deepEqual(reasons(await rpc.session()), []);
    box.advanceClock(3600);
    await rpc.prompt("do option 2");
    assert.deepEqual(reasons(await rpc.session()), ["coldCache"]);
    assert.ok(box.model.latest.text.includes(answer));
    assert.match(box.model.latest.lastText, /do option 2/);
  },
);

const WARMING = {
  ...tuned({ observeAfterTokens: 4000, compactAfterTokens: 12_000 }),
  api: "anthropic-messages",
  cacheSeconds: 11,
  prices: { input: 3000, cacheWrite: 3750, cacheRead: 300, output: 15_000 },
};

onHost(
  "pi",
  "row 44: Pi goes on warming its cache after a shaped result and after a compaction",
  async (sandbox) => {
    const box = await sandbox(WARMING);
    const rpc = await box.rpc();
    const runs = [[emit("plain")], [emit(output("long", 9000))], work(12, 1000), []];
    for (const run of runs) {
      box.model.script(run, "Done.");
      await rpc.prompt("Go");
      const { latest } = box.model;
      const warms = () =>
        box.model.requests.slice(box.model.requests.indexOf(latest)).filter(({ from }) => from === "warm");
      // Once it stops it never starts again, so two in a row show that it keeps its own pace.
      await until(
        () => warms().length >= 2,
        () => `warming after run ${runs.indexOf(run)}`,
        30_000,
      );
      assert.ok(warms().every(({ text }) => text === latest.text));
    }
    const session = await rpc.session();
    assert.ok(session.compactions.length > 0 && session.branch.some(({ type }) => type === "context_edit"));
    assertFinished(box.model);
  },
);

onHost("pi", "row 44: a cache that Pi has kept warm is not taken for cold", async (sandbox) => {
  const box = await sandbox({ ...WARMING, ...tuned({ workers: false }) });
  const rpc = await box.rpc();
  box.model.script(work(3, 1000));
  await rpc.prompt("Go");
  const warms = async () => (await rpc.session()).branch.filter(({ kind }) => kind === "cache_warm").length;
  const outlived = Date.now() + WARMING.cacheSeconds * 1000;
  await until(() => Date.now() > outlived);
  const before = await warms();
  await until(async () => (await warms()) > before);
  assert.match(await rpc.command("/autocompact"), /Cache +warm/);
});

onHost(
  "pi",
  "row 63: Pi does not go on warming a context that /autocompact now has replaced",
  async (sandbox) => {
    const box = await sandbox({ ...WARMING, ...tuned({ workers: false, thrift: false }) });
    const decided = join(box.root, "decided");
    // Loaded after Throughline, it tells when Pi has asked about the next warming.
    const source = `import { writeFileSync } from "node:fs";
    export default (pi) => pi.on("cache_warming_decision", (_, ctx) => {
      if (ctx.sessionManager.getBranch().some(({ type }) => type === "compaction")) writeFileSync(${JSON.stringify(decided)}, "");
    });`;
    const rpc = await box.rpc({ extensions: [box.extension("witness", source)] });
    box.model.script(work(6, 2000), "Done.");
    await rpc.prompt("Go");
    await until(() => box.model.from("warm").length);
    await rpc.command("/autocompact now");
    await until(() => existsSync(decided));
    const warms = box.model.from("warm").length;
    // It warms each second.
    await setTimeout(2500);
    assert.equal(box.model.from("warm").length, warms);
  },
);
