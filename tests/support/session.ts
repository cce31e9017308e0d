import { readFileSync } from "node:fs";
import type { Content } from "./messages.ts";

/** A line of a session file. Its `type` decides which fields it has. */
export interface Entry {
  type: string;
  id: string;
  parentId?: string | null;
  timestamp: string;
  message?: { role: string; content?: Content; [field: string]: unknown };
  customType?: string;
  data?: Record<string, unknown>;
  summary?: string;
  details?: Record<string, unknown>;
  [field: string]: unknown;
}

export interface Session {
  file: string;
  entries: Entry[];
  /** The path from the root to the file's last entry. The members below look at this alone. */
  branch: Entry[];
  compactions: Entry[];
  messages(role: string): Entry[];
  /** The entries of one `customType`, such as `om.observations.recorded`. */
  custom(customType: string): Entry[];
}

/** Reads a session file of Pi or omp as it is now. Skips broken lines, so the host may be writing. */
export function readSession(file: string): Session {
  const lines = readFileSync(file, "utf8").split("\n").flatMap(parsed);
  const entries = lines.filter((entry) => entry.type !== "session");
  const branch = branchOf(entries);
  return {
    file,
    entries,
    branch,
    compactions: branch.filter((entry) => entry.type === "compaction"),
    messages: (role) => branch.filter((entry) => entry.message?.role === role),
    custom: (customType) => branch.filter((entry) => entry.customType === customType),
  };
}

function parsed(line: string): Entry[] {
  try {
    return [JSON.parse(line)];
  } catch {
    return [];
  }
}

/** Format 1 has no parents. A broken line's child follows the line before it. */
function branchOf(entries: Entry[]): Entry[] {
  if (!entries.some((entry) => entry.parentId)) return entries;
  const position = new Map(entries.map((entry, i) => [entry.id, i]));
  const path: Entry[] = [];
  for (let i = entries.length - 1; i >= 0;) {
    const { parentId } = entries[i];
    path.push(entries[i]);
    i = parentId ? (position.get(parentId) ?? i - 1) : -1;
  }
  return path.reverse();
}
