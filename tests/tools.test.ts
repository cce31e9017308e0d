// The hosts' real tools, each known for what it does by the shaper, the observer and the summary alike.
import assert from "node:assert/strict";
import { call, handleIn, onEachHost, onHost, output, toolResults, tuned, work } from "./support/index.ts";

/** One line of `name`, which is in no other file. */
const lineOf = (name) => `export const ${name.replace(/\W/g, "_")} = "only here";`;
const source = (name) => `${lineOf(name)}\nexport const limit = 1;\n`;
const filesOf = (...names) => Object.fromEntries(names.map((name) => [name, source(name)]));

const OBSERVED = tuned({ observeAfterTokens: 1, forkObserver: false });

/** Compacts all that the agent has done so far, and returns the summary. */
async function summaryOf(box, rpc) {
  box.model.script(work(6, 2000));
  await rpc.prompt("Go on");
  await rpc.command("/autocompact now");
  return (await rpc.session()).compactions.at(-1).summary;
}

const observed = (box) =>
  box.model
    .from("observer")
    .map(({ text }) => text)
    .join("\n");

onEachHost("row 50: a path is the file that it resolves to, and no other", async (sandbox) => {
  const box = await sandbox({ ...tuned({ workers: false }), projectFiles: filesOf("a.ts", "src/x/a.ts") });
  const rpc = await box.rpc();
  box.model.script(
    call("write", { path: "./src/../src/x/a.ts", content: source("rewritten") }),
    call("bash", { command: "cd src/x && cat a.ts" }),
    call("read", { path: "." }),
    call("read", { path: "src/" }),
    call("read", { path: `${box.project}/a.ts` }),
  );
  await rpc.prompt("Go");
  const summary = await summaryOf(box, rpc);
  assert.match(summary, /^src\/x\/a\.ts.*\n```\w*\nexport const rewritten /m);
  assert.match(summary, /^Files changed: src\/x\/a\.ts$/m);
  assert.match(summary, /^Files read: a\.ts$/m);
});

onHost("omp", "row 51: a hashline edit, a read of some lines, and a tool behind xd://", async (sandbox) => {
  const box = await sandbox({ ...OBSERVED, projectFiles: filesOf("edited.ts", "viewed.ts") });
  const device = box.extension(
    "device",
    `export default (pi) => pi.registerTool({
      name: "tickets", label: "tickets", description: "Lists tickets.", parameters: { type: "object", properties: {} },
      execute: async () => ({ content: [{ type: "text", text: ${JSON.stringify(output("ticket", 9000))} }], details: {} }),
    });`,
  );
  const rpc = await box.rpc({ extensions: [device] });
  box.model.script(
    call("read", { path: "viewed.ts:1-1" }),
    call("read", { path: "edited.ts" }),
    ({ lastText }) =>
      call("edit", { input: `${/^\[.*\]$/m.exec(lastText)[0]}\nPUT 2.=2:\n+export const limit = 77;` }),
    call("write", { path: "xd://tickets", content: "{}" }),
  );
  await rpc.prompt("Go");
  assert.ok(handleIn(toolResults(box.model.latest).at(-1)), "the tool's long output was not shaped");
  await rpc.rested();
  assert.match(observed(box), /\] Tool tickets\b/);
  assert.match(observed(box), /edited\.ts[^]*\+export const limit = 77;/);
  const summary = await summaryOf(box, rpc);
  assert.match(summary, /^Files changed: edited\.ts$/m);
  assert.match(summary, /^Files read: viewed\.ts$/m);
});

onHost("pi", "row 51: the calls inside codemode", async (sandbox) => {
  const projectFiles = { ...filesOf("edited.ts"), "long.txt": output("long", 9000) };
  const box = await sandbox({ ...OBSERVED, projectFiles, flags: ["--tools", "+codemode"] });
  const rpc = await box.rpc();
  const edit = { path: "edited.ts", edits: [{ oldText: "limit = 1", newText: "limit = 77" }] };
  box.model.script(
    call("codemode", { code: `await tools.edit(${JSON.stringify(edit)}); return "edited";` }),
    call("codemode", { code: `return await tools.read({ path: "long.txt" });` }),
    call("codemode", { code: `return await tools.bash({ command: "rev long.txt" });` }),
  );
  await rpc.prompt("Go");
  const [, read, log] = toolResults(box.model.latest);
  assert.deepEqual([!!handleIn(read), !!handleIn(log)], [false, true], "only the log is shaped");
  await rpc.rested();
  assert.match(observed(box), /edited\.ts[^]*limit = 77/);
  const summary = await summaryOf(box, rpc);
  assert.match(summary, /^Files changed: edited\.ts$/m);
  assert.match(summary, /^Files read: long\.txt$/m);
});
