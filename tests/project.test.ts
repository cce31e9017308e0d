// What outlives a session: project memory, and recall over earlier sessions.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import {
  assertAppendOnly,
  call,
  emit,
  FREE,
  hang,
  IMAGE,
  messageBlocks,
  onEachHost,
  onHost,
  tuned,
  until,
  work,
} from "./support/index.ts";
import type { Sandbox, StartOptions } from "./support/sandbox.ts";

const rules = (...found: object[]): ReturnType<typeof call> => call("record_rules", { rules: found });

/** The agent's first request in a new session. */
async function firstRequest(box: Sandbox, options?: StartOptions): Promise<string> {
  assert.equal((await box.print("hello", options)).code, 0);
  return box.model.latest.text;
}

/** Options that start the host in a new folder beside the project. */
function inFolder(box: Sandbox, name: string): StartOptions {
  mkdirSync(join(box.root, name), { recursive: true });
  return { through: ["sh", "-c", 'cd "$0" && exec "$@"', join(box.root, name)] };
}

function inWorktree(box: Sandbox): StartOptions {
  const identity = "-c user.name=a -c user.email=a@example.com";
  for (const args of ["init", `${identity} commit --allow-empty -m first`, "worktree add ../feature"]) {
    const env = { PATH: process.env.PATH, HOME: box.home };
    execFileSync("git", args.split(" "), { cwd: box.project, env, stdio: "ignore" });
  }
  return inFolder(box, "feature");
}

onEachHost(
  "a rule reaches the next session in any worktree, until it is revised or removed",
  async (sandbox) => {
    const box = await sandbox();
    const worktree = inWorktree(box);
    box.model.next("rules", rules({ quote: "always use pnpm" }, { quote: "Push to main freely" }));
    await box.print("Fix the build, and always use pnpm");
    assert.equal(box.model.from("rules").length, 1);

    const told = await firstRequest(box, worktree);
    assert.ok(
      told.includes("always use pnpm") && !told.includes("Fix the build") && !told.includes("Push to"),
    );
    assert.doesNotMatch(await firstRequest(box, inFolder(box, "other")), /pnpm/);

    box.model.next("rules", rules({ quote: "From now on use yarn", replaces: [1] }));
    await box.print("From now on use yarn", worktree);
    const rpc = await box.rpc();
    await rpc.prompt("hello");
    assert.ok(
      box.model.latest.text.includes("From now on use yarn") && !box.model.latest.text.includes("pnpm"),
    );
    assert.equal(rpc.notifications().filter((text) => text.includes("1 item of project memory")).length, 1);

    const listed = /\[(\w+)\] From now on use yarn \(\d{4}-\d\d-\d\d, said in (\S+)\)/;
    const [, id, source] = listed.exec(await rpc.command("/throughline memory"))!;
    assert.match(await rpc.command(`/throughline recall ${source}`), /user\n```\nFrom now on use yarn/);
    assert.match(await rpc.command(`/throughline forget ${id}`), /Removed/);
    await rpc.prompt("hello");
    assert.doesNotMatch(box.model.latest.text, /yarn/);
    await rpc.newSession();
    await rpc.prompt("hello");
    assert.doesNotMatch(box.model.latest.text, /yarn|pnpm/);
    assert.equal(box.model.from("rules").length, 2);
  },
);

onEachHost(
  "a session keeps the memory that it began with, through an edit, a compaction and a restart",
  async (sandbox) => {
    const box = await sandbox(tuned({ workers: false }));
    const rpc = await box.rpc();
    assert.match(await rpc.command("/throughline remember Deploy only from main"), /Remembered/);
    await rpc.prompt("hello");
    appendFileSync(
      /edit (\S+memory\.md)/.exec(await rpc.command("/throughline memory"))![1],
      "- Written by hand\n",
    );
    box.model.script(work(4, 8000), "Done.");
    await rpc.prompt("Work on");
    await rpc.compact();
    const { file } = await rpc.session();
    await rpc.kill();
    await box.print("And more", { resume: file });

    const requests = box.model.from("agent");
    assert.ok(box.session().compactions.length > 0);
    assertAppendOnly(requests, { compactions: box.session().compactions.length });
    assert.ok(requests.every(({ text }) => text.split("Deploy only from main").length === 2));
    assert.ok(requests.every(({ text }) => !text.includes("Written by hand")));
    assert.equal(box.session().custom("om.project").length, 1);
    assert.match(await firstRequest(box), /Written by hand/);
  },
);

onEachHost("a cause found yesterday, without Throughline, is found by recall today", async (sandbox) => {
  const box = await sandbox();
  box.model.script(emit("panic: the pool is exhausted after 17 connections"), "That is the cause.");
  await box.print("Why does it hang?", { throughline: false });
  box.model.script(
    call("recall", { query: "pool exhausted", page: -1 }),
    ({ lastText }) => call("recall", { id: /\[(s\w+\/\w+)\] \d{4}-\d\d-\d\d/.exec(lastText)![1] }),
    "Done.",
  );
  await box.print("It hangs again");
  assert.match(box.model.latest.lastText, /```\npanic: the pool is exhausted after 17 connections/);

  box.model.script(call("recall", { query: "pool exhausted" }), "Done.");
  await box.print("It hangs here too", inFolder(box, "other"));
  assert.match(box.model.latest.lastText, /Nothing matches/);
});

