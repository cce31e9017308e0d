// Questions about earlier facts that a recorded reply relied on, and whether the agent could still see them.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** One line of `NAME.probes`, beside `NAME.jsonl`. */
export interface Probe {
  /** The number of the reply that relies on the fact, from 1. */
  at: number;
  kind?: string;
  question: string;
  answer: string;
  /** Phrases that state the fact: all those of any one inner list. */
  evidence: string[][];
}

/** A probe whose evidence was out of view, with all that the agent could see there. */
export interface Miss {
  probe: Probe;
  context: string;
}

export function readProbes(session: string): Probe[] {
  const file = `${session.replace(/\.jsonl$/, "")}.probes`;
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n") : [];
  return lines.flatMap((line, i) => {
    if (!line.trim()) return [];
    const probe = parsed(line);
    if (!isProbe(probe))
      throw new Error(`${file}:${i + 1}: expected {"at", "question", "answer", "evidence": [["…"]]}`);
    return [probe];
  });
}

function parsed(line: string): Partial<Probe> | null {
  try {
    return JSON.parse(line);
  } catch {
    return null;
  }
}

const isProbe = (probe: Partial<Probe> | null): probe is Probe =>
  Number.isInteger(probe?.at) &&
  typeof probe?.question === "string" &&
  typeof probe.answer === "string" &&
  Array.isArray(probe.evidence) &&
  probe.evidence.every((phrases) => Array.isArray(phrases) && phrases.length > 0);

export const isInView = ({ evidence }: Probe, context: string): boolean =>
  evidence.some((phrases) => phrases.every((phrase) => context.includes(phrase)));

/** Writes what a judge needs: `misses.jsonl`, and the context that each of its lines names. */
export function keepMisses(dir: string, misses: Miss[]): void {
  for (const { probe, context } of misses) {
    const { at, kind, question, answer } = probe;
    const name = `context-${at}.txt`;
    writeFileSync(join(dir, name), context);
    appendFileSync(
      join(dir, "misses.jsonl"),
      `${JSON.stringify({ context: name, kind, question, answer })}\n`,
    );
  }
}
