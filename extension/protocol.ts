// Generated from the Rust types in crates/host-pi by `npm run -s protocol > extension/protocol.ts`.
import type { Context, ThinkingLevel, Usage } from "@earendil-works/pi-ai";
import type { SessionBoundaryDraft } from "@earendil-works/pi-coding-agent";

export const OMP_COMPACTION_KEYS = [
  "enabled",
  "thresholdTokens",
  "thresholdPercent",
  "reserveTokens",
  "keepRecentTokens",
  "supersedeReads",
  "dropUseless",
];

export const ORIGINAL = "om.original";

export type Action =
  | {
      type: "notify";
      level: "info" | "warning";
      text: string;
      /**
       * It is a command's answer, which must be seen even without an interface.
       */
      isAnswer: boolean;
    }
  | { type: "status"; text: string | null }
  | { type: "copy"; text: string }
  | { type: "append"; entry: SessionBoundaryDraft & { tokensBefore: number } }
  | { type: "spend"; entry: { kind: string; usage: Usage }; model: ModelRef }
  | { type: "runJob"; model: ModelRef; thinking: ThinkingLevel | null }
  | {
      type: "ask";
      model: ModelRef;
      request: HostRequest;
      /**
       * When to give it up.
       */
      timeoutMs: number;
      /**
       * How long a closing session waits for the answer.
       */
      closingGraceMs: number;
    }
  | { type: "compact" }
  | { type: "overlay"; settings: Record<string, object> }
  | { type: "rewrite"; change: Change }
  | { type: "queue"; message: object; deliverAs: DeliverAs }
  | { type: "dashboard" }
  | { type: "resync" };

export type Addition = {
  /**
   * The key under which the body holds its messages.
   */
  list: string;
  message: object;
  /**
   * Messages of this role that end the request stay at its end.
   */
  lastRole: string | null;
};

export type Change = {
  target: { entry?: string; call?: string; reply?: string };
  /**
   * A `kept` block stands for the message's own block at that index.
   */
  content: { type: string; index?: number }[];
  /**
   * Our note of what the change did, stored with it.
   */
  own: unknown;
};

export type CompactionAnswer =
  | { type: "ours"; compaction: object }
  | {
      type: "theirs";
      /**
       * Facts for the summary to keep, added to the messages that are summarised.
       */
      anchors: string | null;
    }
  | { type: "cancel" };

export type DeliverAs = "aside" | "nextTurn";

export type Description = {
  commands: { name: string; description: string }[];
  tool: { name: string; description: string; parameters: object };
  shortcut: Shortcut | null;
};

export type Draft = { type: string; targetId?: string };

export type Environment = {
  model?: HostModel;
  /**
   * Those of the configured worker models that the registry knows.
   */
  workerModels: Array<HostModel>;
  /**
   * Of the host's `compaction` settings, only what the person has set.
   */
  compaction: unknown;
  /**
   * oh-my-pi's `providers.cacheRetention`.
   */
  cacheRetention?: string;
  /**
   * oh-my-pi's login for this model is a subscription.
   */
  subscription?: boolean;
  /**
   * oh-my-pi's `memory.backend`.
   */
  memoryBackend?: string;
};

export type Event =
  | "describe"
  | { start: Start }
  | { environment: Environment }
  | { input: string | null }
  | { unrecognised: string }
  | { prompt: { text: string; images: number } }
  | "working"
  | "context"
  | "warming"
  | "requestKept"
  | { message: object }
  | { turnEnd: Array<Draft> }
  | "overflow"
  | "failed"
  | "cutOff"
  | "seekingCut"
  | "runEnd"
  | {
      beforeCompact: {
        /**
         * The host's word for why, such as `threshold` or `overflow`. For a command Pi says `manual`, and
         * oh-my-pi gives none.
         */
        reason?: string;
        hasInstructions: boolean;
        /**
         * The shim started it, because we asked.
         */
        ours: boolean;
      };
    }
  | { compacted: { fromExtension: boolean } }
  | "compactionEnded"
  | "jobEnded"
  | { answered: object }
  | { unpriced: Array<HostModel> }
  | "sync"
  | { command: { name: string; args: string } }
  | { complete: { name: string; prefix: string } }
  | { recall: unknown }
  | { render: { width: number; height: number; palette: Record<string, string> } }
  | { key: string }
  | { fault: string }
  | "shutdown";

