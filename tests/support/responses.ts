// The openai-responses API. Its reasoning is hidden: the host gets it encrypted, and pays for it when it is replayed.
import { argumentsOf, type Block, type Request } from "./messages.ts";
import { BYTES_PER_TOKEN, type Usage } from "./meter.ts";

export interface ResponsesRequest {
  instructions?: string;
  tools?: { name: string; description?: string; parameters: unknown }[];
  input: Item[];
}

interface Item {
  type?: string;
  role?: string;
  content?: string | { type: string; text?: string }[];
  call_id?: string;
  name?: string;
  arguments?: string;
  output?: Item["content"];
  encrypted_content?: string;
}

/** The same request in Anthropic's shape. */
export function fromResponses({ instructions, tools = [], input }: ResponsesRequest): Request {
  const start = input.findIndex(({ role }) => role !== "system" && role !== "developer");
  return {
    tools: tools.map(({ name, description, parameters }) => ({
      name,
      description,
      input_schema: parameters,
    })),
    system: [...parts(instructions), ...input.slice(0, start).flatMap(blocks)],
    messages: input.slice(start).map((item) => ({
      role: item.role ?? (item.output === undefined ? "assistant" : "user"),
      content: blocks(item),
    })),
  };
}

function blocks(item: Item): Block[] {
  switch (item.type) {
    case "reasoning":
      return [{ type: "thinking", thinking: Buffer.from(item.encrypted_content ?? "", "base64").toString() }];
    case "function_call":
      return [{ type: "tool_use", id: item.call_id, name: item.name, input: item.arguments }];
    case "function_call_output":
      return [{ type: "tool_result", tool_use_id: item.call_id, content: parts(item.output) }];
    default:
      return parts(item.content);
  }
}

function parts(content: Item["content"] = []): Block[] {
  if (typeof content === "string") return [{ type: "text", text: content }];
  return content.map(({ type, text }) =>
    type === "input_image" ? { type: "image" } : { type: "text", text },
  );
}

let serial = 0;

/** A reply as server-sent events. `cutOff` ends it as if it had reached the output limit. */
export function responsesEvents(reply: Block[], usage: Usage, model: string, cutOff = false): string[] {
  const output = reply.map(itemOf);
  const prompt = usage.input + usage.cacheWrite + usage.cacheRead;
  const thought = reply.map(({ thinking = "" }) => thinking).join("");
  const status = cutOff ? "incomplete" : "completed";
  const response = { id: `resp_${++serial}`, model };
  return [
    { type: "response.created", response },
    ...output.flatMap((item, output_index) => [
      { type: "response.output_item.added", output_index, item: { ...item, content: [], arguments: "" } },
      { type: "response.output_item.done", output_index, item },
    ]),
    {
      type: `response.${status}`,
      response: {
        ...response,
        status,
        output,
        incomplete_details: cutOff ? { reason: "max_output_tokens" } : null,
        usage: {
          input_tokens: prompt,
          input_tokens_details: { cached_tokens: usage.cacheRead },
          output_tokens: usage.output,
          output_tokens_details: { reasoning_tokens: Math.ceil(thought.length / BYTES_PER_TOKEN) },
          total_tokens: prompt + usage.output,
        },
      },
    },
  ].map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}`);
}

function itemOf(block: Block): object {
  const { type, id, name, text, thinking = "" } = block;
  if (type === "thinking") {
    const encrypted_content = Buffer.from(thinking).toString("base64");
    return { type: "reasoning", id: `rs_${++serial}`, summary: [], encrypted_content };
  }
  if (type === "tool_use") {
    return { type: "function_call", id: `fc_${++serial}`, call_id: id, name, arguments: argumentsOf(block) };
  }
  const content = [{ type: "output_text", text, annotations: [] }];
  return { type: "message", id: `msg_${++serial}`, role: "assistant", status: "completed", content };
}
