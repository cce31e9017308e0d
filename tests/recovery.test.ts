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

onHost("omp", "a refusal is recovered from when the last compaction kept only one turn", async (sandbox) => {
  const box = await sandbox({ window: 128_000, model: { maxTokens: 32_000 }, settings });
  box.model.rule = ({ tokens }) =>
    tokens + 32_000 > 128_000 ? "This model's maximum context length is 128000 tokens" : undefined;
  const results = parallel(...work(15, 2800, "batch"));
  box.model.script(work(10, 2800), results, "All done.");
  const rpc = await box.rpc();
  await rpc.prompt(output("task", 40_000));
  await until(async () => !box.model.unplayed && !(await rpc.busy()));
  assert.deepEqual(reasons(await rpc.session()), ["reserve", "overflow"]);
  // The results that the model had not seen are still there, if only as excerpts.
  assert.equal(toolResults(box.model.latest).length, 15);
});

onHost("omp", "if excerpts make room enough for the retry, their turn stays", async (sandbox) => {
  const box = await sandbox({ window: 64_000, settings });
  box.model.script(work(9, 2800), parallel(...work(10, 2800, "batch")), CUT_OFF, "The report is whole.");
  const rpc = await box.rpc();
  await rpc.prompt("Write the report");
  await until(async () => !box.model.unplayed && !(await rpc.busy()));
  assert.deepEqual(reasons(await rpc.session()), ["reserve", "overflow"]);
  const [cutOff, retry] = box.model.from("agent").slice(-2);
  assert.equal(toolResults(retry!).length, 10);
  assert.ok(retry!.tokens < cutOff!.tokens - 8000, `${cutOff!.tokens} tokens, then ${retry!.tokens}`);
});

onEachHost("a cut-off reply is tried again, once, though the host finds nothing to cut", async (sandbox) => {
  const box = await sandbox({ window: 128_000, model: { maxTokens: 32_000 }, settings });
  const rpc = await box.rpc();
  box.model.script(work(6, 2000), "Done.");
  await rpc.prompt(output("task", 3000));
  await rpc.command("/autocompact now");
  box.model.script(emit("ok"), CUT_OFF, "The report is whole.");
  await rpc.prompt("Write the report");
  await until(async () => !box.model.unplayed && !(await rpc.busy()));
  assert.deepEqual(reasons(await rpc.session()), ["manual", "overflow"]);

  box.model.script(work(3, 2000, "later"), Array(4).fill(CUT_OFF));
  await rpc.prompt("Write another");
  await until(async () => box.model.unplayed <= 2 && !(await rpc.busy()));
  assert.equal(box.model.unplayed, 2);
  assert.deepEqual(box.model.from("summary"), []);
});

onHost(
  "omp",
  "a reply that reaches the model's own limit is tried again with the task whole",
  async (sandbox) => {
    const box = await sandbox({ model: { maxTokens: 8000 }, settings });
    const rpc = await box.rpc();
    box.model.script(work(6, 2000), "Done.");
    await rpc.prompt("Check every step");
    await rpc.command("/autocompact now");
    const task = output("task", 9000);
    box.model.script(emit("ok"), { ...CUT_OFF, usage: { output: 8000 } }, "The report is whole.");
    await rpc.prompt(task);
    await until(async () => !box.model.unplayed && !(await rpc.busy()));
    assert.deepEqual(reasons(await rpc.session()), ["manual", "requested"]);
    const sent = JSON.stringify(box.model.latest.messages);
    assert.ok(task.split("\n").every((line) => sent.includes(line)));
  },
);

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
  box.model.always("agent", () => (isTaken() ? fail(429, "Too many concurrent requests") : steps.shift()));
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
