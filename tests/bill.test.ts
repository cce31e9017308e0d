// The sizes and dollars that Throughline reports, against what a provider really counted and billed.
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import {
  assertFinished,
  call,
  emit,
  onEachHost,
  onHost,
  output,
  pcnPath,
  tuned,
  work,
} from "./support/index.ts";
import { PRICE } from "./support/meter.ts";

function storedDollars(box, kind = "%") {
  using store = new DatabaseSync(pcnPath(box, "analytics.sqlite"), { readOnly: true, timeout: 5000 });
  return Number(
    store.prepare("SELECT total(dollars_saved) AS sum FROM events WHERE kind LIKE ?").get(kind).sum,
  );
}

/** What the host recorded for the agent's replies. */
const billed = (box) =>
  box.session().entries.reduce((sum, { message }) => sum + (message?.usage?.cost?.total ?? 0), 0);

function assertNear(actual, expected, share) {
  assert.ok(Math.abs(actual - expected) <= share * Math.abs(expected), `${actual} is really ${expected}`);
}

onEachHost("row 49: what the agent reads again after our cut is charged to us", async (sandbox) => {
  const names = Array.from({ length: 8 }, (_, i) => `file${i}.txt`);
  const projectFiles = Object.fromEntries(names.map((name) => [name, output(name, 4000)]));
  const run = async (throughline) => {
    const box = await sandbox({
      ...tuned({ workers: false }),
      api: "anthropic-messages",
      projectFiles,
      throughline,
    });
    const rpc = await box.rpc();
    box.model.always("agent", ({ text }) => {
      const unseen = names.find((name) => !text.includes(`${name} line 100:`));
      return unseen ? call("read", { path: unseen }) : "Reviewed.";
    });
    for (const prompt of ["Review them", "Look again", "And once more"]) {
      if (throughline) await rpc.command("/autocompact now");
      await rpc.prompt(prompt);
    }
    await rpc.finish();
    return box;
  };
  const ours = await run(true);
  const loss = billed(await run(false)) - billed(ours);
  assert.ok(loss < -0.1, `${loss}`);
  assertNear(storedDollars(ours), loss, 0.1);
  assert.ok(storedDollars(ours, "refetch") < 0.7 * loss);
});

onHost("pi", "row 82: the saving is the difference of two bills, with a price tier", async (sandbox) => {
  const dear = Object.fromEntries(Object.entries(PRICE).map(([kind, price]) => [kind, 3 * price]));
  const prices = { ...PRICE, tiers: [{ inputTokensAbove: 40_000, ...dear }] };
  const run = async (throughline) => {
    const box = await sandbox({
      ...tuned({ workers: false }),
      agentFiles: { "compact.json": { thresholdTokens: 30_000 } },
      api: "anthropic-messages",
      prices,
      throughline,
    });
    box.model.script(work(35, 2000));
    assert.equal((await box.print("Go")).code, 0);
    return box;
  };
  const ours = await run(true);
  assertNear(storedDollars(ours), billed(await run(false)) - billed(ours), 0.05);
});

onEachHost("row 80: one false usage report does not stop the run", async (sandbox) => {
  const box = await sandbox(tuned({ workers: false }));
  const misreported = { ...emit(output("odd", 6000)), usage: { input: 900_000 } };
  box.model.script(work(14, 2000), misreported, work(4, 2000, "later"), "All done.");
  assert.equal((await box.print("Go")).code, 0);
  assertFinished(box.model);
  const after = box.model.from("agent").slice(-4);
  assert.ok(
    after.every(({ lastText }) => lastText.includes("line 50:")),
    "a result became an excerpt",
  );
});
