// What the bridge needs of Pi or oh-my-pi.
import type { Api, Context, Model } from "@earendil-works/pi-ai";
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Action, Change, Environment, ForkCall } from "./protocol.ts";

export interface Host {
  /** The host's own settings, as far as the addon follows them. */
  settings(): Omit<Environment, "model" | "workerModels">;
  /** Carries out an action that the two hosts carry out differently. */
  perform(action: Action, ctx: ExtensionContext): void;
  compact(ctx: ExtensionContext): Promise<unknown>;
  complete(ctx: ExtensionContext, model: Model<Api>, request: Context, options: object): Promise<object>;
  /** Sees each stored entry as it goes to the addon. */
  sending?(entry: SessionEntry): void;
}

/** Sends one of the agent's requests again, with one more message. */
export type Fork = (call: ForkCall, signal: AbortSignal) => Promise<object>;

/** `blocks`, with each `kept` placeholder replaced by the block of `original` that it names. */
export function withKept<Block>(blocks: Change["content"], original: ArrayLike<Block>): Block[] {
  return blocks.map((block) => (block.type === "kept" ? original[block.index!] : (block as Block)));
}

/** Whether `owner` has all these methods. */
export function has(owner: object | undefined, ...methods: string[]): boolean {
  return !!owner && methods.every((name) => typeof Reflect.get(owner, name) === "function");
}
