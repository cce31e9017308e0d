import { writeFileSync } from "node:fs";
import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { join } from "node:path";
import { anthropicEvents, signatureOf } from "./anthropic.ts";
import { type Block, blocksOf, blockText, malformed, messageBlocks, type Request } from "./messages.ts";
import { measure, Meter } from "./meter.ts";
import { fromOpenAi, openAiEvents } from "./openai.ts";
import type { Reply } from "./replies.ts";
import { fromResponses, responsesEvents } from "./responses.ts";
import { type Refusal, refuse, sendEvents, tooLong } from "./server.ts";
import { isFork, standIn, WORKER_TOOLS } from "./standin.ts";

/** How each API's requests are read and its replies are written. */
const APIS = {
  "anthropic-messages": { read: (raw: Request): Request => raw, events: anthropicEvents },
  "openai-completions": { read: fromOpenAi, events: openAiEvents },
  "openai-responses": { read: fromResponses, events: responsesEvents },
};

export type Api = keyof typeof APIS;

/** Who asks. `fork` is the forked observer, `summary` the host's summariser, and `warm` Pi keeping its cache alive. */
export type Asker = "agent" | keyof typeof WORKER_TOOLS | "fork" | "rules" | "summary" | "warm";

/** A request as it arrived. `system`, `tools` and `messages` are in Anthropic's shape on every API. */
export interface Received extends Request {
  from: Asker;
  /** The body as it was sent. */
  raw: Record<string, unknown>;
  headers: IncomingHttpHeaders;
  /** All that the model can read, and the part of it in the last message. */
  text: string;
  lastText: string;
  tokens: number;
  /** Why the model refused it, as a provider would have. */
  rejected?: string;
  /** Whether the host hung up before the answer. */
  cancelled: boolean;
}

/** A string is a plain text reply. Nothing gives the default answer. To delay or hang, await something. */
export type Step =
  Reply | string | ((request: Received) => Reply | string | void | Promise<Reply | string | void>);

export interface ModelOptions {
  api: Api;
  window: number;
  cacheSeconds?: number;
  /** The folder in which the fixture's tool finds its results. */
  results: string;
  now: () => number;
}

/** A model that follows a script. By default the agent gets "Done.", and the workers get the stand-in's filler. */
export class ScriptedModel {
  readonly requests: Received[] = [];
  /** What the test's own steps threw. The sandbox fails the test with it. */
  readonly thrown: unknown[] = [];
  /** A rule of the provider's own: why it would refuse this request, if it would. */
  rule?: (request: Received) => string | undefined;
  #queued = new Map<Asker, Step[]>();
  #standing = new Map<Asker, Step>();
  readonly options: ModelOptions;
  #meter: Meter;
  #serial = 0;

  constructor(options: ModelOptions) {
    this.options = options;
    this.#meter = new Meter(options.cacheSeconds);
  }

  /** Queues the agent's next replies. */
  script(...steps: (Step | Step[])[]): void {
    this.next("agent", ...steps.flat());
  }

  /** Queues the next replies to `asker`, one for each request. */
  next(asker: Asker, ...steps: Step[]): void {
    this.#queued.set(asker, [...(this.#queued.get(asker) ?? []), ...steps]);
  }

  /** Answers `asker` with `step` whenever nothing is queued. */
  always(asker: Asker, step: Step): void {
    this.#standing.set(asker, step);
  }

  /** The requests so far from any of `askers`. */
  from(...askers: Asker[]): Received[] {
    return this.requests.filter((request) => askers.includes(request.from));
  }

  /** The agent's latest request. */
  get latest(): Received {
    return this.from("agent").at(-1)!;
  }

  /** How many of the agent's scripted replies have not been asked for. */
  get unplayed(): number {
    return this.#queued.get("agent")?.length ?? 0;
  }

  async answer(body: string, response: ServerResponse): Promise<void> {
    const { api, window, now } = this.options;
    const anthropic = api === "anthropic-messages";
    const raw = JSON.parse(body);
    const { system, tools, messages }: Request = APIS[api].read(raw);
    const request = { system, tools, messages };
    const measured = measure(request);
    const { text, tokens, prefixes } = measured;
    // OpenAI caches without being asked.
    if (!anthropic) prefixes[prefixes.length - 1].breakpoint = true;

    const lastText = blocksOf(messages.at(-1)?.content).map(blockText).join("\n");
    const from = askerOf(request, raw);
    const received: Received = {
      ...request,
      from,
      raw,
      headers: response.req.headers,
      text,
      lastText,
      tokens,
      cancelled: false,
    };
    const refusal = tokens > window ? tooLong(tokens, window) : invalid(request, this.rule?.(received));
    received.rejected = refusal?.message;
    this.requests.push(received);
    response.on("close", () => (received.cancelled = !response.writableEnded));
    if (refusal) return refuse(response, refusal);

    const reply = await this.#reply(received);
    if (reply.error) return refuse(response, reply.error);
    const blocks = this.#blocks(reply) ?? this.#byDefault(received);
    const usage = { ...this.#meter.charge(measured, blocks, now()), ...reply.usage };
    sendEvents(response, APIS[api].events(blocks, usage, raw.model, reply.cutOff));
  }

  async #reply(request: Received): Promise<Reply> {
    const step = this.#queued.get(request.from)?.shift() ?? this.#standing.get(request.from);
    try {
      const reply = typeof step === "function" ? await step(request) : step;
      return typeof reply === "string" ? { text: reply } : (reply ?? {});
    } catch (error) {
      this.thrown.push(error);
      return { error: { status: 400, message: "a step of the script threw" } };
    }
  }

  #blocks({ thinking, text, calls }: Reply): Block[] | undefined {
    if (thinking === undefined && text === undefined && !calls) return;
    const uses = (calls ?? []).map(({ name, input, result, id = `call_${++this.#serial}` }): Block => {
      if (result) {
        const stored = JSON.stringify({ ...result, content: blocksOf(result.content) });
        writeFileSync(join(this.options.results, id), stored);
      }
      return { type: "tool_use", id, name, input: input ?? { label: id } };
    });
    return [
      ...(thinking ? [{ type: "thinking", thinking }] : []),
      ...(text ? [{ type: "text", text }] : []),
      ...uses,
    ];
  }

  #byDefault(request: Received): Block[] {
    if (request.from in WORKER_TOOLS || request.from === "fork") return standIn(request, ++this.#serial);
    // Not the stand-in's long filler, which omp takes for a repetition loop.
    const text = request.from === "summary" ? `The host's summary ${++this.#serial}.` : "Done.";
    return [{ type: "text", text }];
  }
}

function askerOf(request: Request, raw: Record<string, unknown>): Asker {
  if (isFork(request)) return "fork";
  const { tools = [] } = request;
  const worker = Object.entries(WORKER_TOOLS).find(([, name]) => tools.some((tool) => tool.name === name));
  if (worker) return worker[0] as Asker;
  if (tools.some((tool) => tool.name === "record_rules")) return "rules";
  if ((raw.max_tokens ?? raw.max_completion_tokens) === 1) return "warm";
  // omp's handoff keeps the agent's tools, for the cache, and forbids their use.
  const forbidden = JSON.stringify(raw.tool_choice ?? "").includes('"none"');
  return tools.length && !forbidden ? "agent" : "summary";
}

function invalid(request: Request, brokenRule?: string): Refusal | undefined {
  const forged = messageBlocks(request).some(
    (block) => block.signature && block.signature !== signatureOf(block),
  );
  const message = forged
    ? "a thinking block does not match its signature"
    : (malformed(request) ?? brokenRule);
  return message ? { status: 400, message } : undefined;
}
