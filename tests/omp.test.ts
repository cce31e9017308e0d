// What only oh-my-pi needs: its routes to a compaction, its stored results, its subagents.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import {
  assertAppendOnly,
  assertFinished,
  call,
  emit,
  fail,
  handleIn,
  hang,
  onHost,
  output,
  parallel,
  readSession,
  reasons,
  toolResults,
  until,
  work,
  writeFiles,
} from "./support/index.ts";

const NO_WORKERS = { "observational-memory": { workers: false } };

for (const api of ["openai-completions", "anthropic-messages"] as const) {
  onHost("omp", `row 7: a print run of 300 calls compacts as it goes, on ${api}`, async (sandbox) => {
    const box = await sandbox({ api, settings: NO_WORKERS });
    box.model.script(work(300, 800), "All done.");
    const { code, stdout, stderr } = await box.print("Check every step");
    assert.equal(code, 0, stderr);
    assert.match(stdout, /All done/);
    assertFinished(box.model);
    const { compactions } = box.session();
    assert.ok(compactions.length >= 3, `${compactions.length} compactions`);
    assert.ok(compactions.every(({ details }) => details?.throughline));
    assert.equal(box.model.requests.length, 301);
    assertAppendOnly(box.model.from("agent"), { compactions: compactions.length });
  });
}

onHost(
  "omp",
  "it compacts in a run and before a prompt, though omp's own compaction is off",
  async (sandbox) => {
    const compaction = { enabled: false, midTurnEnabled: false, methodOrder: ["shake"] };
    const box = await sandbox({ window: 64_000, settings: { ...NO_WORKERS, compaction } });
    const saved = readFileSync(join(box.agentDir, "config.yml"), "utf8");
    const rpc = await box.rpc();
    box.model.script(work(20, 3000), "Done.");
    await rpc.prompt("Check every step");
    const inRun = (await rpc.session()).compactions.length;
    assert.ok(inRun > 0);
    await rpc.prompt(output("paste", 50_000 - box.model.latest.tokens + 6000));
    assert.deepEqual(reasons(await rpc.session()).slice(inRun), ["preflight"]);
    assertFinished(box.model);
    assert.deepEqual(box.model.from("summary"), []);
    assert.equal((await rpc.send({ type: "get_state" })).autoCompactionEnabled, false);
    assert.equal(readFileSync(join(box.agentDir, "config.yml"), "utf8"), saved);
  },
);

onHost("omp", "row 38: omp's default threshold does not compact after a final reply", async (sandbox) => {
  const box = await sandbox();
  box.model.script(work(8, 3000), { text: "Done.", usage: { output: 140_000 } });
  const rpc = await box.rpc();
  await rpc.prompt("Check every step");
  assert.deepEqual((await rpc.session()).compactions, []);
  assert.deepEqual(box.model.from("summary"), []);
});

onHost("omp", "only a keepRecentTokens that the person set widens the cut", async (sandbox) => {
  const kept = async (compaction: object) => {
    const box = await sandbox({ settings: { ...NO_WORKERS, compaction } });
    box.model.script(work(12, 2000), "Done.");
    await box.print(["Check every step", "/autocompact now", "Go on"]);
    assert.deepEqual(reasons(box.session()), ["manual"]);
    return toolResults(box.model.latest).length;
  };
  assert.ok((await kept({})) + 3 < (await kept({ keepRecentTokens: 20_000 })));
});

for (const enabled of [true, false]) {
  onHost("omp", `an overflow is recovered from once, with compaction.enabled ${enabled}`, async (sandbox) => {
    const box = await sandbox({ settings: { compaction: { enabled } } });
    const overflow = fail(400, "prompt is too long: 210000 tokens > 200000 maximum");
    const rpc = await box.rpc();
    box.model.script(work(8, 3000), overflow, "Recovered.");
    await rpc.prompt("Check every step");
    await until(() => !box.model.unplayed);
    await until(async () => !(await rpc.busy()));
    box.model.script(work(8, 3000, "more"), overflow, overflow, "Never asked for.");
    await rpc.prompt("Check the rest");
    await until(async () => box.model.unplayed === 1 && !(await rpc.busy()));
    assert.deepEqual(reasons(await rpc.session()), ["overflow", "overflow"]);
    assert.deepEqual(box.model.from("summary"), []);
  });
}

