import type { HostName } from "./hosts.ts";
import { type Launch, Process } from "./process.ts";
import { readSession, type Session } from "./session.ts";
import { until } from "./until.ts";

/** A line of the host's output. The fields named here are the ones that the client reads. */
export interface RpcEvent {
  type: string;
  id?: string;
  success?: boolean;
  error?: string;
  data?: Record<string, unknown>;
  method?: string;
  message?: unknown;
  [field: string]: unknown;
}

export interface RpcState {
  sessionFile: string;
  sessionId: string;
  isStreaming: boolean;
  isCompacting: boolean;
}

/** Large, frequent, and repeated in `message_end`. */
const UNRECORDED = new Set(["message_update", "tool_execution_update"]);

/** Pi or omp in RPC mode, behind one set of methods. */
export class Rpc extends Process {
  readonly events: RpcEvent[] = [];
  #host: HostName;
  #patienceMs?: number;
  #serial = 0;

  constructor(host: HostName, launch: Launch, patienceMs?: number) {
    super(launch);
    this.#host = host;
    this.#patienceMs = patienceMs;
    let pending = "";
    // Not readline, which also splits at U+2028.
    this.child.stdout.on("data", (chunk: string) => {
      const lines = (pending + chunk).split("\n");
      pending = lines.pop() ?? "";
      const events: RpcEvent[] = lines.filter((line) => line.startsWith("{")).map((line) => JSON.parse(line));
      this.events.push(...events.filter((event) => !UNRECORDED.has(event.type)));
    });
  }

  /** Sends a prompt or a slash command, waits until the host has settled, and returns its notifications. */
  async prompt(message: string, images?: object[]): Promise<string[]> {
    const start = this.events.length;
    const { id, data } = await this.#request({ type: "prompt", message, images });
    if (data?.disposition !== "handled" && data?.agentInvoked !== false) {
      // omp accepts every prompt first, and says later that it was a command, or that it failed.
      const local = (event: RpcEvent): boolean =>
        event.id === id && (event.type === "prompt_result" || !event.success);
      const end = await this.waitFor((event) => this.#settles(event) || local(event), start);
      if (end.success === false) throw new Error(`prompt: ${end.error}`);
    }
    await until(async () => !(await this.busy()));
    return this.notifications(start);
  }

  /** Runs a slash command, and returns all that was said meanwhile. */
  async command(line: string): Promise<string> {
    return (await this.prompt(line)).join("\n");
  }

  /** Waits until no worker of Throughline's is running, and returns the session. */
  async rested(): Promise<Session> {
    await until(async () => /^ +Workers +(?!.*running)\S/m.test(await this.command("/om:status")));
    return this.session();
  }

  /** Sends any command of the host's protocol and returns its data. Rejects if the host refuses it. */
  async send<Data = Record<string, unknown>>(command: RpcEvent): Promise<Data> {
    return (await this.#request(command)).data as Data;
  }

  state(): Promise<RpcState> {
    return this.send({ type: "get_state" });
  }

  async busy(): Promise<boolean> {
    const { isStreaming, isCompacting } = await this.state();
    return isStreaming || isCompacting;
  }

  /** The session that is open now, as its file has it. */
  async session(): Promise<Session> {
    return readSession((await this.state()).sessionFile);
  }

  compact(customInstructions?: string): Promise<unknown> {
    return this.send({ type: "compact", customInstructions });
  }

  newSession(): Promise<unknown> {
    return this.send({ type: "new_session" });
  }

  /** Goes on in a new file, from just before the user message `entryId`. */
  fork(entryId: string): Promise<unknown> {
    return this.send({ type: this.#host === "pi" ? "fork" : "branch", entryId });
  }

  switchSession(sessionPath: string): Promise<unknown> {
    return this.send({ type: "switch_session", sessionPath });
  }

  /** Moves to another entry of the same file, as `/tree` does. Neither protocol can, so the fixture does it. */
  navigate(entryId: string): Promise<unknown> {
    return this.prompt(`/fixture-tree ${entryId}`);
  }

  /** What extensions have passed to `ui.notify`, from event number `start` on. */
  notifications(start = 0): string[] {
    return this.events
      .slice(start)
      .flatMap((event) => (event.method === "notify" ? String(event.message) : []));
  }

  /** The text that an extension has on the status line now. */
  status(key: string): unknown {
    return this.events.findLast((event) => event.method === "setStatus" && event.statusKey === key)
      ?.statusText;
  }

  /** Exceptions that escaped an extension's handler. */
  get extensionErrors(): RpcEvent[] {
    return this.events.filter((event) => event.type === "extension_error");
  }

  /** The first event that matches, from event number `start` on. Rejects if the host dies first. */
  waitFor(
    matches: (event: RpcEvent) => boolean,
    start = 0,
    patienceMs = this.#patienceMs,
  ): Promise<RpcEvent> {
    let next = start;
    const check = (): RpcEvent | undefined => {
      for (; next < this.events.length; next++) if (matches(this.events[next])) return this.events[next];
      if (this.code !== undefined) throw new Error(`${this.#host} exited (${this.code})\n${this.stderr}`);
    };
    const latest = (): string =>
      this.events
        .slice(-8)
        .map((event) => event.type)
        .join(", ");
    return until(check, () => `${matches}, after ${latest()}\n${this.stderr}`, patienceMs);
  }

  async #request(command: RpcEvent): Promise<RpcEvent> {
    const id = `request-${++this.#serial}`;
    const start = this.events.length;
    this.child.stdin.write(`${JSON.stringify({ ...command, id })}\n`);
    const response = await this.waitFor((event) => event.type === "response" && event.id === id, start);
    if (!response.success) throw new Error(`${command.type}: ${response.error}`);
    return response;
  }

  #settles({ type, isTerminal }: RpcEvent): boolean {
    return this.#host === "pi" ? type === "agent_settled" : type === "agent_end" && isTerminal !== false;
  }
}
