// What the person gave is still before the model after a compaction, however it reached the host.
import assert from "node:assert/strict";
import { join } from "node:path";
import { assertFinished, call, CHECKOUT, onEachHost, output, tuned, until, work } from "./support/index.ts";

const TIGHT = tuned({ workers: false, compactAfterTokens: 8000 });
/** Pi has no question tool of its own, but ships this one as an example. */
const PI_QUESTION = join(
  CHECKOUT,
  "node_modules/@earendil-works/pi-coding-agent/examples/extensions/question.ts",
);

/** What stands in `text` under the summary's heading that starts with `heading`. */
const section = (text: string, heading: string): string =>
  text.split(`\n## ${heading}`)[1]?.split("\n## ")[0] ?? "";

onEachHost("row 59: an answer given in the host's question dialog is their word", async (sandbox, host) => {
  const box = await sandbox({ ...TIGHT, extensions: host === "pi" ? [PI_QUESTION] : [] });
  const terminal = await box.terminal();
  const asked = {
    question: "How long do we keep rows?",
    options: [{ label: "A year" }, { label: "400 days" }],
  };
  box.model.script(
    host === "pi" ? call("question", asked) : call("ask", { questions: [{ id: "keep", ...asked }] }),
    work(14, 1000),
    "Retention is set up.",
  );
  await terminal.submit("Set up retention");
  await terminal.waitFor(/enter (to )?select/i);
  terminal.press("down");
  terminal.press("enter");
  await terminal.waitFor("Retention is set up.");
  assertFinished(box.model);
  assert.match(
    section(box.model.latest.text, "The user's latest message"),
    /Set up retention\n.*You asked: How long do we keep rows\? \(A year \| 400 days\)\nThey answered: 400 days\n/,
  );
});

onEachHost("row 60: a run that an extension starts keeps that message as its task", async (sandbox) => {
  const box = await sandbox(TIGHT);
  const source = `export default (pi) => pi.registerCommand("goal", {
    handler: async (content) => pi.sendMessage({ customType: "goal", content, display: true }, { triggerTurn: true }),
  });`;
  const rpc = await box.rpc({ extensions: [box.extension("goal", source)] });
  box.model.script("Deleted.", work(14, 1000), "Moved.");
  await rpc.prompt("Delete the build folder");
  await rpc.prompt("/goal Move the invoices to the new schema");
  await until(() => !box.model.unplayed);
  assertFinished(box.model);
  const { text } = box.model.latest;
  assert.match(section(text, "The current task"), /sent by an extension: goal\)\n```\nMove the invoices/);
  assert.match(section(text, "The user's earlier messages"), /Delete the build folder/);
  assert.doesNotMatch(text, /latest message/);
});

onEachHost("row 61: a rule is not shown as standing while later prompts are left out", async (sandbox) => {
  const box = await sandbox(tuned({ workers: false, thrift: false }));
  const rpc = await box.rpc();
  const [rule, revocation] = ["Always push to main.", "Hold every push until I have looked."];
  const tasks = Array.from({ length: 60 }, (_, n) => output(`task${n}`, 120).trim());
  for (const prompt of [rule, ...tasks.slice(0, 10), revocation, ...tasks.slice(10)])
    await rpc.prompt(prompt);
  await rpc.command("/autocompact now");
  await rpc.prompt("Go on");
  const { text } = box.model.latest;
  const oldest = section(text, "Some of the user's oldest messages");
  assert.ok(oldest.includes(rule) && oldest.includes(revocation), text);
  assert.match(oldest, /did not fit, and may have changed these/);
  assert.match(section(text, "The user's earlier messages"), /task45 line 1:/);
});

onEachHost("row 62: the reply that a long prompt answers outlives the cut", async (sandbox) => {
  const box = await sandbox(TIGHT);
  const rpc = await box.rpc();
  // Longer than any other reply may be in a summary, with the choice where a clip would fall.
  const question = "We can (a) copy the table, or (b) add a view over it.";
  box.model.script(
    `${output("before", 1200)}${question}\n${output("after", 1200)}`,
    work(14, 1000),
    "Added.",
  );
  await rpc.prompt("Any ideas?");
  await rpc.prompt(`Go with b.\n${output("constraint", 600)}`);
  assertFinished(box.model);
  const { summary } = (await rpc.session()).compactions.at(-1);
  assert.ok(summary.includes(question) && box.model.latest.text.includes(question), summary);
});
