// What is particular to Pi.
import { isContextOverflow, type Message, type StopReason } from "@earendil-works/pi-ai";
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import type {
  ExtensionAPI,
  ExtensionContext,
  SessionBoundaryDraft,
  SessionManager,
  SessionMessageEntry,
} from "@earendil-works/pi-coding-agent";
import type { Addon } from "./addon.ts";
import { Bridge } from "./bridge.ts";
import { has, withKept } from "./host.ts";
import { withImages } from "./images.ts";
import { Requests } from "./pi-requests.ts";
import type { Action, Event, Internal } from "./protocol.ts";

/** The event for each stop reason after which the addon may get the run going again. */
const FAILURES: Partial<Record<StopReason, Event>> = { error: "failed", length: "cutOff" };

/** Subscribes to Pi's events, and returns the bridge that forwards them. */
export function connect(pi: ExtensionAPI, addon: Addon): Bridge {
  const requests = new Requests(pi);
  const bridge = new Bridge(
    {
      settings: () => ({ compaction: pi.getSettings().compaction }),
      perform: (action, ctx) => perform(pi, action, ctx),
      compact: (ctx) => new Promise((onComplete, onError) => ctx.compact({ onComplete, onError })),
      complete: (...call) => requests.complete(...call),
    },
    new addon.Extension("pi", getAgentDir()),
  );
  followSession(pi, bridge);
  followTurns(pi, bridge);
  followRequests(pi, bridge, requests);
  return bridge;
}

function followSession(pi: ExtensionAPI, bridge: Bridge): void {
  pi.on("session_start", (_event, ctx) => {
    const commands = pi.getCommands().filter(({ source }) => source === "extension");
    const { packages = [], extensions = [] } = pi.getSettings();
    const neighbours = {
      commands: commands.map(({ name }) => name),
      sources: [...commands, ...pi.getAllTools()].map(({ sourceInfo }) => sourceInfo.path),
      listed: [...packages, ...extensions],
    };
    const appends = has(ctx.sessionManager, "appendCompaction", "appendContextEdit");
    const missing: Internal[] = appends ? [] : ["directAppend"];
    if (!has(ctx.sessionManager, "appendCustomMessageEntry")) missing.push("hiddenMessage");
    bridge.start(ctx, { trusted: ctx.isProjectTrusted(), subagent: false, neighbours, missing });
  });
  pi.on("session_shutdown", (_event, ctx) => bridge.close(ctx));
  // A move in the tree ends any compaction that we asked for. The event also brings the addon the new branch.
  pi.on("session_tree", (_event, ctx) => void bridge.send(ctx, "compactionEnded"));
  pi.on("model_select", ({ model }, ctx) => bridge.refresh(ctx, model));

  pi.on("session_before_compact", (event, ctx) => bridge.beforeCompact(ctx, event, event.reason));
  // Pi clears its screen after this event, so news of a compaction that we asked for waits for its end.
  pi.on("session_compact", ({ fromExtension }, ctx) => {
    void Promise.resolve(bridge.compacting).then(() => bridge.send(ctx, { compacted: { fromExtension } }));
  });
}

