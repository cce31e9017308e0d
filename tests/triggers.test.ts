// When Throughline compacts.
import assert from "node:assert/strict";
import {
  assertAppendOnly,
  assertFinished,
  emit,
  IMAGE,
  onEachHost,
  onHost,
  output,
  reasons,
  TOO_LONG,
  tuned,
  work,
} from "./support/index.ts";

const quiet = (memory = {}, compaction = {}) => tuned({ workers: false, ...memory }, compaction);
const compactFile = (content) => ({ agentFiles: { "compact.json": content } });
const HOST_OFF = { enabled: false };

// The reason that each compaction must give, the most that a request may then hold, and the options.
const TRIGGERS = {
  "a share of the window in source tokens": [
    "sourceTokens",
    62_000,
    quiet({ compactAfterTokensMode: "ratio", compactAfterTokensRatio: 0.25 }),
  ],
  "the token threshold": ["threshold", 50_000, { ...quiet(), ...compactFile({ thresholdTokens: 50_000 }) }],
  "the ceiling": ["ceiling", 50_000, { ...quiet(), env: { PIFY_COMPACT_MAX_TOKENS: "50000" } }],
  "the person's percentage": ["percentage", 50_000, { ...quiet(), ...compactFile({ thresholdPercent: 25 }) }],
  "the default percentage, with the host's compaction off": [
    "percentage",
    56_000,
    { ...quiet({ thrift: false }, { ...HOST_OFF, reserveTokens: 2000 }), window: 70_000 },
  ],
  "the reserve": [
    "reserve",
    50_000,
    { ...quiet({ thrift: false }, { ...HOST_OFF, reserveTokens: 50_000 }), window: 100_000 },
  ],
  "a full window": [
    "window",
    64_000,
    { ...quiet({}, HOST_OFF), ...compactFile({ reserveAware: false, maxTokens: 900_000 }), window: 64_000 },
  ],
};

for (const [name, [reason, most, options]] of Object.entries(TRIGGERS)) {
  onEachHost(`it compacts in the middle of a run at ${name}`, async (sandbox) => {
    const box = await sandbox(options);
    box.model.script(work(23, 3000));
    assert.equal((await box.print("Go")).code, 0);
    assertFinished(box.model);
    assert.deepEqual([...new Set(reasons(box.session()))], [reason]);
    const largest = Math.max(...box.model.requests.map(({ tokens }) => tokens));
    assert.ok(largest > most * 0.65 && largest < most * 1.02, `the largest request had ${largest} tokens`);
  });
}

onEachHost("the growth gate holds the percentage back", async (sandbox) => {
  const box = await sandbox({
    ...quiet(),
    ...compactFile({ thresholdPercent: 20, minGrowthTokens: 90_000 }),
  });
  box.model.script(work(28, 3000));
  await box.print("Go");
  assertFinished(box.model);
  assert.deepEqual(reasons(box.session()), ["percentage"]);
  assert.ok(box.model.latest.tokens > 45_000);
});

onEachHost("preflight counts a prompt's images, and always lets it through", async (sandbox) => {
  const box = await sandbox({ ...quiet(), ...compactFile({ thresholdTokens: 60_000 }) });
  const rpc = await box.rpc();
  await rpc.prompt("Hello");
  box.model.script(work(Math.round((50_000 - box.model.latest.tokens) / 2050), 2000));
  await rpc.prompt("Go");
  await rpc.prompt("A short question");
  assert.deepEqual(reasons(await rpc.session()), []);

  await rpc.prompt("What do these show?", Array(10).fill(IMAGE));
  assert.deepEqual(reasons(await rpc.session()), ["preflight"]);
  assert.match(box.model.latest.lastText, /What do these show\?/);
  assert.ok(box.model.latest.tokens < 60_000);
  assertFinished(box.model);
});

