// Replays recorded sessions through real Pi, against a model on loopback, and scores what Pi sends.
import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import { parseArgs } from "node:util";
import { ADDON, ROOT } from "../../scripts/addon.js";
import { standIn } from "../../tests/support/standin.ts";
import { commandModel } from "./model.ts";
import { type Options, replay } from "./replay.ts";
import { row, type Score } from "./score.ts";

const USAGE = `Usage: npm run score -- [options] SESSION.jsonl...

  --bare              Pi without this checkout
  --ext PATH          A further extension, file or package folder; may be repeated
  --settings JSON     Merged into Pi's settings.json
  --agent-files DIR   Copied into Pi's agent folder (compact.json, pcn/config.yaml)
  --env K=V           Added to Pi's environment; may be repeated
  --pi PATH           Pi's command
  --window N          The model's window (200000)
  --cut-at TOKENS     Ends each session where bare Pi's context, never compacted, would pass this size
  --workers-down      Refuses every worker's request with a 403
  --model COMMAND     Answers workers and summaries in place of filler: reads a prompt, prints a reply
  --lag N             A worker's answer arrives after N more of the agent's requests, or when the run ends (0)
  --keep DIR          Keeps each session file, its requests.jsonl, and for a judge its misses.jsonl
  --jobs N            Sessions at once (1, which timings need)
  --json              Prints JSON

Probes are read from SESSION.probes, if there is one. docs/performance.md has the method.`;

function quit(message: string): never {
  console.error(message);
  process.exit(2);
}

function positive(flag: string, text: string): number {
  return /^[1-9]\d*$/.test(text)
    ? Number(text)
    : quit(`--${flag} takes a whole number above 0, not "${text}"`);
}

// npm starts a script in the package's root, wherever the user was.
const fromUser = (path: string): string => resolve(process.env.INIT_CWD ?? "", path);

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    bare: { type: "boolean" },
    ext: { type: "string", multiple: true, default: [] },
    settings: { type: "string", default: "{}" },
    "agent-files": { type: "string" },
    env: { type: "string", multiple: true, default: [] },
    pi: { type: "string", default: "pi" },
    window: { type: "string", default: "200000" },
    "cut-at": { type: "string" },
    "workers-down": { type: "boolean" },
    model: { type: "string" },
    lag: { type: "string", default: "0" },
    keep: { type: "string" },
    jobs: { type: "string", default: "1" },
    json: { type: "boolean" },
    help: { type: "boolean" },
  },
});
if (values.help || !positionals.length) quit(USAGE);
// Without its addon the extension stays off, and the score would be bare Pi's.
if (!values.bare && !existsSync(ADDON))
  quit("There is no addon to score. Run `npm run build`, or pass --bare.");

const options: Options = {
  pi: values.pi.includes("/") ? fromUser(values.pi) : values.pi,
  extensions: [...(values.bare ? [] : [ROOT]), ...values.ext.map(fromUser)],
  env: Object.fromEntries(values.env.map((pair) => pair.split(/=(.*)/s))),
  settings: JSON.parse(values.settings),
  agentFiles: values["agent-files"] && fromUser(values["agent-files"]),
  window: positive("window", values.window),
  cutAt: values["cut-at"] === undefined ? undefined : positive("cut-at", values["cut-at"]),
  workersDown: values["workers-down"],
  lag: values.lag === "0" ? 0 : positive("lag", values.lag),
  model: values.model ? commandModel(values.model, fromUser(".")) : standIn,
  keep: values.keep && fromUser(values.keep),
};

const files = positionals.map(fromUser);
const scores: (Score | undefined)[] = [];
const queue = files.entries();
async function playQueue(): Promise<void> {
  for (const [i, file] of queue) {
    try {
      scores[i] = await replay(file, options);
    } catch (error) {
      console.error(`${basename(file)}: ${(error as Error).message}`);
      process.exitCode = 1;
    }
  }
}
await Promise.all(Array.from({ length: positive("jobs", values.jobs) }, playQueue));

const rows = Object.fromEntries(
  scores.flatMap((score, i) => (score ? [[basename(files[i], ".jsonl"), row([score])]] : [])),
);
if (!process.exitCode) rows.total = row(scores as Score[]);
if (values.json) console.log(JSON.stringify(rows));
else console.table(rows);
