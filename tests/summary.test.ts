// What outlives a compaction in the real hosts, beside the summary's own text.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  assertAppendOnly,
  assertFinished,
  call,
  EAGER,
  IMAGE,
  messageBlocks,
  observations,
  onEachHost,
  tuned,
  work,
} from "./support/index.ts";

/** Has the agent run `commands` for one prompt, compacts, and returns the summary's "State of the work". */
async function stateAfter(box, rpc, commands: string[]): Promise<string> {
  box.model.script(...commands.map((command) => call("bash", { command })), work(4, 1000), "Done.");
  await rpc.prompt("Go on");
  await rpc.command("/autocompact now");
  const { summary } = (await rpc.session()).compactions.at(-1);
  return summary.split("\n## State of the work")[1] ?? "";
}

onEachHost("row 57: memory survives the host's own summariser", async (sandbox) => {
  const box = await sandbox(tuned(EAGER));
  box.model.always("summary", "The lexer is half ported.");
  const rpc = await box.rpc();
  box.model.script(work(4, 1000), "One.", work(3, 1000, "later"), "Two.", "Three.");
  await rpc.prompt("First");
  await rpc.prompt("Second");
  await rpc.rested();
  const [, id] = /Observations\n\[(\w+)\]/.exec(await rpc.command("/om:view full"));
  assert.ok(observations(await rpc.session()).some((observation) => observation.id === id));
  await rpc.compact("keep the findings");
  assert.ok(box.model.from("summary").some(({ text }) => text.includes(id)));
  await rpc.prompt("Third");
  assert.match(box.model.latest.text, new RegExp(`The lexer is half ported[^]*${id}`));
  assert.doesNotMatch(box.model.latest.text, /step1 line 30/);
});

onEachHost("row 58: a prompt's images stay for its run, and then the summary names them", async (sandbox) => {
  const box = await sandbox({
    ...tuned({ workers: false, compactAfterTokens: 8000 }),
    api: "anthropic-messages",
  });
  const images = (request) => messageBlocks(request).filter(({ type }) => type === "image").length;
  const rpc = await box.rpc();
  box.model.script(work(20, 1000), "It matches.");
  await rpc.prompt("Match these mock-ups", [IMAGE, IMAGE]);
  const compactions = (await rpc.session()).compactions.length;
  assert.ok(compactions > 1);
  assert.deepEqual([...new Set(box.model.from("agent").map(images))], [2]);
  assertAppendOnly(box.model.from("agent"), { compactions });

  box.model.script(work(12, 1000, "later"), "Done.");
  await rpc.prompt("Now the docs");
  assertFinished(box.model);
  assert.equal(images(box.model.latest), 0);
  assert.match(box.model.latest.text, /with 2 images/);
});

onEachHost("row 64: a real command's failure stays until that same check passes", async (sandbox) => {
  const check = `[ -e mended ] || [ "$1" = --version ] || { echo "error: the tax is wrong"; exit 1; }; echo ok`;
  const box = await sandbox({
    ...tuned({ workers: false }),
    projectFiles: { "web/check.sh": check, "admin/check.sh": "echo ok" },
  });
  const rpc = await box.rpc();
  const state = (...commands: string[]) => stateAfter(box, rpc, commands);
  assert.match(
    await state("cd web && sh check.sh", "cd web && sh check.sh --version", "cd admin && sh check.sh"),
    /Failed when last run: `.*sh check\.sh`: error: the tax is wrong/,
  );
  assert.match(await state("ls"), /the tax is wrong/);
  assert.doesNotMatch(await state("touch web/mended", "cd web && sh check.sh"), /Failed/);
});

onEachHost("row 65: a quiet commit is told until a reset undoes it", async (sandbox) => {
  const box = await sandbox({ ...tuned({ workers: false }), projectFiles: { "tax.txt": "19\n" } });
  const rpc = await box.rpc();
  const state = (...commands: string[]) => stateAfter(box, rpc, commands);
  const git = "git -c user.name=Ada -c user.email=ada@example.com";
  const committed = await state(
    `git init -q && ${git} commit -q --allow-empty -m Start`,
    `git add tax.txt && ${git} commit -q -m 'Add tax'`,
    "git reset HEAD tax.txt",
  );
  assert.match(committed, /Ran git commit -q -m Add tax/);
  const undone = await state("git reset --hard HEAD~1");
  assert.match(undone, /Ran git reset --hard HEAD~1/);
  assert.doesNotMatch(undone, /Add tax/);
});

onEachHost("row 66: an excerpt is offered only while the disk has it", async (sandbox) => {
  const box = await sandbox(tuned({ workers: false }));
  const file = (name) => join(box.project, name);
  writeFileSync(file("kept.txt"), "the limit is thirty\n");
  writeFileSync(file("changed.txt"), "the port is eighty\n");
  const rpc = await box.rpc();
  box.model.script(
    call("read", { path: "kept.txt" }),
    call("read", { path: "changed.txt" }),
    work(4, 1000),
    "Read.",
  );
  await rpc.prompt("Read them");
  writeFileSync(file("changed.txt"), "the person's editor wrote this\n");
  await rpc.command("/autocompact now");
  const [{ summary }] = (await rpc.session()).compactions;
  assert.match(summary, /kept\.txt \(these lines match the disk\):\n```\nthe limit is thirty/);
  assert.doesNotMatch(summary, /eighty|editor wrote/);
});

onEachHost(
  "row 73: what is forgotten is in no later request, and the command says where it was",
  async (sandbox) => {
    const box = await sandbox(tuned({ workers: false }));
    const rpc = await box.rpc();
    box.model.script(
      "Hello.",
      "Noted.",
      "You said: the door code is 4471.",
      work(1, 200),
      "Listed.",
      "Done.",
    );
    for (const prompt of ["Hello", "the door code is 4471", "What did I say?", "List the files"])
      await rpc.prompt(prompt);
    const session = await rpc.session();
    const answer = await rpc.command(`/om:forget ${session.messages("user")[1].id}`);
    assert.ok(answer.includes(session.messages("assistant")[2].id), answer);
    await rpc.prompt("Go on");
    assertFinished(box.model);
    assert.doesNotMatch(box.model.latest.text, /4471/);
    assert.match(box.model.latest.text, /step1 line 3:/);
  },
);
