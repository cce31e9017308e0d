// What is particular to oh-my-pi. docs/hosts.md lists the internals that this relies on.
import { isContextOverflow } from "@earendil-works/pi-ai";
import { copyToClipboard, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Context, type Message, type Model, streamSimple } from "@oh-my-pi/pi-ai";
import type { AgentSession, ExtensionAPI } from "@oh-my-pi/pi-coding-agent";
import type { Addon } from "./addon.ts";
import { Bridge } from "./bridge.ts";
import { type Host, withKept } from "./host.ts";
import type { Action, Change } from "./protocol.ts";

type Stored = { content: unknown[]; providerPayload?: unknown };

export function connect(omp: ExtensionAPI, addon: Addon): Bridge {
  /** This instance's own: each subagent has another, with other settings. */
  let session: AgentSession;
  let ownGroup: AgentSession["settings"]["getGroup"];
  let overlay: Record<string, object> = {};

  const host: Host = {
    settings() {
      // A subagent's settings are a copy with every default filled in, so the root's say what was chosen.
      const isChosen = ([key]: [string, unknown]): boolean =>
        omp.pi.settings.isConfigured(`compaction.${key}` as "compaction.enabled");
      return {
        compaction: Object.fromEntries(Object.entries(ownGroup("compaction")).filter(isChosen)),
        memoryBackend: session.settings.get("memory.backend"),
        cacheRetention: session.settings.get("providers.cacheRetention"),
        subscription: !!session.model && session.modelRegistry.isUsingOAuth(session.model),
      };
    },
    perform,
    compact: async (ctx) => ctx.compact(),
    complete(_ctx, found, { systemPrompt, tools, messages }, options) {
      const model = found as unknown as Model;
      const context = { systemPrompt: [systemPrompt], tools, messages: masked(messages) } as Context;
      const apiKey = session.modelRegistry.resolver(model, session.sessionId);
      return streamSimple(model, context, { ...options, apiKey }).result();
    },
    copy: copyToClipboard,
  };
  const bridge = new Bridge(host, new addon.Extension("omp", omp.pi.getAgentDir()));

  omp.on("session_start", (_event, own) => {
    const agents = omp.pi.AgentRegistry.global().list();
    const agent = agents.find(({ session }) => session?.sessionManager === own.sessionManager);
    if (!agent?.session) throw new Error("Throughline is off: oh-my-pi does not list this session");
    // omp's context never goes stale, and has all that the bridge uses of Pi's.
    const ctx = own as unknown as ExtensionContext;
    if (!session) {
      session = agent.session;
      followRequests(ctx);
      followMessages(ctx);
      followSession(ctx);
    }
    const neighbours = {
      commands: [],
      sources: session.extensionRunner?.getExtensionPaths() ?? [],
      listed: [],
    };
    bridge.start(ctx, { trusted: true, subagent: agent.kind === "sub", neighbours });
  });
  return bridge;

  function followRequests(ctx: ExtensionContext): void {
    const { agent, settings } = session;
    ownGroup = settings.getGroup.bind(settings);
    settings.getGroup = (name) => (overlay[name] ? { ...ownGroup(name), ...overlay[name] } : ownGroup(name));

    // Unlike before_agent_start, this also runs when a hidden message starts the run.
    let hint: string | undefined;
    agent.addBeforeModelCallHook(() => {
      const prompt = agent.state.systemPrompt;
      const last = hint;
      bridge.contain("environment", () => bridge.refresh(ctx));
      hint = bridge.send(ctx, "working")?.hint ?? undefined;
      if (hint === last && (!hint || prompt.includes(hint))) return;
      agent.setSystemPrompt(prompt.filter((part) => part !== last).concat(hint ?? []));
    });

    const { streamFn } = agent;
    agent.streamFn = (model, context, options = {}) => {
      const messages = [...context.messages];
      bridge.keepRequest(ctx, async ({ prompt }, signal) => {
        const added: Message = {
          role: "user",
          content: masked(prompt),
          attribution: "agent",
          timestamp: Date.now(),
        };
        // As omp's own side requests: the same cache, but none of the provider's state for the agent's turns.
        const side = {
          signal,
          sessionId: `${options.sessionId}:side:${crypto.randomUUID()}`,
          promptCacheKey: options.promptCacheKey ?? options.sessionId,
          providerSessionState: undefined,
          preferWebsockets: false,
          initiatorOverride: "agent" as const,
          onResponse: undefined,
          onSseEvent: undefined,
        };
        const stream = await streamFn(
          model,
          { ...context, messages: [...messages, added] },
          { ...options, ...side },
        );
        return stream.result();
      });
      return streamFn(model, context, options);
    };
  }

  /** A message that is changed later, in `context`, would hold omp's cache markers back for good. */
  function followMessages(ctx: ExtensionContext): void {
    const { agent } = session;
    const arrives = (message: Stored): void => {
      const change = bridge.send(ctx, { message })?.change;
      if (change) bridge.contain("message", () => Object.assign(message, changed(message, change)));
    };
    const { transformAssistantMessage, afterToolCall } = agent;
    agent.transformAssistantMessage = async (message, signal) => {
      await transformAssistantMessage?.(message, signal);
      arrives(message);
    };
    // Unlike tool_result, this follows every other extension's change, and skips the tools that a script calls.
    agent.afterToolCall = async (call, signal) => {
      const theirs = await afterToolCall?.(call, signal);
      await session.settleInFlightMessagePersistence();
      const {
        content = call.result.content,
        details = call.result.details,
        isError = call.isError,
      } = theirs ?? {};
      const { id: toolCallId, name: toolName } = call.toolCall;
      const message = { role: "toolResult", toolCallId, toolName, content, details, isError };
      arrives(message);
      return message.content === content ? theirs : { ...theirs, content: message.content };
    };
  }

  function followSession(ctx: ExtensionContext): void {
    const moved = (): void => void bridge.send(ctx, "compactionEnded");
    omp.on("session_switch", moved);
    omp.on("session_branch", moved);
    omp.on("session_tree", moved);
    omp.on("session_shutdown", () => void bridge.send(ctx, "shutdown"));
    omp.on("before_agent_start", ({ prompt, images }) => {
      if (session.agent.state.isStreaming) return;
      bridge.refresh(ctx);
      bridge.send(ctx, { prompt: { text: prompt, images: images?.length ?? 0 } });
    });
    omp.on("message_end", ({ message }) => {
      if (message.role === "assistant" && isContextOverflow(message as never)) bridge.send(ctx, "overflow");
    });
    omp.on("agent_end", ({ willContinue }) => void (willContinue || bridge.send(ctx, "runEnd")));

    let reason: string | undefined;
    omp.on("auto_compaction_start", (event) => void (reason = event.reason));
    omp.on("auto_compaction_end", () => (reason = undefined));
    omp.on("session_before_compact", (event) =>
      bridge.beforeCompact(ctx, event as never, { overflow: reason === "overflow", automatic: !!reason }),
    );
    // omp clears its screen after this event.
    omp.on("session_compact", ({ fromExtension }, { setTimeout }) => {
      setTimeout(() => bridge.send(ctx, { compacted: { fromExtension } }));
    });
  }

  function perform(action: Action, { sessionManager }: ExtensionContext): void {
    switch (action.type) {
      case "append":
        if (action.entry.type === "custom") omp.appendEntry(action.entry.customType, action.entry.data);
        return;
      case "spend": {
        const { entry, model } = action;
        const api = session.modelRegistry.find(model.provider, model.id)?.api ?? "";
        session.sessionManager.appendModelUsage(
          {
            purpose: entry.kind,
            api,
            provider: model.provider,
            model: model.id,
            usage: entry.usage,
            stopReason: "stop",
          },
          { sessionId: sessionManager.getSessionId(), parentId: sessionManager.getLeafId() },
        );
        return;
      }
      case "overlay":
        overlay = action.settings;
        return;
      case "queue":
        return omp.sendMessage(action.message as never, action);
      case "rewrite": {
        // As omp's own pruning does it.
        const entry = session.sessionManager.getEntry(action.id) as { message: Stored };
        entry.message = changed(entry.message, action.change);
        session.agent.replaceMessages(session.buildDisplaySessionContext().messages);
        session.sessionManager.rewriteEntries().catch(() => {});
      }
    }
  }

  /** `message` as `change` leaves it, once its original is in the session. */
  function changed(message: Stored, change: Change): Stored {
    omp.appendEntry("om.original", { ...change, original: message.content });
    return { ...message, content: withKept(change.content, message.content), providerPayload: undefined };
  }

  /** Without the secrets that omp keeps from every model. */
  function masked<T>(value: T): T {
    return session.obfuscator?.obfuscateObject(value) ?? value;
  }
}
