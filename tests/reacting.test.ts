// Throughline and an agent that needs what it has read.
import assert from "node:assert/strict";
import {
  assertAppendOnly,
  assertFinished,
  call,
  onEachHost,
  output,
  parallel,
  reasons,
  work,
} from "./support/index.ts";

/** Source files, and a model that fetches `batch` of those it cannot see whole until it sees them all. */
function reader({ files, tokens, batch, fetch = (path) => call("read", { path }) }) {
  const sources = Array.from({ length: files }, (_, i) => [`src/m${i}.txt`, output(`m${i}`, tokens)]);
  const agent = {
    fetched: 0,
    projectFiles: Object.fromEntries(sources),
    step: ({ text }) => {
      const seen = new Set(text.match(/m\d+ line \d+: the value is \d+/g));
      const isWhole = (source) =>
        source.match(/m\d+ line \d+: the value is \d+/g).every((row) => seen.has(row));
      const missing = sources.filter(([, source]) => !isWhole(source)).slice(0, batch);
      if (!missing.length) return "Here is the review.";
      if (agent.fetched >= 3 * files) return "I give up.";
      agent.fetched += missing.length;
      return parallel(...missing.map(([path]) => fetch(path)));
    },
  };
  return agent;
}

async function review(sandbox, agent, window) {
  const box = await sandbox({ window, projectFiles: agent.projectFiles, api: "anthropic-messages" });
  box.model.always("agent", agent.step);
  const rpc = await box.rpc();
  await rpc.prompt("Read every file in src/, then review them together.");
  assertFinished(box.model);
  const session = await rpc.session();
  assert.match(JSON.stringify(session.messages("assistant").at(-1)), /Here is the review/);
  return { box, rpc, session };
}

onEachHost("row 46: an agent that needs 80k tokens of files at once reads them once", async (sandbox) => {
  const fetch = (path) => call("bash", { command: `cat -n ${path}` });
  const agent = reader({ files: 24, tokens: 3000, batch: 2, fetch });
  const { box, rpc } = await review(sandbox, agent, 200_000);
  assert.equal(agent.fetched, 24);
  assertAppendOnly(box.model.from("agent"));
  assert.equal(box.model.requests.length, box.model.from("agent").length, "a worker ran for nothing");
  assert.match(await rpc.command("/autocompact"), /reply reserve, in [^]*Held back +\w/);
});

onEachHost(
  "row 46: above the threshold it loses at most one pass, and says why it waits",
  async (sandbox) => {
    const agent = reader({ files: 54, tokens: 3500, batch: 6 });
    const { rpc, session } = await review(sandbox, agent, 1_000_000);
    assert.deepEqual(reasons(session), ["threshold"]);
    assert.ok(agent.fetched > 54 && agent.fetched <= 2 * 54, `${agent.fetched} files were fetched`);
    assert.match(
      await rpc.command("/autocompact"),
      /Held back +the agent fetched much of an earlier cut again/,
    );
  },
);

onEachHost("row 47: 30 parallel reads that fit the window stay whole", async (sandbox) => {
  const agent = reader({ files: 30, tokens: 3500, batch: 30 });
  const { session } = await review(sandbox, agent, 1_000_000);
  assert.deepEqual([agent.fetched, reasons(session)], [30, []]);
});

onEachHost("row 48: a long specification stays whole through compactions", async (sandbox) => {
  const specification = output("requirement", 30_000).trim();
  const box = await sandbox({ agentFiles: { "compact.json": { thresholdTokens: 80_000 } } });
  const rpc = await box.rpc();
  box.model.script(work(30, 3000));
  await rpc.prompt(`Implement all of this:\n${specification}`);
  assertFinished(box.model);
  assert.ok(reasons(await rpc.session()).length > 1);
  const rows = specification.split("\n");
  for (const { text } of box.model.from("agent")) {
    const shown = new Set(text.match(/requirement line .* this one/g));
    assert.equal(rows.filter((row) => !shown.has(row)).length, 0);
  }
});
