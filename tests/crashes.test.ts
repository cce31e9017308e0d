// A panic of ours never reaches the host, and a killed host loses nothing that was finished.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import {
  activeIds,
  assertFinished,
  assertValidLedger,
  call,
  EAGER,
  emit,
  observationIds,
  observations,
  onEachHost,
  onHost,
  output,
  readSession,
  TOO_LONG,
  tuned,
  until,
  work,
} from "./support/index.ts";

const BUSY = tuned({ ...EAGER, compactAfterTokens: 8000 });
const COMMON = [
  "start",
  "environment",
  "prompt",
  "working",
  "requestKept",
  "message",
  "runEnd",
  "jobEnded",
  "sync",
  "recall",
  "job",
];
const EVENTS = {
  pi: [...COMMON, "turnEnd", "overflow"],
  omp: [...COMMON, "beforeCompact", "compacted", "compactionEnded"],
};

for (const [host, events] of Object.entries(EVENTS)) {
  for (const event of events) {
    onHost(host, `a panic in ${event} leaves the agent working, and the doctor names it`, async (sandbox) => {
      const box = await sandbox(tuned(EAGER, { enabled: event !== "overflow" }));
      const rpc = await box.rpc({ env: { THROUGHLINE_PANIC_IN: event } });
      box.model.script(emit(output("long", 9000)), work(3, 1000), call("recall", { query: "long" }), "Done.");
      await rpc.prompt("Go");
      await rpc.rested();
      await rpc.command("/autocompact now");
      if (event === "overflow") box.model.script(TOO_LONG);
      box.model.script(event === "overflow" ? [] : emit("ok"));
      await rpc.prompt("Go on");
      box.model.script("Still working.");
      await rpc.prompt("And on");
      assertFinished(box.model);
      assert.match(await rpc.command("/pcn doctor"), new RegExp(`panic in ${event}\\w*: forced`));
      assert.equal(rpc.notifications().filter((text) => text.includes("internal error")).length, 1);
      assert.deepEqual(rpc.extensionErrors, []);
      const { code, stderr } = await rpc.finish();
      assert.equal(code, 0);
      assert.doesNotMatch(stderr, /panicked/);
    });
  }
}

onEachHost("a panic where no doctor can tell of it leaves the agent working too", async (sandbox) => {
  const box = await sandbox();
  const told = { describe: /Throughline is off/, command: /internal error/, shutdown: /No problems/ };
  for (const [event, answer] of Object.entries(told)) {
    const rpc = await box.rpc({ env: { THROUGHLINE_PANIC_IN: event } });
    assert.match(await rpc.command("/pcn doctor"), answer);
    box.model.script(emit("ok"), "Done.");
    await rpc.prompt("Go");
    assertFinished(box.model);
    assert.equal((await rpc.finish()).code, 0);
  }
});

for (const [event, keys, sign, rest] of [
  ["render", "\x1bn", "internal error", "/pcn doctor"],
  ["complete", "/pcn d", "/pcn d", "octor"],
]) {
  onEachHost(`a panic in ${event} leaves the terminal working`, async (sandbox) => {
    const terminal = await (await sandbox({ env: { THROUGHLINE_PANIC_IN: event } })).terminal();
    await terminal.waitFor("kept out");
    terminal.type(keys);
    await terminal.waitFor(sign);
    await terminal.submit(rest);
    await terminal.waitFor(`panic in ${event}`);
  });
}

const KILLS = Number(process.env.THROUGHLINE_TEST_KILLS ?? 3);

onEachHost(
  `killed ${KILLS} times at random points, the session reopens with every finished record`,
  async (sandbox, _host, t) => {
    const box = await sandbox(BUSY);
    let seed = 1;
    const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
    box.model.script(work(3, 1000), "Begun.");
    await box.print("Never touch prod");
    const { file } = box.session();
    let rpc = await box.rpc({ resume: file });

    for (let kill = 0; kill < KILLS; kill++) {
      const [known, target] = [
        observations(readSession(file)).length,
        box.model.requests.length + 2 + below(20),
      ];
      box.model.always("agent", () =>
        emit(output(`run${box.model.requests.length}x`, below(6) ? 1000 : 9000)),
      );
      await rpc.send({ type: "prompt", message: "Go on" });
      const lastWords = () =>
        JSON.stringify([readSession(file).branch.slice(-2), rpc.events.slice(-3), rpc.code, rpc.stderr]);
      await until(
        () => box.model.requests.length >= target,
        () => `run ${kill} to go on, after ${lastWords()}`,
      );
      await sleep(below(40));
      await rpc.kill();

      const stored = readSession(file);
      const announced = [
        ...rpc
          .notifications()
          .join()
          .matchAll(/observer recorded (\d+)/g),
      ].reduce((sum, [, n]) => sum + Number(n), 0);
      assert.ok(observations(stored).length >= known + announced);
      assertValidLedger(stored);
      rpc = await box.rpc({ resume: file });
      assert.deepEqual(observationIds(await rpc.command("/om:view full")), activeIds(stored));
      assert.match(await rpc.command("/pcn doctor"), /No problems found/);
    }
    box.model.always("agent", "Done.");
    await rpc.prompt("Finish");
    assert.match(box.model.latest.text, /Never touch prod/);
    assertFinished(box.model);
    const session = await rpc.session();
    t.diagnostic(`${session.branch.length} entries, ${session.compactions.length} compactions`);
  },
);
