// What the shim and the addon say to each other. `crates/host-pi/src/protocol.rs` has the other side.
import type { Context, ThinkingLevel, Usage } from "@earendil-works/pi-ai";
import type { CompactionResult, SessionBoundaryDraft } from "@earendil-works/pi-coding-agent";

export interface Addon {
  Extension: new (host: "pi" | "omp", agentDir: string) => Native;
}

export interface Native {
  dispatch(event: string, entries: string[], fromRoot: boolean, now: number): string;
  runJob(complete: (request: string) => Promise<string>): Promise<void>;
}

/** The events that have a result. Any result is null after a fault. */
export interface Results {
  describe: Description;
  start: ModelRef[];
  runStart: string;
  request: string;
  message: boolean;
  arrival: Change;
  turnEnd: SessionBoundaryDraft[];
  overflow: SessionBoundaryDraft[];
  beforeCompact: { compaction?: CompactionResult; cancel?: boolean; anchors?: string | null };
  complete: { value: string; label: string }[];
  recall: { text: string; isError: boolean };
  render: string[];
}

export type Event =
  | keyof Results
  | ("environment" | "prompt" | "runEnd" | "compacted" | "compactionEnded" | "jobEnded")
  | ("sync" | "command" | "fault" | "shutdown");

export type Result<E extends Event> = (E extends keyof Results ? Results[E] : never) | null;

export interface Description {
  commands: { name: string; description: string }[];
  tool: { name: string; description: string; parameters: object };
  shortcut: string | null;
  /** The kinds of two of our entries. */
  recap: string;
  original: string;
}

/** What a message should hold. A `kept` block stands for one of its own. */
export interface Change {
  target: { entry?: string };
  content: { type: string; index?: number }[];
}

export interface ModelRef {
  provider: string;
  id: string;
}

export type WorkerRequest = Context & { maxTokens: number };

export type NewEntry =
  { type: "custom"; customType: string; data: unknown } | ({ type: "compaction" } & CompactionResult);

export type Action =
  | { type: "notify" | "show"; text: string; level: "info" | "warning" }
  | { type: "status"; text: string | null }
  | { type: "copy"; text: string }
  | { type: "append"; entry: NewEntry }
  | { type: "spend"; entry: { kind: string; usage: Usage }; model: ModelRef }
  | { type: "runJob"; model: ModelRef; thinking: ThinkingLevel | null }
  | { type: "compact" | "dashboard" | "resync" }
  | OmpAction;

export type OmpAction =
  | { type: "steer"; settings: Record<string, object> | null }
  | { type: "rewrite"; change: Change }
  | { type: "tell"; message: object; deliverAs: "aside" | "nextTurn" };
