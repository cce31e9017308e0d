// Sessions outlive the version that wrote them, and Throughline itself.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import {
  activeIds,
  assertAppendOnly,
  assertFinished,
  assertValidLedger,
  call,
  EVENTFUL,
  handleIn,
  observationIds,
  onEachHost,
  onHost,
  playEventful,
  readSession,
  reflections,
  toolResults,
  writeFiles,
} from "./support/index.ts";

onEachHost(
  "row 45: the session goes on in the bare host, with a ledger that the original can read",
  async (sandbox) => {
    const box = await sandbox({
      ...EVENTFUL,
      agentFiles: { "pcn/config.yaml": "systemHint: {enabled: false}" },
    });
    const session = await playEventful(box);
    for (const type of ["observations.recorded", "reflections.recorded", "observations.dropped"]) {
      assert.ok(session.custom(`om.${type}`).length > 0, type);
    }
    assertValidLedger(session);

    const withUs = box.model.latest;
    const { code, stdout } = await box.print("Go on", { throughline: false, resume: session.file });
    assert.deepEqual([code, stdout.trim()], [0, "Done."]);
    assertFinished(box.model);
    assert.match(box.model.latest.text, /never touch prod/);
    assert.deepEqual(toolResults(box.model.latest), toolResults(withUs));
  },
);

// Each was written by `playEventful`, by the version and host in its name. Add to them; never change one.
const FIXTURES = join(import.meta.dirname, "fixtures");

for (const name of readdirSync(FIXTURES)) {
  onHost(name.split("-")[0], `${name} opens whole`, async (sandbox) => {
    const box = await sandbox({ settings: { "observational-memory": { workers: false } } });
    writeFiles(box.root, {
      [name]: readFileSync(join(FIXTURES, name), "utf8").replaceAll("/project", box.project),
    });
    const stored = readSession(join(box.root, name));
    const [{ summary, details }] = stored.compactions;
    const forgotten = stored.custom("om.forgotten")[0].data.id;
    const rpc = await box.rpc({ resume: stored.file });

    const full = await rpc.command("/om:view full");
    assert.deepEqual(
      observationIds(full),
      activeIds(stored).filter((id) => id !== forgotten),
    );
    for (const { id, supportingObservationIds } of reflections(stored)) {
      assert.equal(full.includes(`[${id}]`), !supportingObservationIds.includes(forgotten), id);
    }
    assert.match(full, /Release on Tuesdays only/);
    assert.deepEqual(
      observationIds(await rpc.command("/om:view")),
      details.observations.map(({ id }) => id),
    );
    assert.match(rpc.status("pcn"), /^Throughline [\d.]+k kept out/);

    box.model.script((request) => call("recall", { id: toolResults(request).map(handleIn).find(Boolean) }));
    await rpc.prompt("Show the whole build");
    const [reopened, recalled] = box.model.from("agent");
    assert.ok(reopened.text.includes(summary) && !reopened.text.includes("unit 200"));
    assert.match(recalled.lastText, /unit 200/);
    assertAppendOnly([reopened, recalled]);
    assert.match(await rpc.command("/pcn doctor"), /No problems found/);
  });
}