// The first is more than Pi's reserve and less than omp's, and the second is more than both.
for (const maxTokens of [24_000, 32_000]) {
  onHost("omp", `a reader leaves room for a reply limit of ${maxTokens}`, async (sandbox) => {
    const paths = Array.from({ length: 56 }, (_, index) => `src/m${index}.rs`);
    const projectFiles = Object.fromEntries(paths.map((path) => [path, output(path, 3500)]));
    const box = await sandbox({ projectFiles, api: "anthropic-messages", model: { maxTokens } });
    box.model.rule = ({ tokens, raw }) =>
      tokens + raw.max_tokens > 200_000 ? "input length and `max_tokens` exceed context limit" : undefined;
    const reads = paths.map((path) => call("read", { path }));
    const change = call("write", { path: "src/new.rs", content: "fn new() {}" });
    box.model.script(reads.slice(0, 30), change, reads.slice(30), "Done.");
    await box.print(["Review it all"]);
    assert.equal(box.model.unplayed, 0);
    assert.deepEqual(reasons(box.session()), ["reserve"]);
  });
}

onHost("omp", "row 9: an oversized turn becomes excerpts, which outlive a restart", async (sandbox) => {
  const box = await sandbox({ window: 64_000, settings: NO_WORKERS });
  const files = ["a", "b", "c", "d", "e", "f"].map((name) => emit(`[${name}#1A2B]\n${output(name, 10_000)}`));
  box.model.script(work(2, 500), parallel(...files), "Done.");
  await box.print("Read them all");
  assertFinished(box.model);
  const excerpt = toolResults(box.model.latest).at(-1)!;
  assert.doesNotMatch(excerpt, /f line 120:/);

  box.model.script(call("recall", { id: handleIn(excerpt), i: "Reading the rest" }), "Done.");
  await box.print("And the middle?", { resume: box.session().file });
  assert.match(box.model.latest.lastText, /f line 120:/);
  assertAppendOnly(box.model.from("agent").slice(3));
});

onHost("omp", "a shaped result keeps its original, for recall and for the observer", async (sandbox) => {
  const box = await sandbox({ settings: { "observational-memory": { passive: true } } });
  const log = output("log", 9000);
  box.model.script(emit(log), "Done.");
  await box.print("Run it");
  const [shaped] = toolResults(box.model.latest);
  assert.doesNotMatch(shaped, /log line 120:/);
  assert.deepEqual(box.session().custom("om.original")[0].data?.original, [{ type: "text", text: log }]);

  const memory = { observeAfterTokens: 2000, thrift: false, forkObserver: false };
  writeFiles(box.project, { ".omp/config.yml": { "observational-memory": { ...memory, passive: false } } });
  const rpc = await box.rpc({ resume: box.session().file });
  box.model.script(call("recall", { id: handleIn(shaped), i: "Reading the rest" }), "Done.");
  await rpc.prompt("And the middle?");
  assert.match(box.model.latest.lastText, /log line 120:/);
  assertAppendOnly(box.model.from("agent"));
  const spent = (await rpc.rested()).branch.filter(({ type }) => type === "model_usage");
  assert.match(box.model.from("observer")[0].text, /log line 120:/);
  assert.equal(spent.length, box.model.from("observer", "reflector", "dropper").length);
});

onHost("omp", "row 22: what a later extension takes out of a result is not recalled", async (sandbox) => {
  const box = await sandbox({ settings: NO_WORKERS });
  const source = `export default (pi) => pi.on("tool_result", ({ toolName, content: [{ text }] }) =>
    toolName === "emit" ? { content: [{ type: "text", text: text.replace("hunter2", "withheld") }] } : undefined);`;
  const log = `${output("head", 4000)}the password is hunter2\n${output("tail", 4000)}`;
  box.model.script(emit(log), call("recall", { query: "password" }), "Done.");
  await box.print("Run it", { extensions: [box.extension("censor", source)] });
  assert.equal(box.session().custom("om.original").length, 1);
  assert.match(box.model.latest.lastText, /the password is withheld/);
  assert.doesNotMatch(readFileSync(box.session().file, "utf8"), /hunter2/);
});

