// A fork is the agent's own request with one more message, in each provider's own form.
import assert from "node:assert/strict";
import {
  assertAppendOnly,
  assertFinished,
  emit,
  observations,
  onEachHost,
  onHost,
  output,
  parallel,
  reasons,
  tuned,
  unmarked,
  until,
  work,
} from "./support/index.ts";

const SETTINGS = tuned({ observeAfterTokens: 4000, reflectAfterTokens: 900_000 });
const thoughtful = (count) =>
  work(count, 1000).map((reply, i) => ({ ...reply, thinking: `Step ${i} next.` }));
const listOf = ({ raw }) => raw.messages ?? raw.input;

/** Runs a session that is forked, and returns each fork with the agent's request that it repeats. */
async function forksIn(box) {
  const rpc = await box.rpc();
  box.model.script(thoughtful(12), "Done.");
  await rpc.prompt("Check every step");
  const session = await rpc.rested();
  assertFinished(box.model);
  assertAppendOnly(box.model.from("agent"));
  assert.ok(observations(session).length);
  const forks = box.model.from("fork");
  assert.ok(forks.length >= 2, `${forks.length} forks`);
  assert.deepEqual(box.model.from("observer"), []);
  return forks.map((fork) => ({
    fork,
    agents: box.model.from("agent").find((request) => listOf(request).length === listOf(fork).length - 1),
  }));
}

for (const api of ["anthropic-messages", "openai-completions", "openai-responses"] as const) {
  onEachHost(`a fork's prefix equals the agent's request, on ${api}`, async (sandbox, host) => {
    // omp puts its cache markers on the last messages of each request, and a marked text into a block.
    const written = host === "pi" ? JSON.stringify : unmarked;
    for (const { fork, agents } of await forksIn(await sandbox({ ...SETTINGS, api }))) {
      const list = fork.raw.messages ? "messages" : "input";
      assert.equal(written({ ...fork.raw, [list]: listOf(fork).slice(0, -1) }), written(agents.raw));
      assert.equal(fork.headers["anthropic-beta"], agents.headers["anthropic-beta"]);
      assert.equal(fork.headers["user-agent"], agents.headers["user-agent"]);
    }
  });
}

onHost("pi", "a fork's message goes before the system message that sets the effort", async (sandbox) => {
  const compat = { forceAdaptiveThinking: true, supportsMidConvoEffort: true };
  const box = await sandbox({ ...SETTINGS, api: "anthropic-messages", model: { compat } });
  for (const { fork, agents } of await forksIn(box)) {
    assert.equal(listOf(agents).at(-1).role, "system");
    assert.deepEqual(listOf(fork).toSpliced(-2, 1), listOf(agents));
  }
});

onEachHost("a limit that one large step brings near is seen coming", async (sandbox) => {
  const box = await sandbox({
    api: "anthropic-messages",
    agentFiles: { "compact.json": { thresholdTokens: 60_000 } },
  });
  const rpc = await box.rpc();
  let step = 0;
  box.model.always("agent", async ({ tokens, text }) => {
    if (text.includes("This stands in for")) return "Done.";
    if (tokens < 40_000) return emit(output(`step${++step}`, 2000));
    if (tokens < 50_000) return parallel(...work(7, 2200, "large"));
    // A real model takes as long over this reply as the observer does over its own.
    await until(async () => observations(await rpc.session()).length);
    return parallel(...work(3, 2000, "last"));
  });
  await rpc.prompt("Check every step");
  const session = await rpc.session();
  assert.deepEqual(reasons(session), ["threshold"]);
  assert.ok(box.model.latest.text.includes(observations(session)[0].content));
});
