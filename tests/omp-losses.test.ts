// oh-my-pi changes stored messages in place. Under its defaults, none of that may lose a text.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import {
  assertFinished,
  call,
  emit,
  fail,
  handleIn,
  IMAGE,
  onHost,
  output,
  parallel,
  toolResults,
  tuned,
  until,
  work,
} from "./support/index.ts";

const NO_WORKERS = { "observational-memory": { workers: false } };
const files = (count, tokens) =>
  Array.from({ length: count }, (_, i) => emit(`[f${i}#1A2B]\n${output(`f${i}`, tokens)}`));

/** What `recall` answers after a restart, when only the file can have the text. */
async function recalled(box, query, file = box.session().file) {
  box.model.script(call("recall", { ...query, i: "Looking" }), "Done.");
  await box.print("Look it up", { resume: file });
  return box.model.latest.lastText;
}

onHost("omp", "row 74: a switch to a small window in mid-run loses no result", async (sandbox) => {
  const small = {
    id: "small",
    name: "small",
    reasoning: false,
    input: ["text"],
    contextWindow: 32_000,
    maxTokens: 4000,
  };
  const box = await sandbox({
    window: 1_000_000,
    settings: NO_WORKERS,
    providers: { small: { models: [small] } },
  });
  const rpc = await box.rpc();
  const results = files(24, 2500);
  const switching = async () => {
    await rpc.send({ type: "set_model", provider: "small", modelId: "small" });
    return parallel(...results.slice(10));
  };
  box.model.script(results.slice(0, 10), switching, "Done.");
  await rpc.prompt("Read them all");
  assertFinished(box.model);
  assert.ok(box.model.latest.tokens < 32_000);
  assert.deepEqual(box.model.from("summary"), []);
  const stored = readFileSync(box.session().file, "utf8");
  for (const i of results.keys()) assert.ok(stored.includes(`f${i} line 60:`), `result ${i} is gone`);
  assert.doesNotMatch(box.model.latest.text, /shaken/);
});

onHost("omp", "row 74: results that become excerpts are stored once each", async (sandbox) => {
  const box = await sandbox({ window: 64_000, settings: NO_WORKERS });
  box.model.script(work(2, 500), parallel(...files(40, 2000)), "Done.");
  // omp stores a result on its event, which may come before or after the compaction. Here it comes again after.
  const source = `export default (pi) => pi.on("session_start", () => {
    const { session } = pi.pi.AgentRegistry.global().list()[0];
    const ends = [];
    session.agent.subscribe((event) => event.type === "message_end" && event.message.toolCallId && ends.push(event));
    pi.on("agent_end", async () => {
      for (const event of ends.splice(0)) session.agent.emitExternalEvent(event);
      await session.settleInFlightMessagePersistence();
    });
  });`;
  await box.print("Read them all", { extensions: [box.extension("late", source)] });
  assertFinished(box.model);
  assert.ok(box.session().custom("om.original").length);
  assert.equal(box.session().messages("toolResult").length, 42);
});

onHost("omp", "row 74: a rewrite of the file that fails shows in the doctor", async (sandbox) => {
  const box = await sandbox({ window: 64_000, settings: NO_WORKERS });
  const source = `export default (pi) => pi.on("before_agent_start", (_, { sessionManager }) => {
    sessionManager.rewriteEntries = async () => { throw new Error("the disk is full"); }; });`;
  const rpc = await box.rpc({ extensions: [box.extension("full", source)] });
  box.model.script(work(2, 500), parallel(...files(6, 10_000)), "Done.");
  await rpc.prompt("Read them all");
  assertFinished(box.model);
  assert.match(await rpc.command("/pcn doctor"), /rewrite.*the disk is full/);
});

onHost("omp", "row 74: what /shake takes out is still recalled", async (sandbox) => {
  const box = await sandbox({ settings: NO_WORKERS });
  const rpc = await box.rpc();
  box.model.script(files(8, 2500), "Done.");
  await rpc.prompt("Read them all");
  await rpc.send({ type: "prompt", message: "/shake" });
  await rpc.prompt("Go on");
  assert.doesNotMatch(box.model.latest.text, /f0 line 60:/);
  await rpc.kill();
  assert.match(await recalled(box, { query: '"f0 line 60"' }), /f0 line 60: the value/);
});

