// The other tests lean on the harness's checks. These show, on the bare hosts, that the checks can fail.
import assert from "node:assert/strict";
import {
  assertAppendOnly,
  assertFinished,
  emit,
  messageBlocks,
  onEachHost,
  onHost,
  output,
  parallel,
  work,
} from "./support/index.ts";

const onContext = (change) =>
  `export default (pi) => pi.on("context", ({ messages }) => ({ messages: ${change} }));`;

for (const api of ["openai-completions", "anthropic-messages"]) {
  onEachHost(
    `the append-only check passes the bare host and catches a rewrite, on ${api}`,
    async (sandbox) => {
      const box = await sandbox({ api, throughline: false });
      const turns = [
        { ...emit("first result"), thinking: "Let me look." },
        parallel(emit("a"), emit("b")),
        "Finished.",
      ];
      box.model.script(turns);
      assert.equal((await box.print("Go")).stdout.trim(), "Finished.");
      await box.print("And again", { resume: box.session().file });
      assertFinished(box.model);
      assertAppendOnly(box.model.from("agent"));

      const stamp = `messages.with(0, { ...messages[0], content: "Go " + messages.length })`;
      box.model.script(turns);
      await box.print("Go", { extensions: [box.extension("rewriter", onContext(stamp))] });
      const rewritten = box.model.from("agent").slice(-3);
      assert.throws(() => assertAppendOnly(rewritten, { compactions: 1 }), /2 requests rewrite history/);
    },
  );
}

onHost("pi", "the model rejects what a provider would", async (sandbox) => {
  const box = await sandbox({
    api: "anthropic-messages",
    window: 20_000,
    settings: { compaction: { enabled: false } },
    throughline: false,
  });
  const rejection = async (reply, change) => {
    box.model.script(reply);
    await box.print("Go", { extensions: [box.extension("breaker", onContext(change))] });
    return box.model.requests.at(-1).rejected;
  };
  const edited = `JSON.parse(JSON.stringify(messages).replace("Signed", "Edited"))`;
  assert.match(await rejection({ ...emit("x"), thinking: "Signed" }, edited), /signature/);
  assert.match(
    await rejection(emit("x"), `messages.filter(({ role }) => role !== "assistant")`),
    /do not pair/,
  );
  assert.match(await rejection(emit(output("large", 25_000)), "messages"), /too long/);
  assert.throws(() => assertFinished(box.model), /too long/);
});

onEachHost("the host's summariser is not taken for the agent", async (sandbox) => {
  const box = await sandbox({ settings: { compaction: { keepRecentTokens: 500 } }, throughline: false });
  const rpc = await box.rpc();
  box.model.script(work(3, 1000), "One.", work(3, 1000, "later"), "Two.", "Three.");
  await rpc.prompt("First");
  await rpc.prompt("Second");
  await rpc.compact("Keep the numbers");
  assert.ok(box.model.from("summary").length > 0);
  assert.equal(box.model.unplayed, 1);
  await rpc.prompt("Third");
  const requests = box.model.from("agent");
  assert.ok(messageBlocks(requests.at(-1)).length < messageBlocks(requests.at(-2)).length);
  assertAppendOnly(requests, { compactions: 1 });
  assert.throws(() => assertAppendOnly(requests), /1 requests rewrite history/);
});
