// Plays one recorded session through a real Pi process in RPC mode.
import { appendFileSync, cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { PATH, writeFiles } from "../../tests/support/hosts.ts";
import { CACHE_SECONDS, PRICE } from "../../tests/support/meter.ts";
import { Rpc } from "../../tests/support/rpc.ts";
import { serve } from "../../tests/support/server.ts";
import type { Model } from "./model.ts";
import { keepMisses } from "./probes.ts";
import { MODEL, Provider } from "./provider.ts";
import { readScript, type Run } from "./recording.ts";
import type { Score } from "./score.ts";

export interface Options {
  pi: string;
  extensions: string[];
  env: Record<string, string>;
  settings: object;
  agentFiles?: string;
  window: number;
  cutAt?: number;
  workersDown?: boolean;
  lag: number;
  model: Model;
  keep?: string;
}

/** A real model may take minutes over each of a run's workers. */
const RUN_LIMIT_MS = 3_600_000;
const MOST_NUDGES = 20;

export async function replay(file: string, options: Options): Promise<Score> {
  const { runs, results } = readScript(file, options.cutAt);
  const { keep, window, workersDown, lag, model } = options;
  const dir = keep ? join(keep, basename(file, ".jsonl")) : mkdtempSync(join(tmpdir(), "referee-"));
  const clear = (): void => rmSync(dir, { recursive: true, force: true });
  await using cleanup = new AsyncDisposableStack();
  if (keep) clear();
  else cleanup.defer(clear);

  const provider = new Provider({
    window,
    workersDown,
    lag,
    model,
    results,
    onReread: (reread) => writeFiles(dir, { reread }),
    onRequest(request, fromAgent) {
      if (keep) appendFileSync(join(dir, "requests.jsonl"), `${JSON.stringify({ fromAgent, request })}\n`);
    },
  });
  const { url } = cleanup.use(await serve((body, response) => provider.answer(JSON.parse(body), response)));
  writeFiles(dir, { "results.json": results, clock: runs[0].replies[0].sentAt });
  const pi = cleanup.adopt(startPi(dir, url, options), (started) => started.kill());

  for (const run of runs) {
    writeFiles(dir, { clock: run.replies[0].sentAt });
    await play(run, pi, provider);
    if (provider.failure) throw provider.failure;
  }
  if (keep) keepMisses(dir, provider.misses);
  const { entries } = await pi.session();
  process.stderr.write((await pi.finish()).stderr);

  const [error] = pi.extensionErrors;
  if (error) console.error(`${basename(file)}: ${error.event}: ${error.error}`);
  return {
    ...provider.score,
    ...JSON.parse(readFileSync(join(dir, "times.json"), "utf8")),
    faults: provider.score.faults + pi.extensionErrors.length,
    compactions: entries.filter((entry) => entry.type === "compaction").length,
  };
}

async function play(run: Run, pi: Rpc, provider: Provider): Promise<void> {
  async function prompt(message: string): Promise<void> {
    await pi.prompt(message);
    do await provider.quiet();
    while (await pi.busy());
  }
  provider.begin(run);
  await prompt(run.prompt);
  for (let nudges = 0; provider.replies.length; nudges++, provider.score.faults++) {
    if (nudges === MOST_NUDGES) throw new Error("the agent keeps stopping in the middle of a run");
    await prompt("Continue.");
  }
}

function startPi(dir: string, baseUrl: string, options: Options): Rpc {
  const [agent, project] = [join(dir, "agent"), join(dir, "project")];
  const model = {
    id: MODEL,
    reasoning: true,
    input: ["text", "image"],
    contextWindow: options.window,
    maxTokens: 32_000,
    cost: PRICE,
    promptCache: { short: CACHE_SECONDS },
  };
  writeFiles(project);
  writeFiles(agent, {
    "models.json": {
      providers: { referee: { baseUrl, api: "anthropic-messages", apiKey: "none", models: [model] } },
    },
    "settings.json": {
      cacheWarming: "off",
      httpIdleTimeoutMs: 0,
      retry: { enabled: false, provider: { timeoutMs: RUN_LIMIT_MS } },
      ...options.settings,
    },
  });
  if (options.agentFiles) cpSync(options.agentFiles, agent, { recursive: true });

  const beside = (name: string): string => join(import.meta.dirname, name);
  const args = [
    ...["--mode", "rpc", "--offline", "--approve", "-ne", "-ns", "-nc", "-nbt"],
    ...["--model", `referee/${MODEL}:low`, "--session-dir", join(dir, "sessions")],
    ...[beside("playback.ts"), ...options.extensions, beside("stopwatch.ts")].flatMap((path) => ["-e", path]),
  ];
  const env = { PATH, TZ: "UTC", HOME: dir, PI_CODING_AGENT_DIR: agent, REFEREE_DIR: dir, ...options.env };
  return new Rpc("pi", { command: options.pi, args, cwd: project, env }, RUN_LIMIT_MS);
}
