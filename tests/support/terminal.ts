import { type IPty, spawn } from "@lydell/node-pty";
import xterm from "@xterm/headless";
import type { Launch } from "./process.ts";
import { until } from "./until.ts";

export interface Size {
  cols: number;
  rows: number;
}

const KEYS: Record<string, string> = {
  enter: "\r",
  tab: "\t",
  escape: "\x1b",
  backspace: "\x7f",
  up: "\x1b[A",
  down: "\x1b[B",
  right: "\x1b[C",
  left: "\x1b[D",
  pageup: "\x1b[5~",
  pagedown: "\x1b[6~",
};

/** A program on a real pseudo-terminal, with an emulator to read its screen. */
export class Terminal {
  readonly pty: IPty;
  /** Every byte that the program wrote, escape codes included. */
  raw = "";
  code?: number;
  #emulator: xterm.Terminal;

  constructor({ command, args, cwd, env }: Launch, size: Size) {
    this.#emulator = new xterm.Terminal({ ...size, scrollback: 10_000, allowProposedApi: true });
    this.pty = spawn(command, args, { ...size, name: "xterm-256color", cwd, env });
    this.pty.onData((data) => {
      this.raw += data;
      this.#emulator.write(data);
    });
    this.pty.onExit(({ exitCode }) => (this.code = exitCode));
    // The hosts ask the terminal about itself, and wait for the answer.
    this.#emulator.onData((answer) => this.type(answer));
  }

  type(text: string): void {
    if (this.code === undefined) this.pty.write(text);
  }

  /** Presses a key: `"q"`, `"enter"`, `"escape"`, `"down"`, `"ctrl+c"`, `"alt+n"`. */
  press(key: string): void {
    const [, modifier, letter] = /^(ctrl|alt)\+(.)$/.exec(key) ?? [];
    if (modifier)
      return this.type(modifier === "alt" ? `\x1b${letter}` : String.fromCharCode(letter.charCodeAt(0) & 31));
    if (key.length > 1 && !KEYS[key]) throw new Error(`Unknown key: ${key}`);
    this.type(KEYS[key] ?? key);
  }

  /** Types a prompt or a command that fits on one line, waits for the editor to show it, and presses Enter. */
  async submit(line: string): Promise<void> {
    const copies = (): number => this.history().split(line).length;
    const before = copies();
    this.type(line);
    await this.waitFor(() => copies() > before);
    this.press("enter");
  }

  /** Waits for the screen to match, and returns it. */
  waitFor(wanted: string | RegExp | ((screen: string) => boolean)): Promise<string> {
    const matches = (screen: string): boolean => {
      if (typeof wanted === "function") return wanted(screen);
      return typeof wanted === "string" ? screen.includes(wanted) : wanted.test(screen);
    };
    const check = (): string | undefined => {
      const screen = this.screen();
      if (matches(screen)) return screen;
      if (this.code !== undefined) throw new Error(`Exited (${this.code}) without ${wanted}:\n${screen}`);
    };
    return until(check, () => `${wanted} on this screen:\n${this.screen()}`);
  }

  /** What a person sees now. */
  screen(): string {
    return this.#lines(this.#emulator.buffer.active.baseY);
  }

  /** The screen, and all that they can scroll back to. */
  history(): string {
    return this.#lines(0);
  }

  resize({ cols, rows }: Size): void {
    this.#emulator.resize(cols, rows);
    this.pty.resize(cols, rows);
  }

  async kill(): Promise<void> {
    if (this.code === undefined) this.pty.kill("SIGKILL");
    await until(() => this.code !== undefined);
  }

  #lines(first: number): string {
    const buffer = this.#emulator.buffer.active;
    const line = (_: unknown, i: number) =>
      buffer
        .getLine(first + i)
        ?.translateToString(true)
        .trimEnd();
    return Array.from({ length: buffer.length - first }, line).join("\n");
  }
}
