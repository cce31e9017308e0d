// Tool results are shortened as they arrive, and the credit is counted once.
import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import {
  assertAppendOnly,
  assertFinished,
  call,
  EAGER,
  emit,
  handleIn,
  onEachHost,
  output,
  reasons,
  storedKeptOut,
  toolResults,
  tuned,
  work,
} from "./support/index.ts";

const QUIET = tuned({ workers: false });
const recallLatest = ({ lastText }) => call("recall", { id: handleIn(lastText) });

onEachHost(
  "a real command's output is shaped before the model sees it, and recalled after a restart",
  async (sandbox) => {
    const box = await sandbox(QUIET);
    const command =
      "seq -f 'compiling unit %g' 200; echo 'thread main panicked at src/a.rs:7'; seq -f 'linking unit %g' 200";
    box.model.script(call("bash", { command }), "Done.");
    await box.print("Build it");
    const shaped = box.model.latest.lastText;
    assert.match(shaped, /compiling unit 1\n[^]*panicked at src\/a\.rs:7[^]*linking unit 200/);
    assert.doesNotMatch(shaped, /compiling unit 150/);

    box.model.script(call("recall", { id: handleIn(shaped) }));
    await box.print("Show it all", { resume: box.session().file });
    assert.equal(box.model.latest.lastText.match(/^(compiling|linking) unit \d+$/gm).length, 400);
    assertAppendOnly(box.model.from("agent"));
  },
);

onEachHost("reads and failures are left alone", async (sandbox) => {
  const box = await sandbox({
    ...QUIET,
    projectFiles: { "notes.txt": output("notes", 5500) },
    agentFiles: { "pcn/config.yaml": "strategies: {truncation: {minLines: 200}}" },
  });
  const failure = output("failure", 5500);
  box.model.script(
    call("read", { path: "notes.txt" }),
    emit(failure, { isError: true }),
    emit(output("plain", 5500)),
  );
  await box.print("Go");
  const [read, failed, plain] = toolResults(box.model.latest);
  assert.match(read, /notes line 150:/);
  assert.ok(failed.includes(failure.trim()));
  assert.doesNotMatch(plain, /plain line 150:/);
});

onEachHost(
  "row 26: one huge line is bounded, and a result that a notice would not shorten stays",
  async (sandbox) => {
    const yaml = "strategies: {truncation: {minLines: 10, headLines: 20, tailLines: 20}}";
    const box = await sandbox({ ...QUIET, agentFiles: { "pcn/config.yaml": yaml } });
    const [huge, short] = [output("word", 14_000).replaceAll("\n", " "), output("short", 500).trim()];
    box.model.script(emit(huge), emit(short), emit('{"status":"ok"}'));
    await box.print("Go");
    const [bounded, ...rest] = toolResults(box.model.latest);
    assert.ok(bounded.length < huge.length / 2 && handleIn(bounded));
    assert.deepEqual(rest, [short, '{"status":"ok"}']);
  },
);

onEachHost(
  "row 28: the agent gets the content when it asks again, recalls, or has lost the earlier copy",
  async (sandbox) => {
    const box = await sandbox(QUIET);
    const rpc = await box.rpc();
    const text = output("same", 500).trim();
    const same = () => emit(text, { input: { label: "same" } });
    box.model.script(
      same(),
      emit("a"),
      same(),
      emit("b"),
      same(),
      recallLatest,
      same(),
      same(),
      work(5, 1000),
    );
    await rpc.prompt("Go");
    const whole = toolResults(box.model.latest)
      .slice(0, 8)
      .map((result) => result.includes(text));
    assert.deepEqual(whole, [true, false, true, false, false, true, false, true]);

    await rpc.command("/autocompact now");
    box.model.script(same());
    await rpc.prompt("Once more");
    assert.deepEqual(
      toolResults(box.model.latest).filter((result) => result.includes("same line")),
      [text],
    );
    assertFinished(box.model);
  },
);

onEachHost("row 67: a relapse is told in full, and only the latest output is pointed to", async (sandbox) => {
  const box = await sandbox(QUIET);
  const [down, up] = [output("down", 300).trim(), output("up", 300).trim()];
  const poll = (text: string) => [emit(text, { input: { label: "pods" } }), emit("waited")];
  box.model.script(...[down, down, up, up, down, down].flatMap(poll));
  await box.print("Watch the pods");
  const [relapse, repeat] = toolResults(box.model.latest)
    .filter((result) => result !== "waited")
    .slice(4);
  assert.equal(relapse, down);
  assert.match(repeat, /^\[Same output as the last time you made this call\]/);
});

