// A limit does not wait for the observer, so what it records may come after the summary.
import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  assertAppendOnly,
  assertFinished,
  call,
  emit,
  hang,
  observations,
  onEachHost,
  onHost,
  parallel,
  until,
  work,
} from "./support/index.ts";

/** Scripts a step that takes the context from far below the limit to past it. `then` follows the late memory. */
async function forcedCut(sandbox, then, options = {}) {
  const box = await sandbox({
    api: "anthropic-messages",
    agentFiles: { "compact.json": { thresholdTokens: 90_000 } },
    ...options,
  });
  const rpc = await box.rpc();
  const recorded = async () => observations(await rpc.session());
  // A real observer is slower than the cut.
  box.model.next(
    "fork",
    async () => void (await until(async () => (await rpc.session()).compactions.length)),
  );
  box.model.script(work(25, 2000), parallel(...work(22, 2000, "large")), async () => {
    await until(async () => (await recorded()).length);
    return then(box);
  });
  return { box, rpc, recorded };
}

onEachHost("late memory follows the summary, once", async (sandbox) => {
  const { box, rpc, recorded } = await forcedCut(sandbox, () => parallel(...work(2, 200, "then")));
  box.model.script(work(3, 200, "after"));
  await rpc.prompt("Check every step");
  assertFinished(box.model);
  const { compactions } = await rpc.session();
  const [{ id }] = await recorded();
  assert.equal(compactions.length, 1);
  assert.ok(!compactions[0].summary.includes(id));
  assert.equal(box.model.latest.text.split(`[${id}]`).length - 1, 1);
  assertAppendOnly(box.model.from("agent").slice(-5));
});

onEachHost("late memory is no source for a fork, and no way round a retraction", async (sandbox) => {
  const { box, rpc, recorded } = await forcedCut(sandbox, () => parallel(...work(2, 200, "then")));
  box.model.script(work(40, 2000, "after"));
  await rpc.prompt("Check every step");
  const [message] = (await rpc.rested()).custom("om.late-memory");
  const all = await recorded();
  assert.ok(box.model.from("fork").some((fork) => fork.text.includes("Observations on what the summary")));
  assert.ok(all.every((observation) => !observation.sourceEntryIds.includes(message.id)));

  await rpc.command(`/om:forget ${all[0].id}`);
  box.model.script(call("recall", { id: message.id }));
  await rpc.prompt("Look it up");
  assert.ok(JSON.stringify(message.content).includes(all[0].id));
  assert.ok(!box.model.latest.text.includes(`[${all[0].id}]`));
});

onEachHost("a memory that is forgotten while a slow call runs does not follow late", async (sandbox) => {
  const command = "touch started; until [ -e go ]; do sleep 0.05; done";
  const { box, rpc, recorded } = await forcedCut(sandbox, () =>
    parallel(call("bash", { command }), emit("quick")),
  );
  box.model.script(work(3, 200, "after"));
  const run = rpc.prompt("Check every step");
  await until(() => existsSync(join(box.project, "started")));
  const [{ id }] = await recorded();
  await rpc.send({ type: "prompt", message: `/om:forget ${id}` });
  await until(async () => (await rpc.session()).custom("om.forgotten").length);
  writeFileSync(join(box.project, "go"), "");
  await run;
  await until(() => !box.model.unplayed);
  assert.ok(box.model.from("agent").every((request) => !request.text.includes(`[${id}]`)));
});

onEachHost("pins pass a summary that the host writes right after late memory", async (sandbox) => {
  const { box, rpc } = await forcedCut(sandbox, () => parallel(...work(2, 200, "then")));
  await rpc.command("/om:pin Never touch PINNED_FILE");
  let hangs = false;
  box.model.script(() => {
    hangs = true;
    return hang();
  });
  const run = rpc.prompt("Check every step");
  await until(() => hangs);
  await rpc.send({ type: "abort" });
  await run;
  assert.equal((await rpc.session()).custom("om.late-memory").length, 1);
  await rpc.compact("focus on tests");
  await rpc.prompt("Go on");
  assert.ok(box.model.latest.text.includes("PINNED_FILE"));
});

onHost("pi", "Copilot does not bill late memory as a prompt", async (sandbox) => {
  const copilot = { provider: "github-copilot", api: "openai-completions" };
  const { box, rpc } = await forcedCut(sandbox, () => parallel(...work(2, 200, "then")), copilot);
  await rpc.prompt("Check every step");
  assert.match(box.model.from("agent").at(-1).lastText, /Observations on what the summary/);
  await rpc.compact("focus on tests");
  await rpc.prompt("Thank you");
  const typed = box.model.requests.filter(({ headers }) => headers["x-initiator"] !== "agent");
  const agents = box.model.from("agent");
  assert.ok(box.model.from("summary").length);
  assert.deepEqual(typed, [agents[0], ...box.model.from("summary"), agents.at(-1)]);
});