onEachHost("/autocompact shows the next trigger, and switches it off and on", async (sandbox) => {
  const box = await sandbox(quiet({ compactAfterTokens: 6000 }));
  let rpc = await box.rpc();
  assert.match(
    await rpc.command("/autocompact"),
    /active[^]*source tokens, in 6k[^]*your threshold[^]*dormant/,
  );
  assert.match(await rpc.command("/autocompact now"), /nothing to compact/);
  assert.match(await rpc.command("/autocompact maybe"), /^Usage/);
  await rpc.command("/autocompact off");
  box.model.script(work(9, 1000));
  await rpc.prompt("Go");
  await rpc.finish();

  rpc = await box.rpc({ resume: box.session().file });
  await rpc.prompt("Go on");
  assert.deepEqual(reasons(await rpc.session()), []);
  assert.match(rpc.status("pcn"), /autocompact off/);
  await rpc.command("/autocompact on");
  await rpc.prompt("And on");
  assert.deepEqual(reasons(await rpc.session()), ["sourceTokens"]);
  assert.ok(rpc.notifications().some((text) => /compacted.*source tokens/.test(text)));
  assert.match(box.model.latest.lastText, /And on/);
  assertAppendOnly(box.model.from("agent"), { compactions: 1 });
});

// On Pi no other extension has a say in a compaction that Throughline makes.
onHost("omp", "a compaction that fails does not stand in the way of the next", async (sandbox) => {
  const box = await sandbox(quiet({ compactAfterTokens: 90_000 }));
  const once = `let n = 0; export default (pi) => pi.on("session_before_compact", () => (n++ ? undefined : { cancel: true }));`;
  const rpc = await box.rpc({ extensions: [box.extension("objector", once)] });
  box.model.script(work(8, 1000));
  await rpc.prompt("Go");
  await rpc.command("/autocompact now");
  assert.deepEqual(reasons(await rpc.session()), []);
  await rpc.command("/autocompact now");
  assert.deepEqual(reasons(await rpc.session()), ["manual"]);
});

for (const enabled of [true, false]) {
  onEachHost(
    `a run goes on after an overflow, but does not loop on one (host's compaction: ${enabled})`,
    async (sandbox) => {
      const box = await sandbox(quiet({}, { enabled }));
      const rpc = await box.rpc();
      box.model.script(work(8, 2000), TOO_LONG, emit("still here"), "Finished.");
      await rpc.prompt("Go");
      assertFinished(box.model);
      const session = await rpc.session();
      assert.deepEqual(reasons(session), ["overflow"]);
      assert.equal(session.messages("user").length, 1);
      assert.ok(session.custom("om.continue").every(({ display }) => !display));

      box.model.script(work(8, 2000, "later"), Array(5).fill(TOO_LONG));
      await rpc.prompt("Go on");
      // The first refusal, the host's own retry if it makes one, and ours.
      assert.ok(box.model.unplayed >= (enabled ? 2 : 3));
    },
  );
}

onEachHost(
  "row 08: the provider's count decides, and a futile compaction is not repeated",
  async (sandbox) => {
    const box = await sandbox({ ...quiet(), ...compactFile({ thresholdTokens: 150_000 }), window: 400_000 });
    const rpc = await box.rpc();
    const reporting = (input, reply) => ({ ...reply, usage: { input, cacheRead: 0, cacheWrite: 0 } });
    box.model.script(work(28, 3000), reporting(174_000, emit("ok")), "Done.");
    await rpc.prompt("Go");
    assert.deepEqual(reasons(await rpc.session()), ["threshold"]);

    box.model.script(
      [1, 2, 3, 4, 5, 6].map((n) => reporting(190_000 + n * 300, emit(output(`more${n}`, 300)))),
    );
    await rpc.prompt("Go on");
    assert.deepEqual(reasons(await rpc.session()), ["threshold"]);
    assert.equal(rpc.notifications().filter((text) => text.includes("would free only")).length, 1);
  },
);
