// Model requests in Anthropic's shape, which the scripted model and the referee both work in.

export interface Request {
  system?: Content;
  tools?: Block[];
  messages: { role: string; content: Content }[];
}

export type Content = string | Block[] | null | undefined;

/** A content block or a tool's declaration. Its `type` decides which fields it has. */
export interface Block {
  type?: string;
  text?: string;
  thinking?: string;
  signature?: string;
  id?: string;
  name?: string;
  /** In a reply, a string is sent as it stands, so that it can be broken JSON. */
  input?: Record<string, unknown> | string;
  tool_use_id?: string;
  content?: Content;
  description?: string;
  input_schema?: unknown;
  cache_control?: unknown;
}

export const blocksOf = (content: Content): Block[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);

export const messageBlocks = (request: Request): Block[] =>
  request.messages.flatMap((message) => blocksOf(message.content));

export const textOf = (content: Content): string =>
  blocksOf(content)
    .filter((block) => block.type === "text")
    .map((block) => block.text)
    .join("\n");

/** The text of each tool result, oldest first. */
export const toolResults = (request: Request): string[] =>
  messageBlocks(request).flatMap((block) => (block.type === "tool_result" ? blockText(block) : []));

/** Everything in a block that a model reads. */
export function blockText(block: Block): string {
  if (block.type === "tool_result") return blocksOf(block.content).map(blockText).join("\n");
  if (block.type === "tool_use") return `${block.name}\n${strings(block.input)}`;
  if (block.input_schema) return JSON.stringify([block.name, block.description, block.input_schema]);
  return block.text ?? block.thinking ?? "";
}

function strings(value: unknown): string {
  if (value && typeof value === "object") return Object.values(value).map(strings).join("\n");
  return String(value ?? "");
}

export const argumentsOf = ({ input }: Block): string =>
  typeof input === "string" ? input : JSON.stringify(input);

/** Why a real provider would reject the request, if it would. */
export function malformed(request: Request): string | undefined {
  const blocks = messageBlocks(request);
  const ids = (type: string, field: "id" | "tool_use_id"): string =>
    blocks
      .filter((block) => block.type === type)
      .map((block) => block[field])
      .sort()
      .join();
  if (ids("tool_use", "id") !== ids("tool_result", "tool_use_id"))
    return "tool calls and results do not pair";
  if (blocks.some((block) => block.type === "text" && !block.text?.trim())) return "a text block is empty";
}
