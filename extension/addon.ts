import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { ADDON, buildInBackground } from "../scripts/addon.js";
import type { HostKind } from "./protocol.ts";

export interface Addon {
  Extension: new (host: HostKind, agentDir: string) => Native;
}

/** The strings are the JSON of an `Event` and its `Reply`, and of a `ModelCall` and the model's message. */
export interface Native {
  dispatch(event: string, entries: string[], fromRoot: boolean, now: number): string;
  runJob(call: (request: string) => Promise<string>): Promise<void>;
}

/** The addon, or why there is none. `building` resolves to what to tell the user when a build ends. */
export type Loaded = { addon: Addon } | { problem: string; building?: Promise<string> };

/** Loads the Rust addon, and starts to build it if it is missing. Never throws. */
export function loadAddon(): Loaded {
  try {
    // Always by path: given a package name that it cannot find, Bun fetches it from the registry.
    return existsSync(ADDON) ? { addon: createRequire(import.meta.url)(ADDON) } : buildInBackground();
  } catch (error) {
    return { problem: `Throughline is off: it could not load ${ADDON}. Install it again. ${error}` };
  }
}
