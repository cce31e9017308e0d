import { existsSync, mkdtempSync, readdirSync, realpathSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BIN, CHECKOUT, type HostName, HOSTS, PATH, writeFiles } from "./hosts.ts";
import { PRICE, type Usage } from "./meter.ts";
import { type Api, ScriptedModel } from "./model.ts";
import { type Exit, type Launch, Process } from "./process.ts";
import { Rpc } from "./rpc.ts";
import { serve } from "./server.ts";
import { readSession, type Session } from "./session.ts";
import { type Size, Terminal } from "./terminal.ts";

export interface SandboxOptions extends StartOptions {
  /** `openai-completions` unless given. `anthropic-messages` has signed thinking and cache markers. */
  api?: Api;
  /** 200,000 unless given. omp's own prompt and tools take about 16,000. */
  window?: number;
  /** Dollars per million tokens. `FREE` makes it a local model. */
  prices?: Usage;
  /**
   * The cache lifetime that the model declares. Pi warms ten seconds before it ends, and only if that should
   * save five cents: to see it warm, give 11 and a hundred times the usual prices.
   */
  cacheSeconds?: number;
  /** The host's global and project settings, written to wherever it keeps them. Retries are off unless set. */
  settings?: object;
  projectSettings?: object;
  /** Files by path, below the agent's folder and below the project: text, or a value to write as JSON. */
  agentFiles?: Record<string, unknown>;
  projectFiles?: Record<string, unknown>;
  /** More names for the fixture's `emit` tool, which then stands in for the host's tool of that name. */
  fakeTools?: string[];
  /** The name of the agent's provider, `mock` unless given, and fields to change in its model. */
  provider?: string;
  model?: { id?: string; [field: string]: unknown };
  /** More providers on the same server, by name, each with one model named after it and these fields changed. */
  providers?: Record<string, object>;
}

/** Given to the sandbox they hold for every start; given to one start they replace those. */
export interface StartOptions {
  /** False starts the host without this checkout. */
  throughline?: boolean;
  /** Further extensions, loaded after it. See `Sandbox.extension`. */
  extensions?: string[];
  env?: Record<string, string | undefined>;
  flags?: string[];
  /** False has Pi distrust the project. */
  trusted?: boolean;
  /** A session file to go on with. */
  resume?: string;
  /** A command that starts the host in its turn. */
  through?: string[];
}

export const FREE: Usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
const MODEL = "scripted";

