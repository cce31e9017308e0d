import { WORKER_TOOLS } from "../../tests/support/standin.ts";

/** What is counted while one session plays. */
export class Score {
  /** Dollars. */
  agentInput = 0;
  agentOutput = 0;
  helpers = 0;
  /** Tokens in each of the agent's requests. */
  contexts: number[] = [];
  probes = 0;
  probesInView = 0;
  prompts = 0;
  promptsSeen = 0;
  freshLines = 0;
  freshSeen = 0;
  rereads = 0;
  compactions = 0;
  rewrites = 0;
  workerCalls = 0;
  /** Those of the workers' calls that repeat the agent's request. */
  forks = 0;
  workerTools: string[] = [];
  summaryCalls = 0;
  /** Runs that stopped early, extension errors, overflows, and requests that a provider would reject. */
  faults = 0;
  hookMs: number[] = [];
  turnMs: number[] = [];
  rssMb = 0;
}

type Count = { [Key in keyof Score]: Score[Key] extends number ? Key : never }[keyof Score];

/** One row of the table, for one session or for all. */
export function row(scores: Score[]): Record<string, number | string> {
  const sum = (key: Count): number => total(scores.map((score) => score[key]));
  const all = (key: "contexts" | "hookMs" | "turnMs"): number[] => scores.flatMap((score) => score[key]);
  const percent = (part: Count, whole: Count): number => (100 * sum(part)) / (sum(whole) || 1);
  const contexts = all("contexts");
  const workerTools = scores.flatMap((score) => score.workerTools);
  return {
    requests: contexts.length,
    bill: round(sum("agentInput") + sum("helpers"), 2),
    helpers: round(sum("helpers"), 2),
    output: round(sum("agentOutput"), 2),
    meanK: round(total(contexts) / contexts.length / 1000, 1),
    peakK: round(quantile(contexts, 1) / 1000, 0),
    probes: sum("probes"),
    verbatim: round(percent("probesInView", "probes"), 1),
    words: round(percent("promptsSeen", "prompts"), 1),
    fresh: round(percent("freshSeen", "freshLines"), 1),
    rereads: sum("rereads"),
    compactions: sum("compactions"),
    rewrites: sum("rewrites"),
    workerCalls: sum("workerCalls"),
    forks: sum("forks"),
    workers: Object.values(WORKER_TOOLS)
      .map((name) => workerTools.filter((used) => used === name).length)
      .join("/"),
    summaryCalls: sum("summaryCalls"),
    faults: sum("faults"),
    hookP50: round(quantile(all("hookMs"), 0.5), 2),
    hookP99: round(quantile(all("hookMs"), 0.99), 2),
    turnP50: round(quantile(all("turnMs"), 0.5), 1),
    rssMb: round(Math.max(...scores.map((score) => score.rssMb)), 0),
  };
}

const total = (values: number[]): number => values.reduce((a, b) => a + b, 0);

const round = (value: number, digits: number): number => Number(value.toFixed(digits));

const quantile = (values: number[], q: number): number =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(q * values.length))] ?? 0;
