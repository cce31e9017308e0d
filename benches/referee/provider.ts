import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { anthropicEvents } from "../../tests/support/anthropic.ts";
import { type Block, malformed, type Request, textOf } from "../../tests/support/messages.ts";
import { measure, type Measured, Meter, PRICE, type Usage } from "../../tests/support/meter.ts";
import { refuse, sendEvents, tooLong } from "../../tests/support/server.ts";
import { standIn } from "../../tests/support/standin.ts";
import { MARKER_TOOL } from "./playback.ts";
import type { Reply, Run, Script } from "./recording.ts";
import { Score } from "./score.ts";
import { linesOf, toReread } from "./sight.ts";

export interface ProviderOptions {
  window: number;
  workersDown?: boolean;
  results: Script["results"];
  onRequest(request: Request, fromAgent: boolean): void;
  /** Hands the played-back `read` the text that it is to return. */
  onReread(text: string): void;
}

export const MODEL = "replay";
const QUIET_MS = 25;
const SHORT_PROMPT = 500;

/** A model that plays a script's replies and keeps the score. */
export class Provider {
  readonly score = new Score();
  /** What is left of the current run. */
  replies: Reply[] = [];
  #options: ProviderOptions;
  #meter = new Meter();
  #prompts = new Set<string>();
  #fresh: string[] = [];
  #lastPrefix?: string;
  #lastHelperAt = 0;
  #repliedAt?: number;
  #serial = 0;
  #now = 0;

  constructor(options: ProviderOptions) {
    this.#options = options;
  }

  begin(run: Run): void {
    this.replies = [...run.replies];
    this.#now = run.replies[0].sentAt;
    this.#repliedAt = undefined;
    if (run.prompt.length <= SHORT_PROMPT) this.#prompts.add(run.prompt.trim());
  }

  /** Resolves once background requests have stopped arriving. */
  async quiet(): Promise<void> {
    do await sleep(QUIET_MS);
    while (performance.now() - this.#lastHelperAt < QUIET_MS * 2);
  }

  async answer(request: Request, response: ServerResponse): Promise<void> {
    const { score } = this;
    const { window, onRequest } = this.#options;
    const fromAgent = !!request.tools?.some((tool) => tool.name === MARKER_TOOL);
    if (fromAgent && this.#repliedAt) score.turnMs.push(performance.now() - this.#repliedAt);
    if (!fromAgent) this.#lastHelperAt = performance.now();
    const measured = measure(request);
    onRequest(request, fromAgent);
    if (malformed(request)) score.faults++;
    if (measured.tokens > window) {
      score.faults++;
      return refuse(response, tooLong(measured.tokens, window));
    }
    return fromAgent
      ? this.#answerAgent(measured, response)
      : this.#answerHelper(request, measured, response);
  }

  #answerHelper(request: Request, measured: Measured, response: ServerResponse): void {
    const { score } = this;
    const isWorker = !!request.tools?.length;
    score[isWorker ? "workerCalls" : "summaryCalls"]++;
    if (isWorker && this.#options.workersDown) {
      return refuse(response, {
        status: 403,
        type: "permission_error",
        message: "this model is not available",
      });
    }
    const blocks = standIn(request, ++this.#serial);
    score.helpers += dollars(this.#send(response, measured, blocks));
    score.workerTools.push(...blocks.flatMap((block) => block.name ?? []));
  }

  async #answerAgent(measured: Measured, response: ServerResponse): Promise<void> {
    const { score } = this;
    await this.quiet();
    if (response.destroyed) return;
    const reply = this.#nextReply(measured.text);
    this.#now = reply.sentAt;
    score.contexts.push(measured.tokens);
    const extendsLast = !this.#lastPrefix || measured.prefixes.some(({ key }) => key === this.#lastPrefix);
    if (!extendsLast) score.rewrites++;
    this.#lastPrefix = measured.prefixes.at(-1)?.key;
    this.#countSeen(measured.text, reply);
    const usage = this.#send(response, measured, reply.blocks);
    this.#repliedAt = performance.now();
    score.agentInput += dollars({ ...usage, output: 0 });
    score.agentOutput += dollars({ output: usage.output });
  }

  /** Counts the reply's terms, the short prompts so far and the last turn's lines that the request still shows. */
  #countSeen(visible: string, { needs, blocks }: Reply): void {
    const { score } = this;
    const shown = (texts: string[]): number => texts.filter((text) => visible.includes(text)).length;
    score.needed += needs.length;
    score.unseen += needs.length - shown(needs);
    score.prompts += this.#prompts.size;
    score.promptsSeen += shown([...this.#prompts]);
    score.freshLines += this.#fresh.length;
    score.freshSeen += shown(this.#fresh);
    this.#fresh = blocks.flatMap(({ text, thinking, id = "" }) =>
      linesOf(text ?? thinking ?? textOf(this.#options.results[id]?.content)),
    );
  }

  /** The next recorded reply, preceded by a `read` when it edits lines that are out of sight. */
  #nextReply(visible: string): Reply {
    const extra = (block: Block, sentAt: number): Reply => ({
      blocks: [block],
      needs: [],
      quotes: [],
      sentAt,
    });
    const reply = this.replies.shift();
    if (!reply) return extra({ type: "text", text: "Nothing more to do." }, this.#now);
    const text = toReread(reply.quotes, visible);
    if (!text) return reply;
    this.replies.unshift({ ...reply, quotes: [] });
    this.#options.onReread(text);
    const path =
      reply.blocks.map(({ input }) => typeof input === "object" && input.path).find(Boolean) ?? "file";
    const id = `toolu_again${++this.score.rereads}`;
    return extra({ type: "tool_use", id, name: "read", input: { path } }, reply.sentAt);
  }

  #send(response: ServerResponse, measured: Measured, blocks: Block[]): Usage {
    const usage = this.#meter.charge(measured, blocks, this.#now);
    sendEvents(response, anthropicEvents(blocks, usage, MODEL));
    return usage;
  }
}

const dollars = (usage: Partial<Usage>): number =>
  Object.entries(PRICE).reduce(
    (sum, [kind, price]) => sum + ((usage[kind as keyof Usage] ?? 0) * price) / 1e6,
    0,
  );
