// Where settings come from, and what the switches stop.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import {
  assertFinished,
  EAGER,
  observations,
  onEachHost,
  onHost,
  reasons,
  toolResults,
  tuned,
  work,
  writeFiles,
} from "./support/index.ts";

/** The doctor lists settings below the file that they came from. */
function origin(doctor, setting) {
  const section = doctor.split("\n\n").find((lines) => lines.split("\n").includes(`  ${setting}`));
  return section?.split("\n")[0] ?? assert.fail(`no "${setting}" in:\n${doctor}`);
}

onEachHost(
  "the environment wins over the project, and the project over the global settings",
  async (sandbox) => {
    const box = await sandbox({
      ...tuned({
        observeAfterTokens: 90_000,
        agentMaxTokens: 777,
        passive: true,
        showWorkerNotifications: false,
      }),
      projectSettings: { "observational-memory": { observeAfterTokens: 2000 } },
      agentFiles: {
        "compact.json": { minGrowthTokens: 5000 },
        "pcn/config.yaml": "systemHint: {text: Unused}",
      },
      env: {
        PI_OBSERVATIONAL_MEMORY_PASSIVE: "off",
        PIFY_COMPACT_THRESHOLD: "61",
        PCN_CONFIG_PATH: "~/other.yaml",
      },
    });
    writeFiles(box.home, { "other.yaml": "systemHint: {text: Mind the gap}" });
    writeFiles(box.project, { [`${box.folder}/compact.json`]: { thresholdPercent: 50, maxTokens: 170_000 } });
    const rpc = await box.rpc();
    box.model.script(work(3, 1000));
    assert.deepEqual(await rpc.prompt("Go"), []);
    assert.ok(observations(await rpc.rested()).length > 0);
    assert.doesNotMatch(rpc.notifications().join(), /The observer/);
    const { raw } = box.model.from("observer")[0];
    assert.equal(raw.max_tokens ?? raw.max_completion_tokens, 777);
    assert.match(box.model.latest.text, /Mind the gap/);
    assert.ok(!existsSync(join(box.agentDir, "observational-memory")));

    const doctor = await rpc.command("/pcn doctor");
    assert.ok(origin(doctor, "observational-memory.observeAfterTokens: 2000").includes(box.project));
    assert.ok(origin(doctor, "observational-memory.agentMaxTokens: 777").includes(box.agentDir));
    assert.ok(origin(doctor, "maxTokens: 170000").includes(box.project));
    assert.match(origin(doctor, "thresholdPercent: 61"), /PIFY_COMPACT_THRESHOLD/);
    assert.match(origin(doctor, "minGrowthTokens: off"), /default/i);
  },
);

onHost("pi", "an untrusted project's settings are not read", async (sandbox) => {
  const box = await sandbox({
    projectSettings: { "observational-memory": { passive: true } },
    trusted: false,
  });
  const doctor = await (await box.rpc()).command("/pcn doctor");
  assert.match(doctor, /not trusted/);
  assert.match(doctor, /Switches +none/);
});

onEachHost("passive stops the workers and our triggers, but not the commands", async (sandbox) => {
  const box = await sandbox(tuned({ ...EAGER, compactAfterTokens: 4000 }));
  const rpc = await box.rpc({ env: { PI_OBSERVATIONAL_MEMORY_PASSIVE: "1" } });
  box.model.script(work(8, 1000));
  await rpc.prompt("Go");
  await rpc.prompt("Go on");
  assert.deepEqual(reasons(await rpc.rested()), []);
  assert.match(rpc.status("pcn"), /passive/);
  assert.match(await rpc.command("/autocompact on"), /passive/);
  await rpc.command("/autocompact now");
  assert.deepEqual(reasons(await rpc.session()), ["manual"]);
  assert.deepEqual(box.model.from("agent"), box.model.requests);
});

onEachHost("workers: false makes no model call, even for the host's compaction", async (sandbox) => {
  const box = await sandbox(tuned({ ...EAGER, workers: false }));
  const rpc = await box.rpc();
  box.model.script(work(8, 1000));
  await rpc.prompt("Go");
  await rpc.compact();
  assert.deepEqual(reasons(await rpc.rested()), ["requested"]);
  assert.match(await rpc.command("/om:status"), /workers: false/);
  assert.deepEqual(box.model.from("agent"), box.model.requests);
});

onEachHost("row 34: good values apply from untidy files, and each bad one is named once", async (sandbox) => {
  const box = await sandbox({
    ...tuned({ observeAfterTokens: "soon", compactionThresholdTokens: 5, agentMaxTurns: 3 }),
    agentFiles: {
      "compact.json": '\uFEFF{\r\n"maxTokens": 170000,\r\n\r\n"anchors": "no"\r\n}\r\n',
      "pcn/config.yaml": "",
    },
  });
  const rpc = await box.rpc();
  await rpc.prompt("One");
  await rpc.prompt("Two");
  assert.equal(rpc.notifications().length, 1);
  const doctor = await rpc.command("/pcn doctor");
  for (const text of [rpc.notifications()[0], doctor]) {
    assert.match(text, /(settings\.json|config\.yml): \S*observeAfterTokens: expected.*soon/);
    assert.match(text, /compactionThresholdTokens.*compactAfterTokens/);
    assert.match(text, /compact\.json: anchors: expected/);
    assert.doesNotMatch(text, /config\.yaml: /);
  }
  assert.match(origin(doctor, "maxTokens: 170000"), /compact\.json/);
  assert.ok(origin(doctor, "observational-memory.agentMaxTurns: 3").includes(box.agentDir));
});

onEachHost(
  "row 35: a project cannot send the conversation to a new provider, but the person can",
  async (sandbox) => {
    const model = (id) => ({ provider: id, id });
    const box = await sandbox({
      ...tuned({ ...EAGER, model: model("mine") }),
      projectSettings: { "observational-memory": { model: model("theirs") } },
      providers: { mine: {}, theirs: {} },
    });
    const rpc = await box.rpc();
    box.model.script(work(3, 1000));
    await rpc.prompt("Go");
    await rpc.rested();
    const used = new Set(box.model.requests.map(({ from, raw }) => `${from === "agent"} ${raw.model}`));
    assert.deepEqual([...used], ["true scripted", "false mine"]);
    assert.equal(rpc.notifications().filter((text) => text.includes("theirs/theirs")).length, 1);
  },
);

onEachHost(
  "a worker model that is not there gives way to the session's, with one warning",
  async (sandbox) => {
    const box = await sandbox(tuned({ ...EAGER, model: { provider: "mock", id: "retired" } }));
    const rpc = await box.rpc();
    box.model.script(work(3, 1000));
    await rpc.prompt("Go");
    await rpc.prompt("Go on");
    assert.ok(observations(await rpc.rested()).length > 0);
    assert.equal(rpc.notifications().filter((text) => text.includes("mock/retired")).length, 1);
    assertFinished(box.model);
  },
);

// Pi itself refuses to run with such a value.
onHost(
  "omp",
  "row 84: a bad reserveTokens costs none of the host's other compaction settings",
  async (sandbox) => {
    const kept = async (keepRecentTokens) => {
      const box = await sandbox(
        tuned({ workers: false, thrift: false }, { reserveTokens: 1.5, keepRecentTokens }),
      );
      box.model.script(work(14, 2000), "Done.");
      await box.print(["Check every step", "/autocompact now", "Go on"]);
      assert.equal(box.session().compactions.length, 1);
      return toolResults(box.model.latest).length;
    };
    assert.ok((await kept(3000)) + 3 < (await kept(20_000)));
  },
);
