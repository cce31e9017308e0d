import assert from "node:assert/strict";
import { blocksOf } from "./messages.ts";
import type { Received, ScriptedModel } from "./model.ts";

/**
 * Each of the agent's requests extends the one before it, byte for byte, but for at most `compactions` of them.
 * The system prompt and the tools never change. Only the cache markers may move.
 */
export function assertAppendOnly(requests: Received[], { compactions = 0 } = {}): void {
  assert.ok(requests.length > 1, "it takes two requests to tell whether they are append only");
  const rewrites = requests.slice(1).flatMap((request, i) => {
    const before = requests[i];
    const changed = difference(head(before), head(request)) ?? difference(head(request), head(before));
    assert.ok(!changed, `request ${i + 1} changes the system prompt or the tools, ${changed}`);
    const rewrite = difference(history(before), history(request));
    return rewrite ? [`request ${i + 1}, ${rewrite}`] : [];
  });
  assert.ok(
    rewrites.length <= compactions,
    `${rewrites.length} requests rewrite history, with ${compactions} compactions:\n${rewrites.join("\n")}`,
  );
}

/** The agent played its whole script, and the model rejected nobody's request. */
export function assertFinished(model: ScriptedModel): void {
  const rejections = model.requests.flatMap(({ from, rejected }) =>
    rejected ? [`${from}: ${rejected}`] : [],
  );
  assert.deepEqual(rejections, []);
  assert.equal(model.unplayed, 0, `the agent stopped with ${model.unplayed} replies to go`);
}

/** The JSON of `value` without its cache markers, which move from one request to the next. */
export const unmarked = (value: unknown): string =>
  JSON.stringify(value, (key, inner) => (key === "cache_control" ? undefined : inner));

const head = ({ tools = [], system }: Received): string[] => [...tools, ...blocksOf(system)].map(unmarked);

const history = ({ messages }: Received): string[] =>
  messages.flatMap(({ role, content }) => blocksOf(content).map((block) => `${role} ${unmarked(block)}`));

/** Where `after` stops extending `before`, if it does. */
function difference(before: string[], after: string[]): string | undefined {
  const block = before.findIndex((text, i) => text !== after[i]);
  if (block < 0) return;
  const [was, is = ""] = [before[block], after[block]];
  let at = 0;
  while (was[at] === is[at]) at++;
  const around = (text: string): string => text.slice(Math.max(0, at - 60), at + 100);
  return `at block ${block}:\n  was ${around(was)}\n  is  ${around(is)}`;
}
