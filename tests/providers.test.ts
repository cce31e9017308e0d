// Sessions of two compactions or more, against a model that enforces a provider's rules.
import assert from "node:assert/strict";
import {
  assertAppendOnly,
  assertFinished,
  messageBlocks,
  onEachHost,
  onHost,
  output,
  tuned,
  unmarked,
  work,
} from "./support/index.ts";

const SMALL = { ...tuned({ observeAfterTokens: 4000, reflectAfterTokens: 8000 }), window: 64_000 };
const TURNS = 44;

/** Plays the session, and returns it. `reply` makes each of the agent's steps from its plain one. */
async function play(box, reply = (plain) => plain) {
  const rpc = await box.rpc();
  box.model.script(work(TURNS, 2500).map(reply), "Done.");
  await rpc.prompt("Check every step");
  const session = await rpc.rested();
  assert.ok(session.compactions.length >= 2, `${session.compactions.length} compactions`);
  assert.ok(session.compactions.every(({ details }) => details?.throughline));
  assert.equal(box.model.unplayed, 0);
  return session;
}

const thinkingIn = (request) => messageBlocks(request).flatMap(({ thinking }) => thinking ?? []);

/** Has `model` refuse thinking after any other history than the one that led to it. Returns a `reply` for `play`. */
function bindThinking(model) {
  const history = (messages) =>
    unmarked(messageBlocks({ messages }).filter(({ type }) => type !== "thinking"));
  const histories = new Map();
  model.rule = ({ messages, raw }) => {
    const isMoved = (message, i) =>
      thinkingIn({ messages: [message] }).some(
        (text) => histories.get(text) !== history(messages.slice(0, i)),
      );
    if (raw.thinking?.block_binding || !messages.some(isMoved)) return;
    return "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";
  };
  return (plain, turn) => (request) => {
    histories.set(`Step ${turn} next.`, history(request.messages));
    return { ...plain, thinking: `Step ${turn} next.` };
  };
}

const claude = (id, fields = {}) => ({ ...SMALL, api: "anthropic-messages", model: { id, ...fields } });

onEachHost(
  "row 76: thinking that is bound to its prefix is not replayed after a compaction",
  async (sandbox) => {
    const box = await sandbox(claude("claude-fable-5-1"));
    const session = await play(box, bindThinking(box.model));
    assertFinished(box.model);
    assertAppendOnly(box.model.from("agent"), { compactions: session.compactions.length });
    // What it has thought since the cut is valid, and the session keeps all of it.
    assert.ok(
      box.model
        .from("agent")
        .slice(-3)
        .some((request) => thinkingIn(request).length),
    );
    assert.equal(JSON.stringify(session.messages("assistant")).match(/Step \d+ next/g).length, TURNS);
  },
);

onHost("pi", "row 76: a model of unknown name refuses once, and the run goes on", async (sandbox) => {
  const box = await sandbox(claude("house-model"));
  await play(box, bindThinking(box.model));
  assert.equal(box.model.from("agent").filter(({ rejected }) => rejected).length, 1);

  box.model.script(work(1, 100), "Still here.");
  const { stdout } = await box.print("Go on", { resume: box.session().file });
  assert.match(stdout, /Still here/);
  assert.equal(box.model.from("agent").filter(({ rejected }) => rejected).length, 1);
});

onHost(
  "pi",
  "row 76: a refusal that dropping the thinking does not cure is not retried for ever",
  async (sandbox) => {
    const box = await sandbox(claude("house-model"));
    box.model.rule = () => "The block is bound to a different conversation.";
    await box.print("Go");
    assert.equal(box.model.requests.length, 2);
  },
);

for (const [which, options] of Object.entries({
  "an older model": claude("claude-opus-4-6"),
  "a route on which the provider drops it": claude("claude-fable-5-1", {
    compat: { forceAdaptiveThinking: true, supportsMidConvoEffort: true },
  }),
})) {
  onHost("pi", `row 76: the kept turns' thinking stays for ${which}`, async (sandbox) => {
    const box = await sandbox(options);
    await play(box, (plain, turn) => ({ ...plain, thinking: `Step ${turn} next.` }));
    for (const request of box.model.from("agent")) {
      const calls = messageBlocks(request).filter(({ type }) => type === "tool_use");
      assert.equal(thinkingIn(request).length, calls.length);
    }
  });
}

// omp would fetch these two providers' catalogues, so for it `catalogues.test.ts` checks the headers.
onHost("pi", "row 77: every request to OpenCode names a session", async (sandbox) => {
  const box = await sandbox({ ...SMALL, provider: "opencode" });
  box.model.rule = ({ headers }) =>
    headers["x-opencode-session"] ? undefined : "x-opencode-session is required";
  await play(box);
  assertFinished(box.model);
  assert.ok(box.model.from("fork").length && box.model.from("reflector").length);
  assert.ok(box.model.requests.every(({ headers }) => headers["x-opencode-client"] === "pi"));
});

onHost("pi", "row 78: Copilot counts only the prompt as typed", async (sandbox) => {
  const box = await sandbox({ ...SMALL, provider: "github-copilot" });
  await play(box);
  assert.ok(box.model.from("fork").length && box.model.from("reflector").length);
  const typed = box.model.requests.filter(({ headers }) => headers["x-initiator"] !== "agent");
  assert.deepEqual(typed, [box.model.from("agent")[0]]);
});

onHost(
  "pi",
  "row 77: another extension's headers reach its provider from workers too, and no other",
  async (sandbox) => {
    const source = `export default (pi) => pi.on("before_provider_headers", ({ headers }) => { headers["x-team"] = "7"; });`;
    const teams = async (memory) => {
      const box = await sandbox({
        ...tuned({ observeAfterTokens: 2000, ...memory }),
        providers: { other: {} },
      });
      const rpc = await box.rpc({ extensions: [box.extension("team", source)] });
      box.model.script(work(5, 1000), "Done.");
      await rpc.prompt("Check every step");
      await rpc.rested();
      return [...new Set(box.model.from("fork", "observer").map(({ headers }) => headers["x-team"]))];
    };
    assert.deepEqual(await teams({}), ["7"]);
    assert.deepEqual(await teams({ forkObserver: false }), ["7"]);
    assert.deepEqual(await teams({ model: { provider: "other", id: "other" } }), [undefined]);
  },
);

onEachHost("row 80: hidden reasoning is counted, so the window is never passed", async (sandbox) => {
  const box = await sandbox({ ...SMALL, api: "openai-responses", model: { reasoning: true } });
  const session = await play(box, (plain, turn) => ({ ...plain, thinking: output(`thought${turn}`, 2000) }));
  assertFinished(box.model);
  const sizes = box.model.from("agent").map(({ tokens }) => tokens);
  const afterCuts = sizes.filter((size, i) => size < sizes[i - 1]);
  for (const [i, { details }] of session.compactions.entries()) {
    const error = details.throughline.after / afterCuts[i] - 1;
    assert.ok(Math.abs(error) < 0.25, `noted ${details.throughline.after} for ${afterCuts[i]}`);
  }
});