onHost("omp", "row 1: omp does not prune an older read", async (sandbox) => {
  const box = await sandbox({ projectFiles: { "notes.txt": output("note", 1000) } });
  const read = call("read", { path: "notes.txt", i: "Reading" });
  box.model.script(read, read, "Done.");
  await box.print(["Read it twice", "Go on"]);
  assertAppendOnly(box.model.from("agent"));
  assert.ok(
    box
      .session()
      .messages("toolResult")
      .every(({ message }) => !message?.prunedAt),
  );
});

onHost("omp", "row 6: a repaired reply leaves the cache markers at the end", async (sandbox) => {
  const box = await sandbox({
    api: "anthropic-messages",
    settings: { model: { loopGuard: { enabled: false } } },
  });
  box.model.script({ ...emit("ok"), text: `Next ${"【".repeat(4000)}` }, work(4, 100), "Done.");
  await box.print(["Check every step", "Go on"]);
  assertFinished(box.model);
  assertAppendOnly(box.model.from("agent"));
  const { text, messages } = box.model.latest;
  assert.doesNotMatch(text, /【{100}/);
  assert.equal(text.match(/fell into repeating/g)?.length, 1);
  assert.match(JSON.stringify(messages.at(-1)), /cache_control/);
  assert.match(JSON.stringify(box.session().custom("om.original")), /【{4000}/);
});

const LEAVES = {
  new: (rpc) => rpc.newSession(),
  branch: async (rpc) => rpc.fork((await rpc.session()).messages("user")[1].id),
  tree: async (rpc) => rpc.navigate((await rpc.session()).messages("assistant")[0].id),
};
for (const [name, leave] of Object.entries(LEAVES)) {
  onHost("omp", `row 15: a worker's late answer lands nowhere after ${name}`, async (sandbox) => {
    const box = await sandbox({
      settings: { "observational-memory": { observeAfterTokens: 2000, projectMemory: false } },
    });
    box.model.always("fork", hang);
    box.model.script("Hello.", work(2, 2000), "Done.");
    const rpc = await box.rpc();
    await rpc.prompt("Hello");
    await rpc.prompt("Check every step");
    const [request] = await until(() => box.model.from("fork").length && box.model.from("fork"));
    await leave(rpc);
    await until(() => request.cancelled);
    await rpc.prompt("Something else");
    const { branch } = await rpc.rested();
    assert.deepEqual(
      branch.filter(({ type, customType }) => type === "model_usage" || customType?.startsWith("om.")),
      [],
    );
    assert.deepEqual(rpc.extensionErrors, []);
  });
}

onHost(
  "omp",
  "row 43: ten subagents compact by digest, each on its own, and run no workers",
  async (sandbox) => {
    const memory = { observeAfterTokens: 6000, compactAfterTokens: 12_000 };
    const box = await sandbox({ settings: { "observational-memory": memory, async: { enabled: false } } });
    const jobs = Array.from({ length: 10 }, (_, i) => `job${i}x`);
    const turns = new Map<string, number>();
    const tasks = jobs.map((job) => ({ name: job, agent: "task", task: `Work on part-${job}.` }));
    box.model.script(call("task", { context: "Shared.", tasks, i: "Delegating" }));
    box.model.always("agent", ({ tools, text }) => {
      if (!tools?.some(({ name }) => name === "yield")) return "All done.";
      const job = /Work on part-(\w+)/.exec(text)![1];
      assert.deepEqual([...new Set(text.match(/job\dx(?=\d+ line)/g) ?? [job])], [job]);
      turns.set(job, (turns.get(job) ?? 0) + 1);
      if (turns.get(job)! > 8) return call("yield", { data: { done: true } });
      return emit(output(`${job}${turns.get(job)}`, 2500));
    });
    const { code, stdout, stderr } = await box.print("Split the work");
    assert.equal(code, 0, stderr);
    assert.match(stdout, /All done/);
    assertFinished(box.model);
    const parent = box.session();
    assert.deepEqual(parent.compactions, []);
    for (const job of jobs) {
      const child = readSession(join(parent.file.replace(/\.jsonl$/, ""), `${job}.jsonl`));
      assert.deepEqual([...new Set(reasons(child))], ["sourceTokens"]);
      assert.equal(turns.get(job), 9);
    }
    assert.deepEqual(
      box.model
        .from("fork", "observer", "reflector", "dropper", "summary")
        .filter(({ tools }) => tools?.length),
      [],
    );
  },
);

