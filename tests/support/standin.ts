// Answers summary and worker requests with filler of a realistic size.
// The filler carries no facts: it tests cost and wiring, never the quality of a prompt.
import { type Block, blocksOf, blockText, type Request } from "./messages.ts";

export const WORKER_TOOLS = {
  observer: "record_observations",
  reflector: "record_reflections",
  dropper: "drop_observations",
} as const;

const SOURCES_PER_OBSERVATION = 3;
const OBSERVATION_BYTES = 200;
const REFLECTIONS_PER_RUN = 2;
const SUMMARY_BYTES = 8500;
const FORK_OBSERVATIONS = 10;
const FORK_OBSERVATION_BYTES = 400;
const NOTES_BYTES = 800;

/** Calls each worker tool that the request declares, once. `serial` makes the ids and summaries differ. */
export function standIn(request: Request, serial: number): Block[] {
  if (isFork(request)) return [{ type: "text", text: JSON.stringify(answerFork(lastText(request), serial)) }];
  const tools = (request.tools ?? []).filter((tool) => ARGUMENTS.has(tool.name));
  if (!tools.length) return [{ type: "text", text: filler(`Summary ${serial}:`, SUMMARY_BYTES) }];
  const last = blocksOf(request.messages.at(-1)?.content);
  const answered = last.at(-1)?.type === "tool_result";
  const calls = tools.flatMap(({ name, input_schema }, i): Block[] => {
    const input = !answered && ARGUMENTS.get(name)?.(last.map(blockText).join("\n"), input_schema);
    return input ? [{ type: "tool_use", id: `toolu_w${serial}_${i}`, name, input }] : [];
  });
  return calls.length ? calls : [{ type: "text", text: "Done." }];
}

/** Whether it is the agent's request, tools included, with one more message that asks for observations. */
export const isFork = (request: Request): boolean =>
  !!request.tools?.some((tool) => !ARGUMENTS.has(tool.name)) &&
  lastText(request).includes(WORKER_TOOLS.observer);

const lastText = ({ messages }: Request): string =>
  blocksOf(messages.findLast(({ role }) => role !== "system")?.content).at(-1)?.text ?? "";

function answerFork(prompt: string, serial: number): object {
  const ids = sourceIds(prompt);
  const observations = Array.from({ length: FORK_OBSERVATIONS }, (_, i) => {
    const cited = Math.round((i * (ids.length - 1)) / (FORK_OBSERVATIONS - 1));
    return {
      content: filler(`Fact ${serial}.${i}:`, FORK_OBSERVATION_BYTES),
      relevance: "medium",
      sourceEntryIds: ids.slice(cited, cited + 1),
    };
  });
  return { observations, notes: filler(`Notes ${serial}:`, NOTES_BYTES) };
}

/** The entries that an observer is shown. */
export const sourceIds = (text: string): string[] => matches(text, /^\[Source entry id: ([^\]\s]+)\]/gm);

/** The observations that a worker, a summary or a view lists. */
export const observationIds = (text: string): string[] => matches(text, /^\[([0-9a-f]{12})\] \d{4}-/gm);

const matches = (text: string, pattern: RegExp): string[] => [
  ...new Set(text.matchAll(pattern).map((match) => match[1])),
];

const filler = (label: string, bytes: number): string =>
  `${label} `.padEnd(bytes, "some words that stand in for a note ");

type Answer = (text: string, schema: unknown) => Record<string, unknown> | false;

const observe: Answer = (text, schema) => {
  const ids = sourceIds(text);
  const dated = JSON.stringify(schema).includes('"timestamp"');
  const observations = [];
  for (let i = 0; i < ids.length; i += SOURCES_PER_OBSERVATION) {
    observations.push({
      ...(dated && { timestamp: "2026-01-01 00:00" }),
      content: filler(`Note on ${ids[i]}:`, OBSERVATION_BYTES),
      relevance: "medium",
      sourceEntryIds: ids.slice(i, i + SOURCES_PER_OBSERVATION),
    });
  }
  const wantsNotes = JSON.stringify(schema).includes('"notes"');
  return (
    observations.length > 0 && { observations, ...(wantsNotes && { notes: filler("Notes:", NOTES_BYTES) }) }
  );
};

const reflect: Answer = (text) => {
  const reflections = observationIds(text)
    .slice(-REFLECTIONS_PER_RUN)
    .map((id) => ({
      content: filler(`Lesson from ${id}:`, OBSERVATION_BYTES),
      supportingObservationIds: [id],
    }));
  return reflections.length > 0 && { reflections };
};

const drop: Answer = (text) => {
  const ids = observationIds(text);
  return ids.length > 0 && { ids: ids.slice(0, Math.ceil(ids.length / 3)) };
};

const ARGUMENTS = new Map<string | undefined, Answer>([
  [WORKER_TOOLS.observer, observe],
  [WORKER_TOOLS.reflector, reflect],
  [WORKER_TOOLS.dropper, drop],
]);
