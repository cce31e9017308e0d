// What a compaction keeps, and that the work goes on.
import assert from "node:assert/strict";
import {
  assertAppendOnly,
  assertFinished,
  call,
  EAGER,
  emit,
  fail,
  handleIn,
  IMAGE,
  observations,
  onEachHost,
  onHost,
  output,
  parallel,
  reasons,
  toolResults,
  tuned,
  work,
} from "./support/index.ts";

onEachHost(
  "row 07: with no settings, a print run of 300 calls compacts as it goes and finishes",
  async (sandbox) => {
    const box = await sandbox({ api: "anthropic-messages" });
    box.model.script(work(300, 700), "All done.");
    const { code, stdout } = await box.print("Port the lexer, and leave the grammar alone");
    assert.deepEqual([code, stdout.trim()], [0, "All done."]);
    assertFinished(box.model);
    assert.deepEqual([...new Set(reasons(box.session()))], ["thrift"]);
    assert.deepEqual(box.model.from("summary"), []);
    assert.match(box.model.latest.text, /Port the lexer, and leave the grammar alone/);
    assertAppendOnly(box.model.from("agent"), { compactions: box.session().compactions.length });
  },
);

onEachHost("row 09: a turn larger than the window becomes excerpts with handles", async (sandbox) => {
  const box = await sandbox({ ...tuned({ workers: false }), window: 64_000 });
  const recallFirst = (request) =>
    call("recall", { id: toolResults(request).map(handleIn).find(Boolean), query: "line 150" });
  box.model.script(emit("ok"), parallel(...work(14, 6000, "huge")), recallFirst, "Done.");
  assert.equal((await box.print("Read them all")).code, 0);
  assertFinished(box.model);
  assert.match(box.model.latest.lastText, /huge\d+ line 150: the value/);
});

for (const [host, window] of [
  ["pi", 16_000],
  ["pi", 32_000],
  ["omp", 32_000],
]) {
  onHost(host, `row 10: a long run with workers fits a window of ${window}`, async (sandbox) => {
    const box = await sandbox({ window });
    box.model.script(work(50, 1200), "All done.");
    assert.equal((await box.print("Rename the module")).code, 0);
    assertFinished(box.model);
    const { compactions } = box.session();
    assert.ok(compactions.length > 1 && compactions.length < 17, `${compactions.length} compactions`);
    assert.deepEqual(box.model.from("summary"), []);
    assert.match(box.model.latest.text, /Rename the module[^]*step50 line 30/);
  });
}

onEachHost("row 11: what a failing observer has not covered is in the digest", async (sandbox) => {
  const box = await sandbox(tuned({ ...EAGER, forkObserver: false }));
  const rpc = await box.rpc();
  box.model.script(work(3, 1000));
  await rpc.prompt("Start");
  const [covered] = observations(await rpc.rested());
  box.model.always("observer", fail(503));
  box.model.script(
    call("bash", { command: "echo migrating-ledger" }),
    "The cause is a stale lock.",
    work(5, 1000, "later"),
  );
  await rpc.prompt("Find the cause");
  await rpc.prompt("Mend it");
  await rpc.command("/autocompact now");
  const [{ summary }] = (await rpc.session()).compactions;
  for (const text of [covered.id, "echo migrating-ledger", "The cause is a stale lock.", "Find the cause"]) {
    assert.ok(summary.includes(text), `${text} is not in:\n${summary}`);
  }
});

onEachHost("row 12: early rules outlast many compactions, word for word", async (sandbox) => {
  const box = await sandbox(tuned({ ...EAGER, compactAfterTokens: 5000 }));
  const rules = [
    "Do not implement yet",
    "No, never touch prod",
    "ok but not before Friday",
    "금요일 전에는 배포하지 마세요",
  ];
  box.model.script(
    rules.map(() => "Understood."),
    work(60, 1000),
  );
  await box.print([...rules, "Survey the code"]);
  assertFinished(box.model);
  assert.ok(box.session().compactions.length >= 10);
  for (const rule of rules) assert.ok(box.model.latest.text.includes(rule), rule);
});

onEachHost(
  "the host's summariser gets the anchors when it runs, and its summary is carried on",
  async (sandbox) => {
    const box = await sandbox(tuned({ workers: false }));
    box.model.always("summary", "The lexer is half ported.");
    const rpc = await box.rpc();
    await rpc.command("/om:pin Release on Tuesdays only");
    box.model.script(work(4, 1000), "One.", work(4, 1000, "later"), "Two.", work(6, 1000, "last"));
    await rpc.prompt("First");
    await rpc.prompt("Second");
    await rpc.compact("Keep the numbers");
    const asked = box.model
      .from("summary")
      .map(({ text }) => text)
      .join();
    assert.match(asked, /Release on Tuesdays only/);
    assert.match(asked, /Keep the numbers/);

    await rpc.prompt("Third");
    await rpc.command("/autocompact now");
    const session = await rpc.session();
    assert.deepEqual(reasons(session), [undefined, "manual"]);
    assert.match(session.compactions[1].summary, /The lexer is half ported/);
  },
);

