import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { until } from "./until.ts";

export interface Launch {
  command: string;
  args: string[];
  cwd: string;
  env: Record<string, string | undefined>;
}

export interface Exit {
  /** The exit code, or the signal that ended it. */
  code: number | string;
  stdout: string;
  stderr: string;
}

/** A child process, with its output. */
export class Process {
  readonly child: ChildProcessWithoutNullStreams;
  stderr = "";
  code?: Exit["code"];
  #closed: Promise<unknown>;

  constructor({ command, args, cwd, env }: Launch) {
    this.child = spawn(command, args, { cwd, env });
    this.child.stdout.setEncoding("utf8");
    this.child.stderr.setEncoding("utf8").on("data", (chunk) => (this.stderr += chunk));
    // A write to a process that has died is reported as its death, by whoever waits for the answer.
    this.child.stdin.on("error", () => {});
    this.#closed = once(this.child, "close").then(
      ([code, signal]) => (this.code = code ?? signal),
      (error) => (this.code = error.message),
    );
  }

  /** Closes its input and waits for it to end by itself. */
  async finish(patienceMs?: number): Promise<Exit> {
    let stdout = "";
    this.child.stdout.on("data", (chunk) => (stdout += chunk));
    this.child.stdin.end();
    const describe = (): string => `${this.child.spawnargs.join(" ")} to exit\n${this.stderr}`;
    const { code } = await until(() => this.code !== undefined && { code: this.code }, describe, patienceMs);
    return { code, stdout, stderr: this.stderr };
  }

  /** Ends it at once, as a crash would. */
  async kill(): Promise<void> {
    this.child.kill("SIGKILL");
    this.child.stdout.destroy();
    this.child.stderr.destroy();
    await this.#closed;
  }
}