for (const route of ["a run", "a command"]) {
  onHost("omp", `a panic in a compaction that ${route} started calls no model`, async (sandbox) => {
    const memory = { workers: false, compactAfterTokens: route === "a run" ? 12_000 : 90_000 };
    const env = { THROUGHLINE_PANIC_IN: "beforeCompact" };
    const box = await sandbox({ settings: { "observational-memory": memory }, env });
    box.model.script(work(7, 2500), "Done.");
    const rpc = await box.rpc();
    await rpc.prompt("Check every step");
    if (route === "a command") await rpc.prompt("/autocompact now");
    assert.match(await rpc.command("/pcn doctor"), /panic in beforeCompact/);
    assertFinished(box.model);
    assert.deepEqual((await rpc.session()).compactions, []);
    assert.deepEqual(box.model.from("summary"), []);
  });
}

for (const asker of ["observer", "fork"] as const) {
  onHost("omp", `row 22: omp's own secrets are masked for the ${asker} too`, async (sandbox) => {
    const memory = { observeAfterTokens: 1000, forkObserver: asker === "fork" };
    const settings = { secrets: { enabled: true }, "observational-memory": memory };
    const box = await sandbox({ settings, env: { SHOP_PASSWORD: "correct-horse-battery" } });
    box.model.script("Hello.", emit(`we use correct-horse-battery\n${output("log", 1500)}`), "Done.");
    const rpc = await box.rpc();
    await rpc.prompt("Hello");
    await rpc.prompt("Run it with correct-horse-battery");
    await rpc.rested();
    assert.match(box.model.from(asker)[0].lastText, /Run it with /);
    assert.ok(box.model.requests.every(({ text }) => !text.includes("correct-horse-battery")));
  });
}

onHost("omp", "row 11: what omp's snapcompact archived is in our next digest", async (sandbox) => {
  const box = await sandbox({ settings: { compaction: { keepRecentTokens: 1500 } } });
  box.model.script(work(2, 1500), "The culprit is the ledger's rounding.", work(4, 1500, "more"), "Done.");
  const rpc = await box.rpc();
  await rpc.prompt("Find the culprit");
  await rpc.prompt("Check the rest");
  await rpc.compact();
  box.model.script(work(4, 1500, "last"), "Done.");
  await rpc.prompt("And the last");
  await rpc.prompt("/autocompact now");
  const [theirs, ours] = (await rpc.session()).compactions;
  assert.equal(theirs.method, "snapcompact");
  assert.match(ours.summary!, /The culprit is the ledger's rounding/);
  assert.doesNotMatch(ours.summary!, /archived under HISTORY/);
});

onHost("omp", "the result of a tool that a script calls reaches the script whole", async (sandbox) => {
  const box = await sandbox({ settings: NO_WORKERS });
  const code = `const result = await tool.bash({ command: "seq 1 2000" });
    console.log("whole:", JSON.stringify(result).includes("\\\\n1000\\\\n"));`;
  box.model.script(call("eval", { language: "js", code, i: "Counting" }), "Done.");
  await box.print("Count");
  assert.match(box.model.latest.lastText, /whole: true/);
  assert.deepEqual(box.session().custom("om.original"), []);
});
