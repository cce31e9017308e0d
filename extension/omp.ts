// What is particular to oh-my-pi. Each internal is used only if it was found.
import { isContextOverflow } from "@earendil-works/pi-ai";
import { copyToClipboard, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import * as core from "@oh-my-pi/pi-agent-core";
import { streamSimple } from "@oh-my-pi/pi-ai";
import type { ExtensionAPI, ExtensionContext as OmpContext } from "@oh-my-pi/pi-coding-agent";
import type { Addon } from "./addon.ts";
import { Bridge } from "./bridge.ts";
import type { Host } from "./host.ts";
import { withImages } from "./images.ts";
import { findInternals, type Internals } from "./omp-internals.ts";
import { Originals, type Stored } from "./omp-originals.ts";
import { complete, forkOf, type Mask } from "./omp-requests.ts";
import { leaveScreenAlone } from "./omp-screen.ts";
import type { Overlay } from "./omp-settings.ts";
import type { Action } from "./protocol.ts";

/** Those of omp's `compaction` settings that the addon follows. */
const COMPACTION_KEYS = [
  "enabled",
  "thresholdTokens",
  "thresholdPercent",
  "reserveTokens",
  "keepRecentTokens",
  "supersedeReads",
  "dropUseless",
];

export function connect(omp: ExtensionAPI, addon: Addon): Bridge {
  const originals = new Originals(omp);
  let internals: Internals;
  /** omp's context never goes stale, and has all that the bridge uses of Pi's. */
  let ctx: ExtensionContext & OmpContext;
  let overlay: Overlay = {};
  /** The agent's own, which applies the person's settings and limits for each provider. */
  let stream: core.StreamFn = streamSimple;
  let knownModel: unknown;

  const mask: Mask = (value) => {
    if (internals.missing.includes("masking")) throw new Error("oh-my-pi's secrets cannot be masked");
    return internals.with("masking")?.obfuscator?.obfuscateObject(value) ?? value;
  };
  const host: Host = {
    settings() {
      const { chosen = () => undefined } = internals.settings;
      const model = (knownModel = (ctx as OmpContext).model);
      return {
        compaction: Object.fromEntries(COMPACTION_KEYS.map((key) => [key, chosen(`compaction.${key}`)])),
        memoryBackend: chosen("memory.backend") as string | undefined,
        cacheRetention: chosen("providers.cacheRetention") as string | undefined,
        subscription: !!model && (ctx as OmpContext).modelRegistry.isUsingOAuth?.(model),
      };
    },
    perform,
    // The context's own method would clear the screen for it.
    compact: async (ctx) => (internals.with("screen") ?? ctx).compact(),
    complete: (_ctx, model, request, options) =>
      complete(stream, ctx, model as never, { ...request, messages: mask(request.messages) }, options),
    copy: copyToClipboard,
    sending: (entry) => originals.note(entry),
  };
  const bridge = new Bridge(host, new addon.Extension("omp", omp.pi.getAgentDir()));

  omp.on("session_start", async (_event, own) => {
    if (!ctx) {
      internals = await findInternals(omp, own);
      ctx = own as typeof ctx;
      internals.settings.adjust?.(() => overlay);
      const onScreen = own.mode === "tui" && internals.with("screen");
      if (onScreen) leaveScreenAlone(onScreen);
      followRequests();
      followMessages();
      followRewrites();
      followSession();
    }
    const sources = internals.with("extensionPaths")?.extensionRunner?.getExtensionPaths() ?? [];
    const { subagent, missing } = internals;
    bridge.start(ctx, {
      trusted: true,
      subagent,
      missing,
      neighbours: { commands: [], sources, listed: [] },
    });
  });
  return bridge;

  function followRequests(): void {
    const working = (): string | undefined => {
      bridge.contain("environment", () => bridge.refresh(ctx));
      return bridge.send(ctx, "working")?.hint ?? undefined;
    };
    // Unlike before_agent_start, this also runs when a hidden message starts the run.
    const hooked = internals.with("requestHook")?.agent;
    let hint: string | undefined;
    hooked?.addBeforeModelCallHook(() => {
      const prompt = hooked.state.systemPrompt;
      const last = hint;
      hint = working();
      if (hint === last && (!hint || prompt.includes(hint))) return;
      hooked.setSystemPrompt(prompt.filter((part) => part !== last).concat(hint ?? []));
    });
    if (!hooked) omp.on("context", () => void working());
    omp.on("before_agent_start", ({ prompt, images, systemPrompt }) => {
      if (internals.with("session")?.agent?.state.isStreaming) return;
      bridge.refresh(ctx);
      const hint = bridge.send(ctx, { prompt: { text: prompt, images: images?.length ?? 0 } })?.hint;
      return hint && !hooked ? { systemPrompt: [...systemPrompt, hint] } : undefined;
    });

    const agent = internals.with("stream")?.agent;
    if (!agent) return;
    stream = agent.streamFn;
    agent.streamFn = (...request) => {
      bridge.keepRequest(ctx, forkOf(stream, mask, ...request));
      return stream(...request);
    };
  }

  /** A message that is changed later, in `context`, would hold omp's cache markers back for good. */
  function followMessages(): void {
    const arrives = (message: Stored): void => {
      followModel();
      const change = bridge.send(ctx, { message })?.change;
      if (change) bridge.contain("message", () => originals.change(message, change));
    };
    const replies = internals.with("replyHook")?.agent;
    if (replies) {
      const { transformAssistantMessage } = replies;
      replies.transformAssistantMessage = async (message, signal) => {
        await transformAssistantMessage?.(message, signal);
        arrives(message as Stored);
      };
    } else {
      omp.on(
        "message_end",
        ({ message }) => void (message.role === "assistant" && arrives(message as Stored)),
      );
    }

    const resultArrives = async <Result extends Stored>(result: Result): Promise<Result> => {
      await internals.with("persistence")?.settleInFlightMessagePersistence();
      const message = { role: "toolResult", ...result };
      arrives(message);
      return message;
    };
    const results = internals.with("resultHook")?.agent;
    if (!results) {
      return omp.on("tool_result", async ({ toolCallId, toolName, content, details, isError }) => {
        await resultArrives({ toolCallId, toolName, content, details, isError } as Stored);
      });
    }
    // Unlike tool_result, this follows every other extension's change, and skips the tools that a script calls.
    const { afterToolCall } = results;
    results.afterToolCall = async (call, signal) => {
      const theirs = await afterToolCall?.(call, signal);
      const {
        content = call.result.content,
        details = call.result.details,
        isError = call.isError,
      } = theirs ?? {};
      const { id: toolCallId, name: toolName } = call.toolCall;
      const stored = await resultArrives({ toolCallId, toolName, content, details, isError });
      return stored.content === content ? theirs : { ...theirs, content: stored.content };
    };
  }

  /** omp has no event for a change of model, which may come in the middle of a run. */
  function followModel(): void {
    if (ctx.model !== knownModel) bridge.contain("environment", () => bridge.refresh(ctx));
  }

  function followRewrites(): void {
    const { sessionManager }: OmpContext = ctx;
    const keep = (): void => bridge.contain("original", () => originals.keepRewritten(sessionManager));
    const store = internals.with("rewrite")?.sessionManager;
    if (store) {
      // So that the file never lacks a text, not even for a moment.
      const rewriteEntries = store.rewriteEntries.bind(store);
      store.rewriteEntries = () => (keep(), rewriteEntries());
    } else {
      omp.on("before_agent_start", keep);
      omp.on("agent_end", keep);
      omp.on("auto_compaction_end", keep);
      omp.on("session_before_switch", keep);
      omp.on("session_before_branch", keep);
      omp.on("session_before_tree", keep);
      omp.on("session_shutdown", keep);
    }

    // A branch goes on in a new file, without the entries of the others.
    let left: ReturnType<typeof sessionManager.getEntries> = [];
    omp.on("session_before_branch", () => void (left = sessionManager.getEntries()));
    omp.on("session_branch", () => originals.carryOver(left.splice(0), sessionManager));
    omp.on("session_tree", () => originals.carryOver(sessionManager.getEntries(), sessionManager));
  }

  function followSession(): void {
    const moved = (): void => void bridge.send(ctx, "compactionEnded");
    omp.on("session_switch", moved);
    omp.on("session_branch", moved);
    omp.on("session_tree", moved);
    omp.on("session_shutdown", () => bridge.close(ctx));
    omp.on("message_end", ({ message }) => {
      if (message.role === "assistant" && isContextOverflow(message as never)) bridge.send(ctx, "overflow");
    });
    omp.on("agent_end", ({ willContinue }) => void (willContinue || bridge.send(ctx, "runEnd")));

    let reason: string | undefined;
    omp.on("auto_compaction_start", (event) => {
      reason = event.reason;
      // This also shows us the turn's results, which omp may shorten without asking.
      bridge.refresh(ctx);
    });
    omp.on("auto_compaction_end", () => (reason = undefined));
    omp.on("session_before_compact", (event) =>
      bridge.beforeCompact(ctx, event as never, { overflow: reason === "overflow", automatic: !!reason }),
    );
    // omp may draw its transcript again after this event, without the notices.
    omp.on("session_compact", ({ fromExtension }, { setTimeout }) => {
      setTimeout(() => bridge.send(ctx, { compacted: { fromExtension } }));
    });
  }

  function perform(action: Action): void {
    const { sessionManager, modelRegistry }: OmpContext = ctx;
    switch (action.type) {
      case "append":
        if (action.entry.type === "custom") omp.appendEntry(action.entry.customType, action.entry.data);
        if (action.entry.type === "custom_message") {
          const content = withImages(action.entry.content, sessionManager);
          internals
            .with("hiddenMessage")
            ?.sessionManager.appendCustomMessageEntry(action.entry.customType, content, false);
        }
        return;
      case "spend": {
        const { provider, id: model } = action.model;
        const { kind: purpose, usage } = action.entry;
        const api = modelRegistry.find(provider, model)?.api ?? "";
        const place = { sessionId: sessionManager.getSessionId(), parentId: sessionManager.getLeafId() };
        const store = internals.with("usage")!.sessionManager;
        return void store.appendModelUsage(
          { purpose, api, provider, model, usage, stopReason: "stop" },
          place,
        );
      }
      case "overlay":
        overlay = action.settings as Overlay;
        return;
      case "queue":
        return omp.sendMessage(action.message as never, action);
      case "rewrite": {
        const session = internals.with("rewrite")!;
        const entry = sessionManager.getEntry(action.id)!;
        const { message } = entry as { message: core.AgentMessage };
        // In place, as omp's own pruning does it: it would take a copy for a new message, and store both.
        originals.change(message as Stored, action.change, entry);
        core.invalidateMessageCache?.(message);
        session.agent.replaceMessages(session.buildDisplaySessionContext().messages);
        session.sessionManager.rewriteEntries().catch((error) => bridge.fault("rewrite", error));
      }
    }
  }
}