const GO_BACK = {
  "/tree": (rpc, session) => rpc.navigate(session.messages("toolResult").at(-1).id),
  "a branch": (rpc, session) => rpc.fork(session.messages("user")[1].id),
};
for (const [how, goBack] of Object.entries(GO_BACK)) {
  onHost(
    "omp",
    `row 74: a shortened result is recalled after ${how} goes back to before that`,
    async (sandbox) => {
      const box = await sandbox({ window: 64_000, settings: NO_WORKERS });
      const rpc = await box.rpc();
      const isTree = how === "/tree";
      box.model.script(work(2, 500), parallel(...files(isTree ? 6 : 3, isTree ? 10_000 : 3000)), "Done.");
      await rpc.prompt("Read them all");
      const handle = handleIn(toolResults(box.model.latest).at(-1));
      await rpc.prompt("Go on");
      if (!isTree) await rpc.send({ type: "prompt", message: "/shake" });
      await rpc.prompt("And on");
      await goBack(rpc, await rpc.session());
      await rpc.prompt("Something else");
      const { file } = await rpc.session();
      assert.doesNotMatch(box.model.latest.text, isTree ? /f5 line 120:/ : /f0 line 60:/);
      await rpc.finish();
      const query = isTree ? { id: handle } : { query: '"f0 line 60"' };
      assert.match(await recalled(box, query, file), isTree ? /f5 line 120: the/ : /f0 line 60: the value/);
    },
  );
}

onHost("omp", "row 74: the end of a text that omp cuts as it saves is still recalled", async (sandbox) => {
  const box = await sandbox({ window: 1_000_000, settings: NO_WORKERS });
  const rpc = await box.rpc();
  await rpc.prompt(`${output("paste 🦭", 160_000)}The last line names a walrus.`);
  await rpc.finish();
  assert.doesNotMatch(JSON.stringify(box.session().messages("user")), /walrus/);
  assert.match(await recalled(box, { query: "walrus" }), /The last line names a walrus/);
});

onHost(
  "omp",
  "row 74: the notice after a repaired final reply outlives a restart, and comes once",
  async (sandbox) => {
    const box = await sandbox({ settings: { model: { loopGuard: { enabled: false } } } });
    box.model.script(`Next ${"【".repeat(4000)}`);
    await box.print("Go");
    for (const prompt of ["Go on", "And on"]) {
      await box.print(prompt, { resume: box.session().file });
      assert.equal(box.model.latest.text.match(/fell into repeating/g)?.length, 1);
    }
  },
);

onHost("omp", "row 74: an image that omp drops is still recalled", async (sandbox) => {
  const box = await sandbox({ settings: NO_WORKERS });
  const rpc = await box.rpc();
  await rpc.prompt("Match this mock-up", [IMAGE]);
  await rpc.send({ type: "prompt", message: "/shake images" });
  await rpc.finish();
  const [prompt] = box.session().messages("user");
  assert.doesNotMatch(JSON.stringify(prompt), /"image"/);
  await recalled(box, { id: prompt.id });
  assert.match(JSON.stringify(box.model.latest.messages), /"type":"image"/);
});

onHost("omp", "a running task whose image omp has dropped is still compacted", async (sandbox) => {
  const box = await sandbox({
    ...tuned({ workers: false, compactAfterTokens: 8000 }),
    api: "anthropic-messages",
  });
  const rpc = await box.rpc();
  // A failed reply leaves the task running, so a compaction would carry its image over.
  box.model.script(work(2, 1000), fail(400));
  await rpc.prompt("Match this mock-up", [IMAGE]);
  await rpc.send({ type: "prompt", message: "/shake images" });
  await until(() => box.session().custom("om.original").length);
  box.model.script(work(14, 1000, "later"), "Done.");
  await rpc.prompt("Go on");
  assertFinished(box.model);
  assert.ok((await rpc.session()).compactions.length);
  assert.doesNotMatch(box.model.latest.text, /The images of the user's message/);
});

onHost("omp", "a result's image is recalled though a shaped result had the same call id", async (sandbox) => {
  const box = await sandbox({ api: "anthropic-messages", settings: NO_WORKERS });
  const id = "call_0";
  box.model.script(emit(output("log", 20_000), { id }), emit([IMAGE], { id }), "Done.");
  await box.print("Go");
  const [shaped, picture] = box.session().messages("toolResult");
  assert.ok(handleIn(JSON.stringify(shaped)));
  await recalled(box, { id: picture.id });
  assert.match(JSON.stringify(box.model.latest.messages.at(-1)), /"type":"image"/);
});
