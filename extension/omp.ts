// What is particular to oh-my-pi. Each internal is used only if it was found.
import { isContextOverflow } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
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
import { type Action, OMP_COMPACTION_KEYS } from "./protocol.ts";

/** Subscribes to omp's events, and returns the bridge that forwards them. */
export function connect(omp: ExtensionAPI, addon: Addon): Bridge {
  const originals = new Originals(omp);
  let internals: Internals;
  /** omp's context never goes stale, and has all that the bridge uses of Pi's. */
  let ctx: ExtensionContext & OmpContext;
  let overlay: Overlay = {};
  /**
   * The agent's own stream function once it is found, which applies the person's settings and limits for each
   * provider.
   */
  let stream: core.StreamFn = streamSimple;
  /** The model that the addon was last told of. */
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
        compaction: Object.fromEntries(OMP_COMPACTION_KEYS.map((key) => [key, chosen(`compaction.${key}`)])),
        memoryBackend: chosen("memory.backend") as string | undefined,
        cacheRetention: chosen("providers.cacheRetention") as string | undefined,
        subscription: !!model && (ctx as OmpContext).modelRegistry.isUsingOAuth?.(model),
      };
    },
    perform,
    // The session's method if there is one, since the context's clears the screen.
    compact: async (ctx) => (internals.with("screen") ?? ctx).compact(),
    complete: (_ctx, model, request, options) =>
      complete(stream, ctx, model as never, { ...request, messages: mask(request.messages) }, options),
    sending: (entry) => originals.note(entry),
  };
  const bridge = new Bridge(host, new addon.Extension("omp", omp.pi.getAgentDir()));

  omp.on("session_start", async (_event, own) => {
    // One instance outlives its sessions, so the hooks are installed only once.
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

  /** Reports prompts and requests, puts our hint in the system prompt, and keeps each request for a fork. */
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
      const isInPlace = hint === last && (!hint || prompt.includes(hint));
      if (isInPlace) return;
      hooked.setSystemPrompt(prompt.filter((part) => part !== last).concat(hint ?? []));
    });
    if (!hooked) omp.on("context", () => void working());
    omp.on("before_agent_start", ({ prompt, images, systemPrompt }) => {
      // Only a prompt that finds the agent idle is reported.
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

  /**
   * Lets the addon change each reply and result before omp stores it. A change made later, in `context`,
   * would keep omp's cache markers from ever moving past that message.
   */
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
      omp.on("message_end", ({ message }) => {
        if (message.role === "assistant") arrives(message as Stored);
      });
    }

    const resultArrives = async <Result extends Stored>(result: Result): Promise<Result> => {
      // Wait until earlier messages are stored, so that the addon sees them before this result.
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

  /**
   * Tells the addon if the model has changed. omp has no event for that, and it may happen in the middle of a
   * run.
   */
  function followModel(): void {
    if (ctx.model !== knownModel) bridge.contain("environment", () => bridge.refresh(ctx));
  }

  /** Saves the original of each message that omp rewrites, and keeps those records on every branch. */
  function followRewrites(): void {
    const { sessionManager }: OmpContext = ctx;
    const keep = (): void => bridge.contain("original", () => originals.keepRewritten(sessionManager));
    const store = internals.with("rewrite")?.sessionManager;
    if (store) {
      // Save the originals before omp writes the file, so that it never lacks a text, even for a moment.
      const rewriteEntries = store.rewriteEntries.bind(store);
      store.rewriteEntries = () => {
        keep();
        return rewriteEntries();
      };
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
    let beforeBranch: ReturnType<typeof sessionManager.getEntries> = [];
    omp.on("session_before_branch", () => void (beforeBranch = sessionManager.getEntries()));
    omp.on("session_branch", () => originals.carryOver(beforeBranch.splice(0), sessionManager));
    omp.on("session_tree", () => originals.carryOver(sessionManager.getEntries(), sessionManager));
  }

  /** Reports moves to another session or branch, overflows, the ends of runs, compactions and shutdown. */
  function followSession(): void {
    // A move ends any compaction that we asked for. The event also brings the addon the new branch.
    const moved = (): void => void bridge.send(ctx, "compactionEnded");
    omp.on("session_switch", moved);
    omp.on("session_branch", moved);
    omp.on("session_tree", moved);
    omp.on("session_shutdown", () => bridge.close(ctx));
    omp.on("message_end", ({ message }) => {
      if (message.role === "assistant" && isContextOverflow(message as never)) bridge.send(ctx, "overflow");
    });
    omp.on("agent_end", ({ willContinue }) => {
      if (!willContinue) bridge.send(ctx, "runEnd");
    });

    let reason: string | undefined;
    omp.on("auto_compaction_start", (event) => {
      reason = event.reason;
      // This also shows us the turn's results, which omp may shorten without asking.
      bridge.refresh(ctx);
      bridge.send(ctx, "seekingCut");
    });
    omp.on("auto_compaction_end", () => (reason = undefined));
    omp.on("session_before_compact", (event) => bridge.beforeCompact(ctx, event as never, reason));
    // omp may redraw its transcript after this event, which would erase our notices, so they wait a tick.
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
            ?.sessionManager.appendCustomMessageEntry(action.entry.customType, content, /* display */ false);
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
        const entry = sessionManager.getEntry(action.change.target.entry!)!;
        const { message } = entry as { message: core.AgentMessage };
        // In place, as omp's own pruning does: omp would treat a copy as a new message, and store both.
        originals.change(message as Stored, action.change, entry);
        core.invalidateMessageCache?.(message);
        session.agent.replaceMessages(session.buildDisplaySessionContext().messages);
        session.sessionManager.rewriteEntries().catch((error) => bridge.fault("rewrite", error));
      }
    }
  }
}