onEachHost("rows 51 and 68–70: real commands keep what they were run for", async (sandbox) => {
  const source = Array.from({ length: 900 }, (_, n) => (n % 15 === 7 ? `catch(${n})` : `step(${n})`));
  const box = await sandbox({ ...QUIET, projectFiles: { "app.js": `${source.join("\n")}\n` } });
  const commands = [
    "cat -n app.js",
    "grep -n -C4 catch app.js",
    "seq -f '✓ deleted the rows of table %g' 30; echo OK",
    String.raw`for n in $(seq 40); do printf '%s,31,7.50\r' $n; done`,
  ];
  box.model.script(...commands.map((command) => call("bash", { command })));
  await box.print("Look around");
  const [file, hits, report, rows] = toolResults(box.model.latest);
  assert.equal(file.match(/\b(step|catch)\(/g).length, 900);
  assert.equal(hits.match(/catch\(/g).length, 60);
  assert.match(hits, /lines omitted/);
  assert.equal(report.match(/deleted the rows/g).length, 30);
  assert.equal(rows.match(/,31,7\.50/g).length, 40);
});

onEachHost(
  "row 69: the person sees that a result was shortened, and how to read the rest",
  async (sandbox) => {
    const box = await sandbox(QUIET);
    const terminal = await box.terminal({ cols: 110, rows: 50 });
    await terminal.waitFor("kept out");
    box.model.script(emit("short"), emit(output("build", 9000)), "All done.");
    await terminal.submit("Build it");
    const screen = await terminal.waitFor("All done.");
    const news = screen.match(/shortened emit's result for the model by [\d.]+k tokens\. Original: .*/g);
    assert.equal(news?.length, 1, screen);
    assert.equal(handleIn(news[0]), handleIn(box.model.latest.lastText));
    await terminal.submit(news[0].split("Original: ")[1].trim());
    await terminal.waitFor(/build line 165:/);
  },
);

onEachHost(
  "row 71: a looping sentence reaches neither the model, a worker nor the summary",
  async (sandbox, host) => {
    const box = await sandbox(tuned({ ...EAGER, forkObserver: false }));
    const rpc = await box.rpc();
    const sentence =
      "Before I change the port I have to read the settings one more time, so I will open them and see what they say. ";
    // oh-my-pi discards an exact loop as it streams, but not one that counts its rounds.
    const rounds = Array.from({ length: 100 }, (_, n) => (host === "omp" ? `Try ${n}: ` : "") + sentence);
    box.model.script(`Here is the plan. ${rounds.join("")}`, work(8, 1000));
    await rpc.prompt("Fix the port");
    await rpc.prompt("Go on");
    await rpc.rested();
    await rpc.command("/autocompact now");
    await rpc.prompt("And now?");
    assert.ok(reasons(await rpc.session()).length);
    assert.ok(box.model.from("observer").some(({ text }) => text.includes("Here is the plan")));
    const copies = box.model.requests.map(({ text }) => text.split(sentence.trim()).length - 1);
    assert.ok(Math.max(...copies) <= 3, String(copies));
  },
);

onEachHost("row 72: a plain password is masked for workers, the summary and search", async (sandbox) => {
  const box = await sandbox(tuned({ ...EAGER, forkObserver: false }));
  const rpc = await box.rpc();
  const command = "echo 'password: correctHorseBattery' # as in mysql -u app -pswordfish";
  box.model.script({ ...call("bash", { command }), text: "I set DB_PASSWORD=swordfish." }, work(8, 1000));
  await rpc.prompt("Set up the database");
  await rpc.rested();
  await rpc.command("/autocompact now");
  box.model.script(call("recall", { query: "password mysql" }));
  await rpc.prompt("Look back");
  assert.match(box.model.latest.lastText, /password: \[masked\]/);
  assert.ok(box.model.from("observer").some(({ text }) => text.includes("-p[masked]")));
  const derived = [
    box.model.latest.text,
    ...box.model.from("observer", "reflector", "dropper").map(({ text }) => text),
    JSON.stringify(
      (await rpc.session()).entries.filter(
        ({ type, customType }) => type === "compaction" || customType?.startsWith("om."),
      ),
    ),
  ];
  assert.doesNotMatch(derived.join("\n"), /correctHorseBattery|swordfish/);

  box.model.script(call("recall", { id: box.session().messages("toolResult")[0].id }));
  await rpc.prompt("Show the original");
  assert.match(box.model.latest.lastText, /password: correctHorseBattery/);
});

onEachHost(
  "resume, fork and /tree count nothing twice, and Context Ninja's own state does no harm",
  async (sandbox) => {
    const box = await sandbox(QUIET);
    let rpc = await box.rpc();
    assert.equal(rpc.status("pcn"), "Throughline 0 kept out · workers: false");
    box.model.script(emit(output("first", 9000)), "One.", "Two.", emit(output("other", 9000)));
    await rpc.prompt("First");
    const credit = rpc.status("pcn");
    assert.match(credit, /^Throughline [\d.]+k kept out/);
    await rpc.prompt("Second");
    await rpc.finish();
    const stored = storedKeptOut(box);
    assert.ok(stored > 1000);

    const { file, branch, messages } = box.session();
    const state = {
      type: "custom",
      customType: "com.pcn.session-state",
      id: "0c0c0c0c",
      parentId: branch.at(-1).id,
    };
    const data = {
      tokensKeptOutTotal: 900_000,
      currentTurn: 70,
      toolCalls: [["call_1", { toolName: "emit" }]],
    };
    appendFileSync(file, `${JSON.stringify({ ...state, timestamp: new Date().toISOString(), data })}\n`);
    rpc = await box.rpc({ resume: file });
    assert.equal(rpc.status("pcn"), credit);
    await rpc.navigate(messages("user")[0].id);
    assert.match(rpc.status("pcn"), /^Throughline 0 kept out/);
    await rpc.navigate(state.id);
    await rpc.fork(messages("user")[1].id);
    assert.equal(rpc.status("pcn"), credit);
    await rpc.prompt("Another way");
    assert.match(await rpc.command("/pcn doctor"), /No problems found/);
    await rpc.finish();
    assert.ok(Math.abs(storedKeptOut(box) - 2 * stored) < 50, `${stored}, then ${storedKeptOut(box)}`);
  },
);