function followTurns(pi: ExtensionAPI, bridge: Bridge): void {
  pi.on("input", ({ text, images, streamingBehavior }, ctx) => {
    if (bridge.send(ctx, { unrecognised: text })?.handled) return { action: "handled" };
    // The agent is at work, and only a prompt that finds it idle is reported.
    if (streamingBehavior) return;
    bridge.refresh(ctx);
    bridge.send(ctx, { prompt: { text, images: images?.length ?? 0 } });
  });
  pi.on("before_agent_start", ({ systemPromptOptions }, ctx) => {
    const hint = bridge.send(ctx, "working")?.hint;
    if (hint) systemPromptOptions.sections.context_management = hint;
  });
  pi.on("agent_settled", (_event, ctx) => void bridge.send(ctx, "runEnd"));

  // Any listener at a boundary makes Pi rebuild the context, which takes time and stops its cache
  // warming. So we listen only when the addon may have something to add.
  let stopAtTurnEnd: (() => void) | undefined;
  let stopAtSettle: (() => void) | undefined;
  const draftsFor = (ctx: ExtensionContext, event: Event): SessionBoundaryDraft[] =>
    bridge.send(ctx, event)?.drafts.map((draft) => withStoredBlocks(draft, ctx)) ?? [];
  pi.on("message_end", ({ message }, ctx) => {
    if (message.role !== "assistant" && message.role !== "toolResult") return;
    if (bridge.send(ctx, { message })?.awaitTurnEnd) {
      stopAtTurnEnd ??= pi.on("turn_end", ({ entries }, ctx) => {
        stopAtTurnEnd?.();
        stopAtTurnEnd = undefined;
        const drafts = draftsFor(ctx, { turnEnd: entries });
        return drafts.length ? { entries: [...entries, ...drafts] } : undefined;
      });
    }
    if (message.role !== "assistant") return;
    stopAtSettle?.();
    const failure = isContextOverflow(message) ? "overflow" : FAILURES[message.stopReason];
    if (!failure) return;
    stopAtSettle = pi.on("agent_before_settle", ({ entries }, ctx) => {
      const drafts = draftsFor(ctx, failure);
      return drafts.length ? { entries: [...entries, ...drafts], continue: true } : undefined;
    });
  });
  // Whoever cancels Pi's own recovery means the run to end.
  pi.on("session_compact_failed", ({ aborted, reason }) => {
    if (aborted && reason === "overflow") stopAtSettle?.();
  });
}

function followRequests(pi: ExtensionAPI, bridge: Bridge, requests: Requests): void {
  pi.on("context", ({ messages }, ctx) => {
    const { isFollowUp = false, staleThinking: stale = {} } = bridge.send(ctx, "context") ?? {};
    requests.isFollowUp = isFollowUp;
    // Leaves out thinking that the model would refuse. The messages are a copy, so the session keeps it.
    if (!Object.keys(stale).length) return;
    for (const reply of messages) {
      if (reply.role === "assistant" && reply.timestamp <= stale[`${reply.provider}/${reply.model}`]) {
        reply.content = reply.content.filter(({ type }) => type !== "thinking");
      }
    }
  });

  // Only a turn's first request is the agent's. Pi's cache warming passes through the same hook, with a
  // request that allows one token of output and so is no use for a fork.
  let isAgentsRequest = false;
  pi.on("turn_start", (_event, ctx) => {
    isAgentsRequest = true;
    // The last turn's results are all stored now, and its request can still be forked.
    bridge.send(ctx, "working");
  });
  pi.on("before_provider_request", ({ payload }, ctx) => {
    if (isAgentsRequest) bridge.keepRequest(ctx, requests.forkOf(ctx, payload as Record<string, unknown>));
    isAgentsRequest = false;
  });
  pi.on("cache_warming_decision", (_event, ctx) =>
    bridge.send(ctx, "warming")?.stopWarming ? { action: "stop" } : undefined,
  );
}

function perform(pi: ExtensionAPI, action: Action, ctx: ExtensionContext): void {
  if (action.type === "spend") {
    return pi.appendUsage({ ...action.entry, provider: action.model.provider, model: action.model.id });
  }
  if (action.type !== "append") return;
  const entry = withStoredBlocks(action.entry, ctx);
  const session = ctx.sessionManager as SessionManager;
  if (entry.type === "custom") pi.appendEntry(entry.customType, entry.data);
  if (entry.type === "context_edit") session.appendContextEdit(entry.targetId, entry.replacement);
  if (entry.type === "custom_message") {
    session.appendCustomMessageEntry?.(entry.customType, entry.content, /* display */ false);
  }
  if (entry.type === "compaction") {
    const { summary, firstKeptEntryId, tokensBefore, details } = entry;
    session.appendCompaction(summary, firstKeptEntryId, tokensBefore, details, /* fromHook */ true);
  }
}

/**
 * Fills in the blocks that `draft` only refers to (images, and blocks that an edit keeps), and returns it.
 */
function withStoredBlocks<Draft extends SessionBoundaryDraft>(draft: Draft, ctx: ExtensionContext): Draft {
  if (draft.type === "custom_message") draft.content = withImages(draft.content, ctx.sessionManager);
  if (draft.type !== "context_edit" || !draft.replacement) return draft;
  const { content } = (ctx.sessionManager.getEntry(draft.targetId) as SessionMessageEntry).message as Message;
  draft.replacement.content = withKept<unknown>(draft.replacement.content as [], content) as [];
  return draft;
}
