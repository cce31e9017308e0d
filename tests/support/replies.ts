// What a test can have the scripted model say.
import type { Content } from "./messages.ts";
import { BYTES_PER_TOKEN, type Usage } from "./meter.ts";
import type { Refusal } from "./server.ts";

export interface Reply {
  thinking?: string;
  text?: string;
  calls?: Call[];
  /** Reported in place of the measured figures. */
  usage?: Partial<Usage>;
  /** Ends as if at the output limit. */
  cutOff?: boolean;
  /** An HTTP error in place of a reply. */
  error?: Refusal;
}

export interface Call {
  /** By default each call has its own. */
  id?: string;
  name: string;
  /** A string is sent as it stands, so that it can be broken JSON. */
  input?: Record<string, unknown> | string;
  /** What the fixture's tool returns. It does not travel in the arguments, which would double the context. */
  result?: { content: Content; isError?: boolean };
}

/** A call of any tool: the host's, Throughline's or a worker's. */
export const call = (name: string, input: Call["input"]): Reply => ({ calls: [{ name, input }] });

/** A call of the fixture's tool, which returns `content`. Each has its own arguments, unless `input` is given. */
export function emit(content: Content, options: Partial<Call> & { isError?: boolean } = {}): Reply {
  const { id, name = "emit", input, isError } = options;
  return { calls: [{ id, name, input, result: { content, isError } }] };
}

/** Several replies' calls, in one reply. */
export const parallel = (...replies: Reply[]): Reply => ({
  calls: replies.flatMap((reply) => reply.calls ?? []),
});

export const fail = (status: number, message = `scripted ${status}`): Reply => ({
  // Without the header, omp's client spends half a minute on its own attempts.
  error: { status, message, headers: status >= 429 ? { "retry-after-ms": "1" } : {} },
});

/** An overflow that nobody saw coming. */
export const TOO_LONG = fail(400, "prompt is too long: 213462 tokens > 200000 maximum");

/** A step that never answers. */
export const hang = (): Promise<Reply> => new Promise(() => {});

/** A step that gives the default answer once it is released. */
export function held(): { step: () => Promise<void>; release: () => void } {
  const { promise, resolve } = Promise.withResolvers<void>();
  return { step: () => promise, release: resolve };
}

/** The handle in the notice of a shortened result. */
export const handleIn = (text: string): string | undefined => /\br[0-9a-f]{10}\b/.exec(text)?.[0];

/** About `tokens` tokens of tool output, in lines that all differ and all name `label`. */
export function output(label: string, tokens: number): string {
  let text = "";
  for (let line = 1; text.length < tokens * BYTES_PER_TOKEN; line++) {
    text += `${label} line ${line}: the value is ${(line * 7919) % 10007}, as it was in the run before this one\n`;
  }
  return text;
}

/** `count` turns, each with one tool result of about `tokens` tokens, labelled `step1`, `step2` and so on. */
export const work = (count: number, tokens: number, label = "step"): Reply[] =>
  Array.from({ length: count }, (_, i) => emit(output(`${label}${i + 1}`, tokens)));
