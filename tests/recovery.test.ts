// Runs that the bare host gets through a provider's limits, and so must we.
import assert from "node:assert/strict";
import {
  assertFinished,
  EAGER,
  emit,
  fail,
  hang,
  onEachHost,
  onHost,
  output,
  parallel,
  reasons,
  toolResults,
  tuned,
  until,
  work,
} from "./support/index.ts";

const settings = { "observational-memory": { workers: false } };
const CUT_OFF = { text: "The report is as fol", cutOff: true };

/** Sends `prompt`, and waits until the host is idle with at most `left` replies of the script unplayed. */
async function playOut(box, rpc, prompt, left = 0) {
  await rpc.prompt(prompt);
  await until(async () => box.model.unplayed <= left && !(await rpc.busy()));
}

/** A session that is long enough for the bare host to find a cut, and that we have just compacted. */
async function compacted(box) {
  const rpc = await box.rpc();
  box.model.script(work(14, 2000), "Done.");
  await rpc.prompt("Check every step");
  await rpc.command("/autocompact now");
  return rpc;
}

function assertSent(box, text) {
  const sent = JSON.stringify(box.model.latest.messages);
  assert.deepEqual(
    text.split("\n").filter((line) => !sent.includes(line)),
    [],
  );
}

onHost("omp", "a refusal is recovered from when the last compaction kept only one turn", async (sandbox) => {
  const box = await sandbox({ window: 128_000, model: { maxTokens: 32_000 }, settings });
  box.model.rule = ({ tokens }) =>
    tokens + 32_000 > 128_000 ? "This model's maximum context length is 128000 tokens" : undefined;
  const results = parallel(...work(15, 2800, "batch"));
  box.model.script(work(10, 2800), results, "All done.");
  const rpc = await box.rpc();
  await playOut(box, rpc, output("task", 40_000));
  assert.deepEqual(reasons(await rpc.session()), ["reserve", "overflow"]);
  // The results that the model had not seen are still there, if only as excerpts.
  assert.equal(toolResults(box.model.latest).length, 15);
});

onEachHost("a reply that is cut off in a full window is tried again with excerpts", async (sandbox) => {
  const box = await sandbox({ window: 64_000, settings });
  // omp's system prompt takes the room of six results.
  const count = box.host === "pi" ? 19 : 13;
  box.model.script(work(9, 2800), parallel(...work(count, 2800, "batch")), CUT_OFF, "The report is whole.");
  await playOut(box, await box.rpc(), "Write the report");
  const [cutOff, retry] = box.model.from("agent").slice(-2);
  assert.equal(toolResults(retry!).length, count);
  assert.ok(retry!.tokens < cutOff!.tokens - 8000, `${cutOff!.tokens} tokens, then ${retry!.tokens}`);
});

onEachHost("with room to spare, the results before a cut-off reply stay whole", async (sandbox) => {
  const box = await sandbox({ settings });
  const rpc = await compacted(box);
  const results = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10].map((n) => output(`batch${n}`, 2800));
  box.model.script(parallel(...results.map((text) => emit(text))), CUT_OFF, "The report is whole.");
  await playOut(box, rpc, "Write the report");
  assertSent(box, results.join("\n"));
});

onEachHost("a cut-off reply is tried again, once, though the host finds nothing to cut", async (sandbox) => {
  const box = await sandbox({ window: 128_000, model: { maxTokens: 32_000 }, settings });
  const rpc = await compacted(box);
  box.model.script(emit("ok"), CUT_OFF, "The report is whole.");
  await playOut(box, rpc, "Write the report");

  box.model.script(work(3, 2000, "later"), Array(4).fill(CUT_OFF));
  await playOut(box, rpc, "Write another", 2);
  assert.equal(box.model.unplayed, 2);
  assert.deepEqual(box.model.from("summary"), []);
});

onEachHost("a cut-off reply is tried again though shaping has left nothing to cut", async (sandbox) => {
  const box = await sandbox({ settings, fakeTools: ["bash"] });
  const rpc = await box.rpc();
  // The retry is the host's, so it does not depend on our triggers.
  await rpc.command("/autocompact off");
  const same = emit(output("same", 3000), { name: "bash", input: { command: "make report" } });
  box.model.script(
    [..."abcdefghi"].flatMap((text) => [emit(text), same]),
    CUT_OFF,
    "The report is whole.",
  );
  await playOut(box, rpc, "Write the report");
  assert.ok(toolResults(box.model.latest).length > 0);
  assert.equal(box.model.from("agent").length, 20);
});

onEachHost("a provider's own limit on replies does not cost the task", async (sandbox) => {
  const box = await sandbox({ model: { maxTokens: 32_000 }, settings });
  const rpc = await compacted(box);
  const task = output("task", 9000);
  const capped = { ...CUT_OFF, usage: { output: 4096 } };
  box.model.script(
    [..."abc"].flatMap((text) => [emit(text), capped]),
    "The report is whole.",
  );
  await playOut(box, rpc, task);
  assertSent(box, task);
});

onEachHost("a cut-off reply does not end the task, which the compaction keeps whole", async (sandbox) => {
  const box = await sandbox({ model: { maxTokens: 32_000 }, settings });
  const task = output("task", 60_000);
  box.model.script(work(14, 2000), { ...CUT_OFF, usage: { output: 4096 } }, "The report is whole.");
  await playOut(box, await box.rpc(), task);
  assert.equal(box.session().compactions.length, 1);
  assertSent(box, task);
});

