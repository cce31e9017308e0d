// After a host's update has taken away something that lies outside its extension API.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe } from "node:test";
import {
  assertFinished,
  call,
  emit,
  observations,
  onHost,
  output,
  reasons,
  tuned,
  work,
} from "./support/index.ts";

const without = (names) => ({
  throughline: false,
  extensions: [join(import.meta.dirname, "support", "without.ts")],
  env: { WITHOUT: names },
});

/** What the doctor says when these members are missing. */
const OMP = {
  AgentRegistry: /only its extension API is used/,
  "get,getGroup": /Triggers +off[^]*triggers are off/,
  addBeforeModelCallHook: /lacks the system hint/,
  transformAssistantMessage: /replies are not repaired/,
  afterToolCall: /results are not shaped/,
  settleInFlightMessagePersistence: /one turn late/,
  rewriteEntries: /errors are not purged/,
  streamFn: /cannot read the agent's cache/,
  appendModelUsage: /leave out what workers spend/,
  subscribe: /clears the screen/,
  appendCustomMessageEntry: /can lose a prompt's images/,
  getExtensionPaths: /rival extensions are not recognised/,
};

/** Plays a session that outgrows its window, with a file that changes between two reads. */
async function survive(sandbox, names, said) {
  const box = await sandbox({
    ...tuned({ observeAfterTokens: 6000 }),
    window: 48_000,
    projectFiles: { "notes.txt": `The first draft names a walrus.\n${output("note", 600)}` },
  });
  const rpc = await box.rpc(without(names));
  const read = call("read", { path: "notes.txt", i: "Reading" });
  const write = call("write", { path: "notes.txt", content: output("draft", 100), i: "Writing" });
  box.model.script(read, write, read, "Done.");
  await rpc.prompt("Rewrite the notes");
  box.model.script(emit(output("log", 9000)), work(14, 3000), "Done.");
  await rpc.prompt("Check every step");
  const session = await rpc.rested();
  assert.ok(session.compactions.some(({ details }) => details?.throughline));
  assert.ok(observations(session).length);

  const doctor = await rpc.command("/pcn doctor");
  assert.match(doctor, said);
  assert.doesNotMatch(doctor, /No problems found|Fault/);
  assert.match(await rpc.command("/om:status"), /limited by the host/);
  assert.match(rpc.status("pcn"), /limited by the host/);
  assert.deepEqual(rpc.extensionErrors, []);
  await rpc.finish();

  const stored = readFileSync(session.file, "utf8");
  for (let step = 1; step <= 14; step++) assert.ok(stored.includes(`step${step} line 60:`), `step ${step}`);
  // After a restart, only the file can have them.
  const wanted = ["names a walrus", "log line 200:", "step1 line 60:"];
  const recalls = wanted.map((text) => call("recall", { query: `"${text}"`, i: "Looking" }));
  box.model.script(recalls, "Done.");
  await box.print("Look them up", { ...without(names), resume: session.file });
  const answers = box.model.from("agent").slice(-wanted.length);
  for (const [i, text] of wanted.entries()) {
    // Late memory may follow the answer.
    const answer = answers[i].text.slice(answers[i].text.lastIndexOf("Looking"));
    assert.match(answer, new RegExp(`${text}(\\.| the value)`));
  }
  assertFinished(box.model);
}

describe("each internal in turn", { concurrency: 2 }, () => {
  for (const [names, said] of Object.entries(OMP)) {
    onHost("omp", `row 75: without ${names}, a long session loses nothing`, (sandbox) =>
      survive(sandbox, names, said),
    );
  }
  for (const names of ["appendCompaction", "appendContextEdit"]) {
    onHost("pi", `row 75: without ${names}, a long session loses nothing`, (sandbox) =>
      survive(sandbox, names, /a compaction clears the screen/),
    );
  }
});

onHost("omp", "row 75: without a way to mask omp's secrets, no worker runs", async (sandbox) => {
  const settings = { secrets: { enabled: true }, "observational-memory": { observeAfterTokens: 1000 } };
  const box = await sandbox({ settings });
  const rpc = await box.rpc(without("obfuscator"));
  box.model.script(work(3, 1500), "Done.");
  await rpc.prompt("Check every step");
  assert.match(
    await rpc.command("/pcn doctor"),
    /Workers +off[^]*workers are off, since its secrets could not be masked/,
  );
  assert.deepEqual(box.model.requests, box.model.from("agent"));
});

onHost("pi", "row 75: without appendCompaction, /autocompact now goes through Pi", async (sandbox) => {
  const box = await sandbox(tuned({ workers: false }));
  box.model.script(work(8, 2000), "Done.");
  await box.print(["Check every step", "/autocompact now", "Go on"], without("appendCompaction"));
  assert.deepEqual(reasons(box.session()), ["manual"]);
  assert.deepEqual(box.model.from("summary"), []);
});