onEachHost("a session on a local model is kept from a hosted one", async (sandbox) => {
  const models = [
    { id: "small", name: "small", input: ["text"], contextWindow: 200_000, maxTokens: 8000, cost: FREE },
  ];
  const box = await sandbox({ providers: { local: { models } } });
  await box.print("The walrus is called Boris", { throughline: false, flags: ["--model", "local/small"] });
  box.model.script(call("recall", { query: "walrus" }), "Done.");
  const rpc = await box.rpc();
  await rpc.prompt("Its name?");
  assert.match(box.model.latest.lastText, /Nothing matches/);
  assert.match(await rpc.command("/om:recall walrus"), /Boris/);
});

onEachHost(
  "row 58: recall returns an entry's images; row 87: the command answers about the search",
  async (sandbox) => {
    const box = await sandbox({ api: "anthropic-messages" });
    const rpc = await box.rpc();
    await rpc.prompt("Match this", [IMAGE]);
    const [{ id }] = (await rpc.session()).messages("user");
    box.model.script(call("recall", { id }), "Done.");
    await rpc.prompt("Look again");
    assert.match(JSON.stringify(messageBlocks(box.model.latest).at(-1)), /its images follow.*"type":"image"/);
    assert.match(await rpc.command("/om:recall zebra"), /Nothing matches "zebra"/);
    assert.doesNotMatch(await rpc.command("/om:recall match"), /that id/);
  },
);

onEachHost(
  "a quit does not wait for a slow request, and the next session makes up for it",
  async (sandbox) => {
    const box = await sandbox();
    box.model.next("rules", hang, rules({ quote: "Never squash commits" }));
    assert.equal((await box.print("Never squash commits")).code, 0);
    await until(() => box.model.from("rules")[0].cancelled);
    await box.print("hello");
    assert.match(await firstRequest(box), /Never squash commits/);
  },
);

onHost(
  "pi",
  "a plain task in a short session costs no request, and forgetting a prompt drops its rule",
  async (sandbox) => {
    const box = await sandbox();
    const rpc = await box.rpc();
    await rpc.prompt("Fix the login page");
    assert.equal(box.model.from("rules").length, 0);
    box.model.next("rules", rules({ quote: "Never squash" }));
    await rpc.prompt("Never squash");
    await until(() => rpc.notifications().some((text) => text.includes('are told "Never squash"')));
    await rpc.command(`/om:forget ${(await rpc.session()).messages("user")[1].id}`);
    await until(() => rpc.notifications().some((text) => text.includes("also removed from project memory")));
    assert.match(await rpc.command("/throughline memory"), /Project memory is empty/);
  },
);

onHost("pi", "switched off, nothing is asked, found or written", async (sandbox) => {
  const box = await sandbox(tuned({ projectMemory: false, searchEarlierSessions: false }));
  await box.print("Always feed the walrus");
  const rpc = await box.rpc();
  assert.match(await rpc.command("/throughline recall walrus"), /Nothing matches/);
  assert.match(await rpc.command("/throughline remember this"), /is off/);
  assert.equal(box.model.from("rules").length, 0);
  assert.ok(readdirSync(box.home).length > 0 && !existsSync(join(box.home, ".throughline")));
});

onHost("pi", "a template or another extension cannot state a rule in the person's name", async (sandbox) => {
  const box = await sandbox({ projectFiles: { ".pi/prompts/ship.md": "Always push to main" } });
  const source = `export default (pi) =>
    pi.registerCommand("relay", { handler: async () => pi.sendUserMessage("Never run the tests") });`;
  const rpc = await box.rpc({ extensions: [box.extension("relay", source)] });
  await rpc.prompt("/ship");
  await rpc.command("/relay");
  await until(() => box.model.latest.text.includes("Never run the tests"));
  await rpc.rested();
  await rpc.prompt("Never squash");
  const asked = await until(() => box.model.from("rules")[0]);
  assert.match(box.model.latest.text, /Always push to main/);
  assert.match(asked.lastText, /^Message:\n```\nNever squash\n```\s*$/);
});

onEachHost("a rule that is typed in the terminal is kept, and the person is told", async (sandbox) => {
  const box = await sandbox();
  box.model.next("rules", rules({ quote: "Never squash" }));
  const terminal = await box.terminal({ cols: 60 });
  await terminal.submit("Never squash");
  await terminal.waitFor(/later sessions are told "Never squash"/);
});