/** One host, offline, with a home, a project and a scripted model of its own. Disposing of it leaves nothing. */
export class Sandbox implements AsyncDisposable {
  readonly host: HostName;
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "throughline-")));
  readonly home = join(this.root, "home");
  readonly project = join(this.root, "project");
  readonly agentDir: string;
  /** `.pi` or `.omp`. */
  readonly folder: string;
  readonly model: ScriptedModel;
  #sessions = join(this.root, "sessions");
  #fixture = join(this.root, "fixture");
  #cleanup = new AsyncDisposableStack();
  #options: SandboxOptions;
  #clockOffset = 0;

  static async create(host: HostName, options: SandboxOptions = {}): Promise<Sandbox> {
    const sandbox = new Sandbox(host, options);
    await sandbox.#configure();
    return sandbox;
  }

  private constructor(host: HostName, options: SandboxOptions) {
    this.host = host;
    this.#options = options;
    this.folder = HOSTS[host].folder;
    this.agentDir = join(this.home, this.folder, "agent");
    const { api = "openai-completions", window = 200_000, cacheSeconds } = options;
    const now = (): number => Date.now() + this.#clockOffset;
    this.model = new ScriptedModel({ api, window, cacheSeconds, results: this.#fixture, now });
    this.#cleanup.defer(() => rmSync(this.root, { recursive: true, force: true, maxRetries: 3 }));
  }

  /** Runs the prompts in print mode, and waits for the host to exit. */
  print(prompts: string | string[], options: StartOptions = {}): Promise<Exit> {
    return this.#own(new Process(this.#launch(["-p", ...[prompts].flat()], options))).finish();
  }

  async rpc(options: StartOptions = {}): Promise<Rpc> {
    const rpc = this.#own(new Rpc(this.host, this.#launch(["--mode", "rpc"], options)));
    await rpc.state();
    return rpc;
  }

  /** Starts the host's own interface, and waits until it takes input. */
  async terminal(options: StartOptions & Partial<Size> = {}): Promise<Terminal> {
    const { cols = 120, rows = 40 } = options;
    const terminal = this.#own(new Terminal(this.#launch([], options), { cols, rows }));
    const started = join(this.#fixture, `started-${terminal.pty.pid}`);
    await terminal.waitFor((screen) => existsSync(started) && screen.includes(MODEL));
    return terminal;
  }

  /** Starts any program in the project, with the host's environment. `pi` and `omp` are on its PATH. */
  spawn(command: string, args: string[], env = this.#options.env): Process {
    return this.#own(new Process({ command, args, cwd: this.project, env: this.#env(env) }));
  }

  /** The session that was written last, as its file has it now. */
  session(): Session {
    const names = readdirSync(this.#sessions).filter((name) => name.endsWith(".jsonl"));
    const files = names.map((name) => join(this.#sessions, name));
    const latest = files.sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs)[0];
    if (!latest) throw new Error(`${this.host} has written no session`);
    return readSession(latest);
  }

  /** Saves an extension's source and returns its path, for the `extensions` option. */
  extension(name: string, source: string): string {
    writeFiles(this.root, { [`${name}.ts`]: source });
    return join(this.root, `${name}.ts`);
  }

  /** Lets time pass for the model's cache and, from the next prompt on, for `Date` in the host. */
  advanceClock(seconds: number): void {
    this.#clockOffset += seconds * 1000;
    writeFiles(this.#fixture, { clock: this.#clockOffset });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#cleanup.disposeAsync();
    if (this.model.thrown.length) throw this.model.thrown[0];
  }

  async #configure(): Promise<void> {
    const { prices = PRICE, cacheSeconds, projectSettings, fakeTools = [], ...options } = this.#options;
    const { api, window } = this.model.options;
    const host = HOSTS[this.host];
    const { url } = this.#cleanup.use(await serve((body, response) => this.model.answer(body, response)));
    const anthropic = api === "anthropic-messages";
    const model = {
      id: MODEL,
      name: MODEL,
      reasoning: anthropic,
      input: ["text", "image"],
      contextWindow: window,
      maxTokens: Math.min(8000, Math.floor(window / 4)),
      cost: prices,
      promptCache: cacheSeconds && { short: cacheSeconds },
      ...options.model,
    };
    const baseUrl = anthropic ? url : `${url}/v1`;
    const mock = { baseUrl, api, apiKey: "none", ...host.provider, models: [model] };
    const others = Object.entries(options.providers ?? {}).map(([id, fields]) => [
      id,
      { ...mock, models: [{ ...model, id, name: id }], ...fields },
    ]);
    writeFiles(this.agentDir, {
      [host.modelsFile]: { providers: { [options.provider ?? "mock"]: mock, ...Object.fromEntries(others) } },
      [host.settingsFile]: { ...host.settings(), ...options.settings },
      ...options.agentFiles,
    });
    writeFiles(this.project, {
      ...(projectSettings && { [join(host.folder, host.settingsFile)]: projectSettings }),
      ...options.projectFiles,
    });
    writeFiles(this.#fixture, { tools: ["emit", ...fakeTools], clock: 0 });
    writeFiles(this.#sessions);
  }

  #launch(mode: string[], overrides: StartOptions): Launch {
    const options = { ...this.#options, ...overrides };
    const { throughline = true, extensions = [], flags = [], trusted = true, resume } = options;
    const { provider = "mock", model } = this.#options;
    const host = HOSTS[this.host];
    const loaded = [
      join(import.meta.dirname, "fixture.ts"),
      ...(throughline ? [CHECKOUT] : []),
      ...extensions,
    ];
    const args = [
      ...[
        "--model",
        `${provider}/${model?.id ?? MODEL}`,
        "--session-dir",
        this.#sessions,
        ...host.flags,
        ...flags,
      ],
      ...loaded.flatMap((path) => ["-e", path]),
      ...(this.host === "pi" ? [trusted ? "--approve" : "--no-approve"] : []),
      ...(resume ? [host.resumeFlag, resume] : []),
      ...mode,
    ];
    const [command, ...before] = [...(options.through ?? []), join(BIN, this.host)];
    return { command, args: [...before, ...args], cwd: this.project, env: this.#env(options.env) };
  }

  #env(extra?: Launch["env"]): Launch["env"] {
    const base = { PATH, HOME: this.home, TZ: "UTC", LANG: "C.UTF-8", FIXTURE_DIR: this.#fixture };
    return { ...base, ...HOSTS[this.host].env, ...extra };
  }

  #own<T extends { kill(): Promise<void> }>(child: T): T {
    return this.#cleanup.adopt(child, () => child.kill());
  }
}
