// A real model for the workers and summaries: any command that reads a prompt and prints an answer.
import { exec } from "node:child_process";
import { promisify } from "node:util";
import { type Block, blocksOf, blockText, type Request } from "../../tests/support/messages.ts";

export type Model = (request: Request, serial: number) => Block[] | Promise<Block[]>;

const PREFACE = "Below is a request to a model. Give that model's next reply, from this text alone.";
const HOW_TO_CALL =
  'To call tools, answer with only {"calls": [{"name": "…", "input": {…}}]}. Otherwise answer in plain text.';

/** Starts `command` anew for each request, so that the model knows nothing else of the session. */
export const commandModel =
  (command: string, cwd: string): Model =>
  async (request, serial) => {
    const running = promisify(exec)(command, { cwd });
    // A command that fails before it has read its input is reported by its exit code.
    running.child.stdin?.on("error", () => {}).end(asText(request));
    return asBlocks((await running).stdout.trim(), serial);
  };

function asText({ system, tools = [], messages }: Request): string {
  return [
    PREFACE,
    ...blocksOf(system).map((block) => show(block, "system")),
    ...tools.map(
      (tool) => `<tool name=${tool.name}>\n${tool.description}\n${JSON.stringify(tool.input_schema)}`,
    ),
    ...messages.flatMap(({ role, content }) => blocksOf(content).map((block) => show(block, role))),
    ...(tools.length ? [`<format>\n${HOW_TO_CALL}`] : []),
  ].join("\n\n");
}

function show(block: Block, role: string): string {
  if (block.type === "tool_use")
    return `<call id=${block.id} name=${block.name}>\n${JSON.stringify(block.input)}`;
  if (block.type === "tool_result") return `<result id=${block.tool_use_id}>\n${blockText(block)}`;
  return `<${role}>\n${blockText(block)}`;
}

function asBlocks(answer: string, serial: number): Block[] {
  if (!answer) throw new Error("the model's command printed nothing");
  const calls = callsIn(answer.replace(/^```\w*|```$/g, ""));
  if (!calls.length) return [{ type: "text", text: answer }];
  return calls.map(({ name, input }, i) => ({ type: "tool_use", id: `toolu_w${serial}_${i}`, name, input }));
}

function callsIn(json: string): Block[] {
  try {
    const { calls } = JSON.parse(json);
    return Array.isArray(calls) ? calls : [];
  } catch {
    return [];
  }
}
