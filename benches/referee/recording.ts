// Turns a recorded session file into a script: the prompts to send and the replies to give.
import { type Block, type Content, textOf } from "../../tests/support/messages.ts";
import { measure } from "../../tests/support/meter.ts";
import { readSession } from "../../tests/support/session.ts";
import { type Probe, readProbes } from "./probes.ts";
import { passagesOf, type Quote, stringsUnder } from "./rereads.ts";

export interface Script {
  runs: Run[];
  /** By call id. */
  results: Record<string, Result>;
}

export interface Run {
  prompt: string;
  replies: Reply[];
}

export interface Reply {
  blocks: Block[];
  /** The earlier facts that it relies on. */
  probes: Probe[];
  /** The lines that its edits replace. */
  quotes: Quote[];
  sentAt: number;
}

export interface Result {
  name: string;
  content: ({ type: "text"; text: string } | { type: "image"; data: string; mimeType: string })[];
  isError: boolean;
  at: number;
  /** Ends the run, where the recording has no reply to this result. */
  terminate?: boolean;
}

interface Recorded {
  role: string;
  content?: Content;
  toolCallId?: string;
  isError?: boolean;
  stopReason?: string;
  excludeFromContext?: boolean;
  command?: string;
  output?: string;
}

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
/** Pi's system prompt and the played-back tools, roughly. */
const PREAMBLE_TOKENS = 660;

/** With `cutAt`, the script ends before the first request that bare Pi, not compacting, would send larger. */
export function readScript(file: string, cutAt = Infinity): Script {
  const recorder = new Recorder();
  for (const entry of readSession(file).branch) {
    const message = entry.type === "custom_message" ? { ...entry, role: "custom" } : entry.message;
    if (message) recorder.add(message as Recorded, Date.parse(entry.timestamp) || 0);
  }
  const recorded = recorder.runs.flatMap((run) => run.replies);
  for (const probe of readProbes(file)) {
    const reply = recorded[probe.at - 1];
    if (!reply) throw new Error(`a probe is at reply ${probe.at}, but there are ${recorded.length}`);
    reply.probes.push(probe);
  }
  const { results } = recorder;
  const runs = cut(recorder, cutAt);
  if (!runs.length) throw new Error("there is no reply to play");
  for (const { replies } of runs) {
    for (const { id } of replies[replies.length - 1].blocks) if (id) results[id].terminate = true;
  }
  return { runs, results };
}

function cut({ runs, results }: Script, limit: number): Run[] {
  const size = (content: Content): number => measure({ messages: [{ role: "user", content }] }).tokens;
  const resultOf = ({ id }: Block): Block[] =>
    id ? [{ type: "tool_result", content: results[id].content }] : [];
  let context = PREAMBLE_TOKENS;
  return runs.flatMap(({ prompt, replies }) => {
    context += size(prompt);
    const within = replies.filter(({ blocks }) => {
      const fits = context <= limit;
      context += size([...blocks, ...blocks.flatMap(resultOf)]);
      return fits;
    });
    return within.length ? [{ prompt, replies: within }] : [];
  });
}

class Recorder implements Script {
  runs: Run[] = [];
  results: Record<string, Result> = {};
  /** For each passage, the latest text that showed it. */
  #shownBy = new Map<string, string>();
  /** Our ids for the latest reply's calls, by their recorded ids. */
  #waiting = new Map<string | undefined, string>();
  #prompt: string[] = [];
  #calls = 0;
  #at = 0;

  add(message: Recorded, at: number): void {
    const before = this.#at;
    this.#at = Math.max(before, at);
    if (message.role === "toolResult") this.#addResult(message);
    else if (message.role === "assistant") this.#addReply(message, before || this.#at);
    else if (["user", "custom", "bashExecution"].includes(message.role)) this.#addPrompt(message);
  }

  #addPrompt({ role, content, command, output, excludeFromContext }: Recorded): void {
    if (excludeFromContext) return;
    const text = role === "bashExecution" ? `$ ${command}\n${output}` : textOf(content);
    if (text.trim()) this.#prompt.push(text);
  }

  #addResult({ toolCallId, content, isError }: Recorded): void {
    const id = this.#waiting.get(toolCallId);
    if (!id) return;
    Object.assign(this.results[id], { content: playable(content), isError: !!isError, at: this.#at });
    this.#show(textOf(content));
  }

  #addReply({ content, stopReason }: Recorded, sentAt: number): void {
    if (stopReason === "error" || stopReason === "aborted") return;
    this.#waiting = new Map();
    const blocks = (Array.isArray(content) ? content : []).flatMap((block) => this.#playableBlock(block));
    if (blocks.every((block) => block.type === "thinking")) return;

    const previous = this.runs.at(-1)?.replies.at(-1);
    if (this.#prompt.length || !previous?.blocks.some((block) => block.type === "tool_use")) {
      // A leading "/" would be taken for a command.
      this.runs.push({ prompt: this.#prompt.join("\n\n").replace(/^\//, " /") || "Continue.", replies: [] });
      this.#prompt = [];
    }
    const quotes = stringsUnder(blocks, ["oldText", "old_string"])
      .flatMap(passagesOf)
      .flatMap((passage) => {
        const source = this.#shownBy.get(passage);
        return source ? [{ passage, source }] : [];
      });
    this.runs.at(-1)?.replies.push({ blocks, probes: [], quotes, sentAt });
    for (const text of stringsUnder(blocks, ["newText", "new_string", "content"])) this.#show(text);
  }

  #playableBlock(block: Block & { arguments?: Block["input"] }): Block[] {
    const { type, text, thinking } = block;
    if (type === "text" && text?.trim()) return [{ type, text }];
    if (type === "thinking" && thinking?.trim()) return [{ type, thinking }];
    if (type !== "toolCall") return [];
    const id = `toolu_${++this.#calls}`;
    // A recorded `recall` must not reach the extension's tool of that name.
    const name = String(block.name)
      .replace(/[^\w-]/g, "_")
      .replace(/recall/, "lookup");
    this.#waiting.set(block.id, id);
    this.results[id] = { name, content: playable([]), isError: false, at: this.#at };
    return [{ type: "tool_use", id, name, input: block.arguments ?? {} }];
  }

  #show(text: string): void {
    for (const passage of passagesOf(text)) this.#shownBy.set(passage, text);
  }
}

function playable(content: Content): Result["content"] {
  const blocks = (Array.isArray(content) ? content : []).flatMap(({ type, text }): Result["content"] => {
    if (type === "image") return [{ type, data: PIXEL, mimeType: "image/png" }];
    return type === "text" && text ? [{ type, text }] : [];
  });
  return blocks.length ? blocks : [{ type: "text", text: "(no output)" }];
}
