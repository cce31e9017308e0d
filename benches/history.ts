// Times each host's start and turns in a project with 1,000 earlier sessions of 1 GB in all, and in one with none.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { work } from "../tests/support/replies.ts";
import { Sandbox } from "../tests/support/sandbox.ts";

const SESSIONS = 1000;
const MESSAGES = 100;
const MESSAGE_BYTES = 10_000;
const VOCABULARY = 200_000;
const ROUNDS = 11;
const TURNS = 30;
const INDEXING_LIMIT_MS = 1_800_000;

interface Times {
  start: number;
  turn: number;
}

let seed = 1;

/** Words that follow Zipf's law. */
function text(bytes: number): string {
  let words = "";
  while (words.length < bytes) {
    seed = (seed * 48_271) % 2_147_483_647;
    words += `w${Math.floor(VOCABULARY ** (seed / 2_147_483_647)).toString(36)} `;
  }
  return words;
}

function writeSessions(box: Sandbox): void {
  const folder = join(box.agentDir, "sessions", "project");
  mkdirSync(folder, { recursive: true });
  const timestamp = new Date().toISOString();
  for (let session = 0; session < SESSIONS; session++) {
    const header = { type: "session", version: 3, id: `earlier-${session}`, timestamp, cwd: box.project };
    const messages = Array.from({ length: MESSAGES }, (_, i) => ({
      type: "message",
      id: `${session}-${i}`,
      parentId: i ? `${session}-${i - 1}` : null,
      timestamp,
      message: { role: "user", content: text(MESSAGE_BYTES) },
    }));
    const lines = [header, ...messages].map((entry) => `${JSON.stringify(entry)}\n`);
    writeFileSync(join(folder, `${session}.jsonl`), lines.join(""));
  }
}

async function timeSession(box: Sandbox, throughline = true): Promise<Times> {
  const launched = performance.now();
  const rpc = await box.rpc({ throughline });
  const started = performance.now();
  box.model.next("agent", ...work(TURNS - 1, 200));
  await rpc.prompt("Go on");
  const turn = (performance.now() - started) / TURNS;
  await rpc.finish();
  return { start: started - launched, turn };
}

async function waitForIndex(box: Sandbox): Promise<void> {
  const rpc = await box.rpc();
  for (const deadline = performance.now() + INDEXING_LIMIT_MS; ; await sleep(5000)) {
    const report = await rpc.command("/throughline doctor");
    const [, found, indexed] = /(\d+), of which (\d+) are indexed/.exec(report) ?? [];
    if (!(Number(found) >= SESSIONS) || performance.now() > deadline) throw new Error(report);
    if (indexed === found) break;
  }
  await rpc.finish();
}

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Takes the cases in turn, so that a change in the machine's load falls on all alike. */
async function compare(title: string, cases: Record<string, () => Promise<Times>>): Promise<void> {
  const runs = Object.entries(cases).map(([name, run]) => ({ name, run, times: [] as Times[] }));
  for (let round = 0; round < ROUNDS; round++) {
    for (const { run, times } of runs) times.push(await run());
  }
  for (const { name, times } of runs) {
    const start = median(times.map((time) => time.start)).toFixed(0);
    const turn = median(times.map((time) => time.turn)).toFixed(1);
    console.log(`${title}, ${name}: start ${start} ms, turn ${turn} ms`);
  }
}

for (const host of ["pi", "omp"] as const) {
  await using empty = await Sandbox.create(host);
  await using full = await Sandbox.create(host);
  writeSessions(full);
  const cases = {
    bare: (): Promise<Times> => timeSession(empty, false),
    "new project": (): Promise<Times> => timeSession(empty),
    [`${SESSIONS} sessions`]: (): Promise<Times> => timeSession(full),
  };
  await compare(`${host} while indexing`, cases);
  await waitForIndex(full);
  await compare(`${host} once indexed`, cases);
}
