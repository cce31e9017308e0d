// What only oh-my-pi needs: its routes to a compaction, its stored results, its subagents.
import assert from "node:assert/strict";
import { assertAppendOnly, assertFinished, onHost, work } from "./support/index.ts";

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
