import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { anthropicEvents } from "../../tests/support/anthropic.ts";
import { type Block, malformed, type Request, textOf } from "../../tests/support/messages.ts";
import { measure, type Measured, Meter, PRICE, type Usage } from "../../tests/support/meter.ts";
import { refuse, sendEvents, tooLong } from "../../tests/support/server.ts";
import { isFork, WORKER_TOOLS } from "../../tests/support/standin.ts";
import type { Model } from "./model.ts";
import { MARKER_TOOL } from "./playback.ts";
import { isInView, type Miss } from "./probes.ts";
import type { Reply, Run, Script } from "./recording.ts";
import { linesOf, toReread } from "./rereads.ts";
import { Score } from "./score.ts";

export interface ProviderOptions {
  window: number;
  workersDown?: boolean;
  /** How many of the agent's requests pass before a worker's answer arrives. */
  lag: number;
  /** Answers the workers and the host's summaries. */
  model: Model;
  results: Script["results"];
  onRequest(request: Request, fromAgent: boolean): void;
  /** Hands the played-back `read` the text that it is to return. */
  onReread(text: string): void;
}

export const MODEL = "replay";
const QUIET_MS = 25;
const LAG_POLL_MS = 2;
const SHORT_PROMPT = 500;

/** A model that plays a script's replies and keeps the score. */
export class Provider {
  readonly score = new Score();
  /** What is left of the current run. */
  replies: Reply[] = [];
  readonly misses: Miss[] = [];
  /** The first error of the workers' model, which makes the score worthless. */
  failure?: Error;
  #options: ProviderOptions;
  #meter = new Meter();
  #prompts = new Set<string>();
  #fresh: string[] = [];
  #lastPrefix?: string;
  #lastHelperAt = 0;
  /** Requests that the workers' model is still answering. */
  #unanswered = 0;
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
    while (this.#unanswered || performance.now() - this.#lastHelperAt < QUIET_MS * 2);
  }

  async answer(request: Request, response: ServerResponse): Promise<void> {
    const { score } = this;
    const { window, onRequest } = this.#options;
    const fromAgent = !!request.tools?.some((tool) => tool.name === MARKER_TOOL) && !isFork(request);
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

  async #answerHelper(request: Request, measured: Measured, response: ServerResponse): Promise<void> {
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
    const blocks = await this.#ask(request);
    if (!blocks) return refuse(response, { status: 403, message: "the referee's model failed" });
    const usage = this.#meter.charge(measured, blocks, this.#now);
    score.helpers += dollars(usage);
    if (isFork(request)) score.forks++;
    score.workerTools.push(
      ...(isFork(request) ? [WORKER_TOOLS.observer] : blocks.flatMap((block) => block.name ?? [])),
    );

    const due = score.contexts.length + (isWorker ? this.#options.lag : 0);
    while (score.contexts.length < due && this.replies.length && !response.destroyed)
      await sleep(LAG_POLL_MS);
    this.#lastHelperAt = performance.now();
    sendEvents(response, anthropicEvents(blocks, usage, MODEL));
  }

  /** The agent's next request waits for this, so that only `lag` decides when an answer arrives. */
  async #ask(request: Request): Promise<Block[] | undefined> {
    this.#unanswered++;
    try {
      return await this.#options.model(request, ++this.#serial);
    } catch (error) {
      this.failure ??= error as Error;
    } finally {
      this.#unanswered--;
    }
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
    const usage = this.#meter.charge(measured, reply.blocks, this.#now);
    sendEvents(response, anthropicEvents(reply.blocks, usage, MODEL));
    this.#repliedAt = performance.now();
    score.agentInput += dollars({ ...usage, output: 0 });
    score.agentOutput += dollars({ output: usage.output });
  }

  /** Counts the reply's probes, the short prompts so far and the last turn's lines that the request still shows. */
  #countSeen(visible: string, { probes, blocks }: Reply): void {
    const { score } = this;
    const shown = (texts: string[]): number => texts.filter((text) => visible.includes(text)).length;
    score.probes += probes.length;
    for (const probe of probes) {
      if (isInView(probe, visible)) score.probesInView++;
      else this.misses.push({ probe, context: visible });
    }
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
      probes: [],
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
}

const dollars = (usage: Partial<Usage>): number =>
  Object.entries(PRICE).reduce(
    (sum, [kind, price]) => sum + ((usage[kind as keyof Usage] ?? 0) * price) / 1e6,
    0,
  );
