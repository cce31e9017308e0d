import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import type { Sandbox } from "./sandbox.ts";

/** Throughline's folder in the sandbox's project, or a file in it. */
export const pcnPath = (box: Sandbox, name = ""): string => join(box.project, box.folder, "pcn", name);

/** The tokens kept out, by all the events in an analytics store. */
export function storedKeptOut(box: Sandbox, path = pcnPath(box, "analytics.sqlite")): number {
  using store = new DatabaseSync(path, { readOnly: true, timeout: 5000 });
  return Number(store.prepare("SELECT total(kept_out) AS tokens FROM events").get()?.tokens);
}
