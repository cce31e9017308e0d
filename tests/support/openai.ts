// The openai-completions API.
import { argumentsOf, type Block, blocksOf, type Content, type Request } from "./messages.ts";
import type { Usage } from "./meter.ts";

export interface OpenAiRequest {
  tools?: { function: { name: string; description?: string; parameters: unknown } }[];
  messages: Message[];
}

interface Message {
  role: string;
  content: Content;
  reasoning_content?: string;
  tool_call_id?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
}

/** The same request in Anthropic's shape. */
export function fromOpenAi({ tools = [], messages }: OpenAiRequest): Request {
  const start = messages.findIndex(({ role }) => role !== "system" && role !== "developer");
  return {
    tools: tools.map(({ function: { name, description, parameters } }) => ({
      name,
      description,
      input_schema: parameters,
    })),
    system: messages.slice(0, start).flatMap(blocks),
    messages: messages.slice(start).map((message) => ({ role: message.role, content: blocks(message) })),
  };
}

function blocks({ role, content, reasoning_content, tool_call_id, tool_calls = [] }: Message): Block[] {
  if (role === "tool") return [{ type: "tool_result", tool_use_id: tool_call_id, content }];
  return [
    ...(reasoning_content ? [{ type: "thinking", thinking: reasoning_content }] : []),
    ...blocksOf(content || []).map((part) => (part.type === "image_url" ? { ...part, type: "image" } : part)),
    ...tool_calls.map(({ id, function: call }) => ({
      type: "tool_use",
      id,
      name: call.name,
      input: call.arguments,
    })),
  ];
}

/** A reply as server-sent events. `cutOff` ends it as if it had reached the output limit. */
export function openAiEvents(reply: Block[], usage: Usage, model: string, cutOff = false): string[] {
  const calls = reply.filter((block) => block.type === "tool_use");
  const deltas = reply.map((block) => {
    if (block.type === "thinking") return { reasoning_content: block.thinking };
    if (block.type === "text") return { content: block.text };
    const call = { name: block.name, arguments: argumentsOf(block) };
    return { tool_calls: [{ index: calls.indexOf(block), id: block.id, type: "function", function: call }] };
  });
  const finished = calls.length ? "tool_calls" : "stop";
  const prompt = usage.input + usage.cacheWrite + usage.cacheRead;
  const chunks = [
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta: { role: "assistant", ...delta } }] })),
    {
      choices: [{ index: 0, delta: {}, finish_reason: cutOff ? "length" : finished }],
      usage: {
        prompt_tokens: prompt,
        completion_tokens: usage.output,
        total_tokens: prompt + usage.output,
        prompt_tokens_details: { cached_tokens: usage.cacheRead },
      },
    },
  ];
  return [...chunks.map((chunk) => `data: ${JSON.stringify({ model, ...chunk })}`), "data: [DONE]"];
}