export type ForkCall = {
  prompt: string;
  /**
   * On Pi: that message in the provider's own form.
   */
  addition: Addition | null;
};

export type HostKind = "pi" | "omp";

export type HostModel = {
  provider: string;
  id: string;
  api: string;
  baseUrl?: string;
  contextWindow?: number;
  maxTokens?: number;
  cost?: object;
  /**
   * The cache's lifetime in seconds, by retention.
   */
  promptCache?: object;
  /**
   * Pi asks its provider to drop thinking from before a change of the history.
   */
  sendsDropBlock?: boolean;
};

export type HostRequest = { context: Context; options: object };

export type Internal =
  | "hiddenMessage"
  | "directAppend"
  | "session"
  | "settings"
  | "requestHook"
  | "replyHook"
  | "resultHook"
  | "persistence"
  | "rewrite"
  | "screen"
  | "stream"
  | "usage"
  | "extensionPaths"
  | "masking";

export type ModelCall = { complete: HostRequest } | { fork: ForkCall };

export type ModelRef = { provider: string; id: string };

export type Neighbours = {
  /**
   * Every command, ours included. Pi numbers those with the same name: `pcn:1`, `pcn:2`.
   */
  commands: Array<string>;
  /**
   * The files of extensions that are loaded.
   */
  sources: Array<string>;
  /**
   * Pi's `packages` and `extensions` settings, which may name what is not loaded.
   */
  listed: unknown[];
};

export type Recalled = {
  text: string;
  isError: boolean;
  /**
   * To send after the text: the block at this index in this entry, which is a message or an
   * `om.original` record.
   */
  images: { entry: string; block: number }[];
};

export type Reply = {
  actions: Array<Action>;
  /**
   * For `describe`.
   */
  description: Description | null;
  /**
   * For `start`: the models to look up for each `environment`.
   */
  workerModels: Array<ModelRef>;
  /**
   * For `unrecognised`: it was a command of ours, and is not for the model.
   */
  handled: boolean;
  /**
   * For `prompt` and `working`: the text to add to the system prompt.
   */
  hint: string | null;
  /**
   * For `context`: by `provider/id`, the time up to which that model's replies are sent without their
   * thinking.
   */
  staleThinking: Record<string, number>;
  /**
   * For `context`: the request ends in a hidden message of ours, which must not be billed as a prompt.
   */
  isFollowUp: boolean;
  /**
   * For `warming`: stop, because the history has changed and no later request could read that cache.
   */
  stopWarming: boolean;
  /**
   * For `message`, on Pi: send `turnEnd` when this turn is over.
   */
  awaitTurnEnd: boolean;
  /**
   * For `message`, on oh-my-pi: store it with this change.
   */
  change: Change | null;
  /**
   * For `turnEnd`, `overflow`, `cutOff` and `failed`, on Pi: the entries to append.
   */
  drafts: SessionBoundaryDraft[];
  /**
   * For `beforeCompact`.
   */
  compaction: CompactionAnswer | null;
  /**
   * For `complete`: the arguments that could follow the command.
   */
  completions: Array<string>;
  /**
   * For `recall`.
   */
  recalled: Recalled | null;
  /**
   * For `render`.
   */
  lines: Array<string>;
};

export type Shortcut = { key: string; description: string; command: string; args: string };

export type Start = {
  cwd: string;
  sessionId: string;
  sessionFile?: string;
  subagent: boolean;
  trusted: boolean;
  hasUi: boolean;
  /**
   * `tui`, `rpc`, `print` or `json`.
   */
  mode: string;
  neighbours: Neighbours;
  missing: Array<Internal>;
};