onEachHost("with no memory yet the host summarises, and anchors: false adds nothing", async (sandbox) => {
  const box = await sandbox({
    ...tuned({ observeAfterTokens: 900_000 }),
    agentFiles: { "compact.json": { anchors: false } },
  });
  const rpc = await box.rpc();
  await rpc.command("/om:pin Release on Tuesdays only");
  box.model.script(work(4, 1000), "One.", work(4, 1000, "later"));
  await rpc.prompt("First");
  await rpc.prompt("Second");
  await rpc.compact();
  assert.deepEqual(reasons(await rpc.session()), [undefined]);
  assert.ok(box.model.requests.every(({ text }) => !text.includes("Tuesdays")));
});

onEachHost("row 30: CJK text and screenshots are counted as the provider counts them", async (sandbox) => {
  const box = await sandbox({
    ...tuned({ workers: false, thrift: false }, { enabled: false }),
    window: 64_000,
  });
  const rpc = await box.rpc();
  // Padding after a PNG's end is ignored by decoders, and would be 50,000 tokens as text.
  const large = {
    ...IMAGE,
    data: Buffer.concat([Buffer.from(IMAGE.data, "base64"), Buffer.alloc(150_000, "pad")]).toString("base64"),
  };
  box.model.script(emit([large]), emit([large]));
  await rpc.prompt("Look");
  assert.deepEqual(reasons(await rpc.session()), []);

  const chinese = (n) =>
    Array.from(
      { length: 100 },
      (_, line) => `第${n}章第${line}行：缓存失效之后，解析器会重新读取整个配置文件并且报告错误。`,
    ).join("\n");
  box.model.script(
    Array.from({ length: 40 }, () => emit([IMAGE])),
    Array.from({ length: 24 }, (_, n) => emit(chinese(n))),
  );
  await rpc.prompt("继续");
  assertFinished(box.model);
  assert.ok(reasons(await rpc.session()).length >= 2);
});

onEachHost("row 31: a lone surrogate is shaped, observed, summarised and recalled", async (sandbox) => {
  const box = await sandbox(tuned(EAGER));
  const rpc = await box.rpc();
  const broken = `cut \ud83d here\n${"😀 ".repeat(30)}\n${output("long", 9000)}`;
  box.model.script(emit(broken), ({ lastText }) => call("recall", { id: handleIn(lastText) }), work(3, 1000));
  await rpc.prompt("Half an emoji: \ud83d, then text");
  assert.match(box.model.from("agent")[2].lastText, /cut .? here/);
  assert.ok(observations(await rpc.rested()).length > 0);
  await rpc.command("/autocompact now");
  assert.match((await rpc.session()).compactions[0].summary, /Half an emoji: .?, then text/);
  assert.match(await rpc.command("/pcn doctor"), /No problems found/);
  assertFinished(box.model);
});

onEachHost("row 41: a loaded skill and an agreed plan outlive the cut", async (sandbox) => {
  const skill =
    "---\nname: release\ndescription: How to release\n---\nSign every tag with the hardware key.\n";
  const box = await sandbox({
    ...tuned({ workers: false, compactAfterTokens: 6000 }),
    agentFiles: { "skills/release/SKILL.md": skill },
  });
  const rpc = await box.rpc();
  const plan = "1. Freeze the branch\n2. Bump the version\n3. Publish the crates";
  box.model.script(plan, work(20, 1000));
  await rpc.prompt("/skill:release plan version two");
  await rpc.prompt("Agreed");
  const { summary } = (await rpc.session()).compactions.at(-1);
  assert.ok(summary.includes(plan));
  const section = (text) => summary.split(/^## /m).find((part) => part.includes(text));
  assert.notEqual(section("Sign every tag with the hardware key."), undefined);
  assert.notEqual(section("Sign every tag with the hardware key."), section("Agreed"));
  assert.match(summary, /plan version two/);
});

onEachHost("row 43: an in-memory session compacts by digest and runs no workers", async (sandbox) => {
  const box = await sandbox({ ...tuned({ ...EAGER, compactAfterTokens: 6000 }), flags: ["--no-session"] });
  box.model.script(work(20, 1000), "All done.");
  assert.equal((await box.print("Survey the code")).stdout.trim(), "All done.");
  assert.match(box.model.latest.text, /Survey the code/);
  assert.doesNotMatch(box.model.latest.text, /step1 line 30/);
  assert.deepEqual(box.model.from("agent"), box.model.requests);
});
