// Observational memory from end to end, and the person's say in it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import {
  activeIds,
  assertAppendOnly,
  assertFinished,
  assertValidLedger,
  call,
  dropped,
  EAGER,
  emit,
  hang,
  observationIds,
  observations,
  onEachHost,
  reasons,
  reflections,
  sourceIds,
  tuned,
  until,
  work,
} from "./support/index.ts";

onEachHost(
  "workers observe, reflect and drop; a compaction shows the memory, and recall its sources",
  async (sandbox) => {
    const box = await sandbox(tuned({ ...EAGER, debugLog: true }));
    const rpc = await box.rpc();
    for (const task of ["alpha", "beta", "gamma"]) {
      box.model.script(work(5, 1000, task), "Done.");
      await rpc.prompt(`Work on ${task}`);
      await rpc.rested();
    }
    const session = await rpc.session();
    assert.ok(reflections(session).length > 0 && dropped(session).length > 0);
    for (const worker of ["observer", "reflector", "dropper"]) {
      assert.ok(
        rpc.notifications().some((text) => text.includes(`The ${worker}`)),
        worker,
      );
    }
    assert.deepEqual(observationIds(await rpc.command("/om:view")), []);
    assert.deepEqual(observationIds(await rpc.command("/om:view full")), activeIds(session));
    const status = await rpc.command("/om:status");
    assert.ok(
      status.includes(`${observations(session).length} recorded, ${dropped(session).length} dropped`),
    );
    assert.ok(
      status.includes(`${box.model.from("fork", "observer", "reflector", "dropper").length} requests`),
      status,
    );

    await rpc.compact();
    const firstResult = session.messages("toolResult")[0].id;
    const first = observations(session).find(({ sourceEntryIds }) => sourceEntryIds.includes(firstResult));
    box.model.script(call("recall", { id: first.id }), call("recall", { id: reflections(session)[0].id }));
    await rpc.prompt("What did you find first?");
    const [compacted, byObservation, byReflection] = box.model.from("agent").slice(-3);
    const visible = observationIds(await rpc.command("/om:view"));
    assert.ok(visible.length > 0);
    const shown = observations(session).filter(({ id }) => compacted.text.includes(`[${id}]`));
    assert.deepEqual(
      shown.map(({ id }) => id),
      visible,
    );
    assert.doesNotMatch(compacted.text, /alpha1 line 30/);
    assert.match(byObservation.lastText, /dropped[^]*alpha1 line 30/);
    assert.ok(byReflection.lastText.includes(reflections(session)[0].supportingObservationIds[0]));

    assert.deepEqual(box.model.from("summary"), []);
    assertFinished(box.model);
    assertAppendOnly(box.model.from("agent"), { compactions: 1 });
    assertValidLedger(await rpc.rested());
    assert.match(await rpc.command("/pcn doctor"), /No problems found/);

    const { sessionId } = await rpc.state();
    const log = readFileSync(join(box.agentDir, `observational-memory/debug/${sessionId}.ndjson`), "utf8");
    const rows = log
      .trim()
      .split("\n")
      .map((row) => JSON.parse(row));
    assert.ok(rows.every((row) => row.sessionId === sessionId && row.cwd === box.project));
    assert.equal(rows.find(({ event }) => event === "dropper.result").data.reason, "selected_nonempty");
    assert.doesNotMatch(log, /alpha|Note on|Fact \d|Notes/);
  },
);

onEachHost("a print run observes and compacts, exits with a worker hanging, and resumes", async (sandbox) => {
  const box = await sandbox(
    tuned({
      observeAfterTokens: 2000,
      reflectAfterTokens: 900_000,
      compactAfterTokens: 9000,
      forkObserver: false,
    }),
  );
  const recorded = () => until(() => observations(box.session()).length);
  const hanging = () => until(() => box.model.from("observer").length > 1);
  box.model.next("observer", {});
  box.model.always("observer", hang);
  box.model.script(work(3, 1000), () => recorded().then(() => emit("ok")), work(8, 1000, "later"));
  box.model.script(() => hanging().then(() => "All done."));
  // The worker would wait for minutes, far longer than the harness does.
  const { code, stdout } = await box.print("Fix the parser");
  assert.deepEqual([code, stdout.trim()], [0, "All done."]);
  const session = box.session();
  assert.deepEqual(reasons(session), ["sourceTokens"]);

  box.model.script(call("recall", { id: observations(session)[0].id }), "Found it.");
  assert.equal((await box.print("Look back", { resume: session.file })).code, 0);
  assert.ok(box.model.latest.text.includes(`[${observations(session)[0].id}]`));
  assert.match(box.model.latest.lastText, /step1 line 30/);
  assertFinished(box.model);
  assertAppendOnly(box.model.from("agent"), { compactions: 1 });

  const view = await box.print("/om:view full", { resume: session.file });
  assert.deepEqual(observationIds(view.stdout + view.stderr), activeIds(box.session()));
});

