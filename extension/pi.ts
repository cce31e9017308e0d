// What is particular to Pi.
import { isContextOverflow, type Message } from "@earendil-works/pi-ai";
import { copyToClipboard, getAgentDir } from "@earendil-works/pi-coding-agent";
import type {
  BoundaryResult,
  BoundaryState,
  ExtensionAPI,
  ExtensionContext,
  SessionMessageEntry,
} from "@earendil-works/pi-coding-agent";
import { type Bridge, type Host, withKept } from "./bridge.ts";

export function piHost(pi: ExtensionAPI): Host {
  return {
    kind: "pi",
    agentDir: getAgentDir(),
    listen: (bridge, registerTool) => listen(pi, bridge, registerTool),
    compaction: () => pi.getSettings().compaction,
    compact: (ctx) => new Promise((onComplete, onError) => ctx.compact({ onComplete, onError })),
    complete: (ctx, model, request, options) =>
      ctx.modelRegistry.streamSimple(model, request, options).result(),
    spend: (_ctx, { entry, model }) =>
      pi.appendUsage({ ...entry, provider: model.provider, model: model.id }),
    copy: copyToClipboard,
  };
}

function listen(pi: ExtensionAPI, bridge: Bridge, registerTool: () => void): void {
  pi.on("session_start", (_event, ctx) => {
    const commands = pi.getCommands().filter(({ source }) => source === "extension");
    const { packages = [], extensions = [] } = pi.getSettings();
    const neighbours = {
      commands: commands.map(({ name }) => name),
      sources: [...commands, ...pi.getAllTools()].map(({ sourceInfo }) => sourceInfo.path),
      listed: [...packages, ...extensions],
    };
    bridge.start(ctx, { trusted: ctx.isProjectTrusted(), neighbours });
    // Pi refuses to start if two extensions declare one tool while they load.
    registerTool();
  });
  pi.on("session_shutdown", (_event, ctx) => void bridge.send(ctx, "shutdown"));
  pi.on("session_tree", (_event, ctx) => void bridge.send(ctx, "compactionEnded"));
  pi.on("model_select", ({ model }, ctx) => bridge.refresh(ctx, model));

  pi.on("input", async ({ text, images, streamingBehavior }, ctx) => {
    if (streamingBehavior) return;
    bridge.refresh(ctx);
    bridge.send(ctx, "prompt", { text, images: images?.length ?? 0 });
    await bridge.compacting;
  });
  pi.on("before_agent_start", ({ systemPromptOptions }, ctx) => {
    const hint = bridge.send(ctx, "runStart");
    if (hint) systemPromptOptions.sections.context_management = hint;
  });
  pi.on("agent_settled", (_event, ctx) => void bridge.send(ctx, "runEnd"));

  // Any listener at a boundary makes Pi rebuild the context, which takes time and stops its cache
  // warming. So we listen only when the addon may have something to add.
  let leaveTurnEnd: (() => void) | undefined;
  let leaveSettle: (() => void) | undefined;
  pi.on("message_end", ({ message }, ctx) => {
    if (message.role !== "assistant" && message.role !== "toolResult") return;
    if (bridge.send(ctx, "message", { message })) {
      leaveTurnEnd ??= pi.on("turn_end", (event, ctx) => {
        leaveTurnEnd = void leaveTurnEnd?.();
        return atBoundary(bridge, "turnEnd", event, ctx);
      });
    }
    if (message.role !== "assistant") return;
    leaveSettle = void leaveSettle?.();
    if (isContextOverflow(message)) {
      leaveSettle = pi.on("agent_before_settle", (event, ctx) => atBoundary(bridge, "overflow", event, ctx));
    }
  });

  pi.on("session_before_compact", (event, ctx) =>
    bridge.beforeCompact(ctx, event, { overflow: event.reason === "overflow" }),
  );
  // Pi clears its screen after this event, so news of a compaction that we asked for waits for its end.
  pi.on("session_compact", ({ fromExtension }, ctx) => {
    void Promise.resolve(bridge.compacting).then(() => bridge.send(ctx, "compacted", { fromExtension }));
  });
}

function atBoundary(
  bridge: Bridge,
  boundary: "turnEnd" | "overflow",
  { entries: drafts }: BoundaryState,
  ctx: ExtensionContext,
): BoundaryResult | undefined {
  const entries = bridge.send(ctx, boundary, { drafts });
  if (!entries?.length) return;
  for (const entry of entries) {
    if (entry.type !== "context_edit" || !entry.replacement) continue;
    const { content } = (ctx.sessionManager.getEntry(entry.targetId) as SessionMessageEntry)
      .message as Message;
    entry.replacement.content = withKept<unknown>(entry.replacement.content as [], content) as [];
  }
  return { entries: [...drafts, ...entries], continue: boundary === "overflow" || undefined };
}
