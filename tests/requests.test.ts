// What the provider is sent: append only, well formed, and free of degenerate runs.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import {
  assertAppendOnly,
  assertFinished,
  EAGER,
  emit,
  messageBlocks,
  onEachHost,
  output,
  parallel,
  tuned,
  until,
  work,
} from "./support/index.ts";

for (const api of ["openai-completions", "anthropic-messages"]) {
  onEachHost(
    `row 01: each request extends the last, across prompts and a restart, on ${api}`,
    async (sandbox) => {
      const box = await sandbox({ ...tuned({ ...EAGER, compactAfterTokens: 900_000 }), api });
      const same = () => emit(output("same", 400), { input: { label: "same" } });
      const eventful = (label) => [
        emit(output(`${label}error`, 600), { isError: true }),
        { ...emit(output(`${label}long`, 9000)), thinking: `About ${label}.` },
        same(),
        emit("between"),
        same(),
        ...work(3, 500, label),
        same(),
        "Done.",
      ];
      box.model.script(eventful("a"), eventful("b"), eventful("c"));
      await box.print(["First", "Second"]);
      await box.print("Third", { resume: box.session().file });
      assertFinished(box.model);
      assertAppendOnly(box.model.from("agent"));
      assert.doesNotMatch(box.model.latest.text, /along line 200:/);
    },
  );
}

onEachHost(
  "row 02: a run that a hidden message starts has the same system prompt and tools",
  async (sandbox) => {
    const box = await sandbox({
      agentFiles: { "pcn/config.yaml": "systemHint: {text: Mind the gap, frequency: once_per_session}" },
    });
    const waker = `export default (pi) => pi.registerCommand("wake", { handler: async () =>
    pi.sendMessage({ customType: "wake", content: "The build finished.", display: false }, { triggerTurn: true }) });`;
    const extensions = [box.extension("waker", waker)];
    const wake = async (rpc) => {
      const meddle = async () => {
        const start = rpc.events.length;
        await rpc.send({ type: "prompt", message: "/autocompact now" });
        assert.match(await until(() => rpc.notifications(start)[0]), /agent is working/);
        return emit("ok");
      };
      box.model.script(meddle, "Awake.");
      await rpc.send({ type: "prompt", message: "/wake" });
      await until(async () => !box.model.unplayed && !(await rpc.busy()));
    };
    const rpc = await box.rpc({ extensions });
    await wake(rpc);
    await rpc.prompt("First");
    await wake(rpc);
    await rpc.prompt("Second");
    await rpc.finish();
    await wake(await box.rpc({ extensions, resume: box.session().file }));
    assertAppendOnly(box.model.from("agent"));
    assert.ok(box.model.from("agent").every(({ text }) => text.split("Mind the gap").length === 2));
  },
);

onEachHost(
  "row 03: the guard never edits signed thinking, and what it drops stays dropped",
  async (sandbox) => {
    const box = await sandbox({ api: "anthropic-messages" });
    const rpc = await box.rpc();
    const thinking = (label) => `${label} ${"【".repeat(250)}`;
    box.model.script(
      { ...emit("ok"), thinking: thinking("With a call") },
      { thinking: thinking("Alone"), text: "The answer." },
    );
    for (const prompt of ["First", "Second", "Third"]) await rpc.prompt(prompt);
    // The model refuses a block that does not match its signature.
    assertFinished(box.model);
    assertAppendOnly(box.model.from("agent"));
    const signed = messageBlocks(box.model.latest).filter(({ signature }) => signature);
    assert.deepEqual(
      signed.map((block) => block.thinking),
      [thinking("With a call")],
    );
    assert.match(box.model.latest.text, /The answer\./);
  },
);

onEachHost("row 04: no cut parts parallel calls from their results", async (sandbox) => {
  const box = await sandbox({
    ...tuned({ workers: false, compactAfterTokens: 5000 }),
    api: "anthropic-messages",
  });
  const turns = Array.from({ length: 16 }, (_, n) =>
    parallel(...work(2 + (n % 4), 300 + n * 40, `turn${n}x`)),
  );
  box.model.script(turns.map((turn, n) => ({ ...turn, thinking: `Turn ${n}.` })));
  await box.print("Go");
  assertFinished(box.model);
  const { compactions, branch } = box.session();
  assert.ok(compactions.length >= 4);
  for (const { firstKeptEntryId } of compactions) {
    assert.equal(branch.find(({ id }) => id === firstKeptEntryId).message.role, "assistant");
  }
});

onEachHost(
  "row 06: runs and short cycles collapse, even with compaction off; a table rule does not",
  async (sandbox) => {
    const box = await sandbox({ agentFiles: { "compact.json": { enabled: false } } });
    const rpc = await box.rpc();
    const table = `| a |\n|${"-".repeat(300)}|\n| b |`;
    box.model.script(
      { ...emit("ok"), text: table },
      { ...emit("ok"), thinking: `Hmm ${"【".repeat(4000)}` },
      `So ${"?!".repeat(15_000)}`,
    );
    for (const prompt of ["First", "Second", "Third"]) await rpc.prompt(prompt);
    assert.doesNotMatch(JSON.stringify(box.model.latest.raw), /【{50}|(\?!){50}/);
    assert.ok(box.model.latest.text.includes(table));
    assertAppendOnly(box.model.from("agent"));
    const session = await rpc.session();
    assert.equal(session.custom("om.recovery").length, 2);
    assert.ok(
      box.model.latest.text.includes(
        session.custom("om.recovery")[0].content[0].text ?? session.custom("om.recovery")[0].content,
      ),
    );
    assert.ok(readFileSync(session.file, "utf8").includes("【".repeat(4000)));
  },
);