onEachHost("memory follows the branch through /tree, a fork and a switch", async (sandbox) => {
  const box = await sandbox(tuned({ observeAfterTokens: 2000, reflectAfterTokens: 900_000 }));
  const rpc = await box.rpc();
  const shown = async () => observationIds(await rpc.command("/om:view full"));
  box.model.script(work(3, 1000), "One.", work(3, 1000, "later"), "Two.");
  await rpc.prompt("First");
  const early = await rpc.rested();
  await rpc.prompt("Second");
  const late = await rpc.rested();
  assert.ok(activeIds(early).length > 0 && activeIds(late).length > activeIds(early).length);

  await rpc.navigate(early.branch.at(-1).id);
  assert.deepEqual(await shown(), activeIds(early));
  assert.doesNotMatch(await rpc.command(`/om:recall ${activeIds(late).at(-1)}`), /Note on|Fact \d/);
  await rpc.navigate(late.branch.at(-1).id);
  assert.deepEqual(await shown(), activeIds(late));

  await rpc.fork(late.messages("user")[1].id);
  assert.deepEqual(await shown(), activeIds(early));
  box.model.script(work(3, 1000, "forked"), "Three.");
  await rpc.prompt("Another way");
  const fork = await rpc.rested();
  assert.ok(fork.file !== late.file && activeIds(fork).length > activeIds(early).length);
  assertValidLedger(fork);

  await rpc.switchSession(late.file);
  assert.deepEqual(await shown(), activeIds(late));
  await rpc.newSession();
  assert.deepEqual(await shown(), []);
  assert.match(await rpc.command("/pcn doctor"), /No problems found/);
});

onEachHost(
  "row 40: a pin stays, what is forgotten leaves later summaries, and /om:recall searches",
  async (sandbox) => {
    const box = await sandbox(tuned({ observeAfterTokens: 2000, reflectAfterTokens: 900_000 }));
    const rpc = await box.rpc();
    box.model.next("fork", ({ lastText }) => {
      const wrong = {
        content: "The database is Oracle",
        relevance: "high",
        sourceEntryIds: [sourceIds(lastText)[2]],
      };
      return JSON.stringify({ observations: [wrong] });
    });
    const compacted = async (prompt) => {
      box.model.script(work(4, 1000, prompt), "Done.");
      await rpc.prompt(prompt);
      await rpc.rested();
      await rpc.command("/autocompact now");
      return (await rpc.session()).compactions.at(-1).summary;
    };
    await rpc.prompt("Always indent with tabs");
    await rpc.command('/om:pin 部署 needs "two" approvals');
    await rpc.command("/om:pin The office closes at six");
    const said = ["Always indent with tabs", "The database is Oracle", "The office closes at six"];
    const before = await compacted("alpha");
    for (const text of said) assert.ok(before.includes(text), text);
    assert.match(await rpc.command("/om:recall alpha2 line 30"), /alpha2 line 30: the value/);

    const session = await rpc.session();
    const [, pin] = /\[(\w+)\] The office/.exec(await rpc.command("/om:view"));
    for (const id of [session.messages("user")[0].id, observations(session)[0].id, pin]) {
      assert.match(await rpc.command(`/om:forget ${id}`), /^Forgotten/);
    }
    assert.match(await rpc.command(`/om:forget ${pin}`), /already/);
    assert.match(await rpc.command("/om:forget 123"), /Not forgotten.*123/);
    for (const misuse of ["/om:forget", "/om:pin", "/om:recall", "/om:view all"]) {
      assert.match(await rpc.command(misuse), /^Usage/);
    }

    const after = await compacted("beta");
    for (const text of said) assert.ok(!after.includes(text), text);
    assert.ok(after.includes('部署 needs "two" approvals'));
  },
);
