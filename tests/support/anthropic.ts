// The anthropic-messages API.
import { hash } from "node:crypto";
import { argumentsOf, type Block } from "./messages.ts";
import type { Usage } from "./meter.ts";

/** A reply as server-sent events. `cutOff` ends it as if it had reached the output limit. */
export function anthropicEvents(blocks: Block[], usage: Usage, model: string, cutOff = false): string[] {
  const input = {
    input_tokens: usage.input,
    cache_read_input_tokens: usage.cacheRead,
    cache_creation_input_tokens: usage.cacheWrite,
  };
  const finished = blocks.some((block) => block.type === "tool_use") ? "tool_use" : "end_turn";
  return [
    { type: "message_start", message: { id: "msg_0", role: "assistant", model, content: [], usage: input } },
    ...blocks.flatMap((block, index) => {
      const [start, ...deltas] = pieces(block);
      return [
        { type: "content_block_start", index, content_block: start },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ];
    }),
    {
      type: "message_delta",
      delta: { stop_reason: cutOff ? "max_tokens" : finished },
      usage: { output_tokens: usage.output },
    },
    { type: "message_stop" },
  ].map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}`);
}

export const signatureOf = ({ thinking = "" }: Block): string => hash("sha1", thinking, "base64");

function pieces(block: Block): object[] {
  switch (block.type) {
    case "thinking":
      return [
        { type: "thinking", thinking: "" },
        { type: "thinking_delta", thinking: block.thinking },
        { type: "signature_delta", signature: signatureOf(block) },
      ];
    case "tool_use":
      return [
        { ...block, input: {} },
        { type: "input_json_delta", partial_json: argumentsOf(block) },
      ];
    default:
      return [
        { type: "text", text: "" },
        { type: "text_delta", text: block.text },
      ];
  }
}