for (const [name, start] of [
  ["", (box) => box.rpc()],
  [" after a compaction", compacted],
] as const) {
  onEachHost(`a long task gives way when the retry${name} is cut off too`, async (sandbox) => {
    const box = await sandbox({ model: { maxTokens: 32_000 }, settings });
    const rpc = await start(box);
    // The server's window is smaller than the declared one. The bare host's retry leaves room for the reply.
    const largestRequest = box.host === "pi" ? 28_000 : 50_000;
    let isAnswered = false;
    box.model.script(work(14, 2000, "later"));
    box.model.always("agent", ({ tokens }) => {
      isAnswered = tokens <= largestRequest;
      return isAnswered ? "The report is whole." : CUT_OFF;
    });
    await playOut(box, rpc, output("task", 40_000));
    await until(() => isAnswered);
    assert.ok(!box.model.latest.text.includes(CUT_OFF.text));
  });
}

onEachHost("an agent that is often cut off, but gets on with the work, is resumed", async (sandbox) => {
  const box = await sandbox({ model: { maxTokens: 32_000 }, settings });
  const parts = [..."abcdefgh"].flatMap((name) => [...work(1, 1500, name), CUT_OFF]);
  box.model.script(work(30, 1000), parts, "The report is whole.");
  await playOut(box, await box.rpc(), "Write the report");
  assertFinished(box.model);
});

onEachHost("a cut-off plan that the person approves outlives a compaction", async (sandbox) => {
  const box = await sandbox({ model: { maxTokens: 4096 }, settings });
  const rpc = await box.rpc();
  const plan = output("plan", 4000);
  box.model.script({ text: plan, cutOff: true, usage: { output: 4096 } });
  await playOut(box, rpc, "Make a plan");
  box.model.script(work(50, 2000), "Done.");
  await playOut(box, rpc, "Good, carry out that plan");
  assert.ok(box.session().compactions.length > 0);
  assertSent(box, plan);
});

onHost("pi", "small steps between cut-off replies do not keep the run going", async (sandbox) => {
  const box = await sandbox({ model: { maxTokens: 32_000 }, settings });
  const rpc = await compacted(box);
  box.model.script([..."abcdefghijkl"].flatMap((name) => [...work(1, 700, name), CUT_OFF]));
  await playOut(box, rpc, "Write the report", 16);
  assert.equal(box.model.unplayed, 16);
});

onHost("pi", "an agent that is cut off at every other step is not resumed for ever", async (sandbox) => {
  const box = await sandbox({ model: { maxTokens: 32_000 }, settings });
  const rpc = await compacted(box);
  box.model.script([..."abcdefgh"].flatMap((text) => [emit(text), CUT_OFF]));
  await playOut(box, rpc, "Write the report", 8);
  assert.equal(box.model.unplayed, 8);
});

onHost("pi", "a recovery that is cancelled ends the run", async (sandbox) => {
  const box = await sandbox({ settings });
  const source = `export default (pi) => pi.on("session_before_compact", () => ({ cancel: true }));`;
  const rpc = await box.rpc({ extensions: [box.extension("cancels", source)] });
  box.model.script(work(14, 2000), CUT_OFF, "The report is whole.");
  await playOut(box, rpc, "Write the report", 1);
  assert.equal(box.model.unplayed, 1);
});

onEachHost("a cut-off reply in a short session is left to the host", async (sandbox) => {
  const box = await sandbox({ settings });
  box.model.script(work(3, 500), CUT_OFF);
  await box.print("Write the report");
  assert.deepEqual(box.session().compactions, []);
});

onHost("omp", "with a provider that reports no usage, the system prompt counts too", async (sandbox) => {
  const box = await sandbox({ window: 64_000, settings });
  const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  box.model.script([...work(30, 2000), { text: "All done." }].map((reply) => ({ ...reply, usage })));
  await box.print("Check every step");
  assertFinished(box.model);
  const largest = Math.max(...box.model.from("agent").map(({ tokens }) => tokens));
  assert.ok(largest < 58_000, `a request of ${largest} tokens`);
  assert.ok(box.session().compactions.every(({ details }) => details?.throughline));
});

onEachHost("a worker gives up a key's only slot when the agent is refused", async (sandbox) => {
  const options = tuned(EAGER);
  const retry = { enabled: true, baseDelayMs: 200 };
  const box = await sandbox({ ...options, settings: { ...options.settings, retry } });
  const holders: { cancelled?: boolean }[] = [];
  for (const worker of ["observer", "fork"] as const) {
    box.model.always(worker, (request) => (holders.push(request), hang()));
  }
  const steps = [...work(8, 2000), "All done."];
  const isTaken = () => holders.some(({ cancelled }) => !cancelled);
  // One host gets each of the two ways in which providers word it.
  const refusal = box.host === "pi" ? "Resource has been exhausted (e.g. check quota)." : "Too many requests";
  box.model.always("agent", () => (isTaken() ? fail(429, refusal) : steps.shift()));
  const { code, stderr } = await box.print("Check every step");
  assert.equal(code, 0, stderr);
  assert.deepEqual(steps, []);
  // No worker takes the slot again while the agent is at work.
  const untilTheEnd = box.model.requests.slice(
    0,
    box.model.requests.indexOf(box.model.from("agent").at(-1)!),
  );
  assert.equal(untilTheEnd.filter(({ from }) => from !== "agent").length, 1);
});
