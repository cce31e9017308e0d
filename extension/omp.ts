// What is particular to oh-my-pi. docs/hosts.md lists the internals that this relies on.
import type * as Pi from "@earendil-works/pi-coding-agent";
import { type Context, isContextOverflow, type Model, streamSimple, type Usage } from "@oh-my-pi/pi-ai";
import { copyToClipboard } from "@earendil-works/pi-coding-agent";
import type { AgentSession, ExtensionAPI, SessionManager } from "@oh-my-pi/pi-coding-agent";
import { type Bridge, type Host, withKept } from "./bridge.ts";
import type { Change } from "./protocol.ts";

type Stored = { content: unknown[]; providerPayload?: unknown };

export function ompHost(api: Pi.ExtensionAPI): Host {
  const omp = api as unknown as ExtensionAPI;
  const on = api.on.bind(api) as <Event>(
    name: string,
    handler: (event: Event, ctx: Pi.ExtensionContext) => unknown,
  ) => void;
  /** This instance's own: each subagent has another, with other settings. */
  let session: AgentSession;
  let ownGroup: AgentSession["settings"]["getGroup"];
  let steering: Record<string, object> | null = null;
  let originalKind: string;

  /** `message` as `change` leaves it, once its original is in the session. */
  function changed(message: Stored, change: Change): Stored {
    omp.appendEntry(originalKind, { ...change, original: message.content });
    return { ...message, content: withKept(change.content, message.content), providerPayload: undefined };
  }

  function listen(bridge: Bridge, registerTool: () => void, kind: string): void {
    originalKind = kind;
    registerTool();
    on("session_start", (_event, ctx) => {
      const agents = omp.pi.AgentRegistry.global().list();
      const agent = agents.find(({ session }) => session?.sessionManager === (ctx.sessionManager as object));
      if (!agent?.session) throw new Error("Throughline is off: this oh-my-pi does not list its session");
      if (session !== agent.session) attach(bridge, (session = agent.session), ctx);
      const neighbours = { sources: session.extensionRunner?.getExtensionPaths() };
      bridge.start(ctx, { trusted: true, subagent: agent.kind === "sub", neighbours });
    });
  }

  function attach(bridge: Bridge, { agent, settings }: AgentSession, ctx: Pi.ExtensionContext): void {
    ownGroup = settings.getGroup.bind(settings);
    settings.getGroup = (name) =>
      steering?.[name] ? { ...ownGroup(name), ...steering[name] } : ownGroup(name);

    // Unlike before_agent_start, this also runs when a hidden message starts the run.
    let hint: string | null = null;
    agent.addBeforeModelCallHook(() => {
      const prompt = agent.state.systemPrompt.filter((part) => part !== hint);
      bridge.refresh(ctx);
      hint = bridge.send(ctx, "request");
      agent.setSystemPrompt(hint ? [...prompt, hint] : prompt);
    });
    // A message that is changed later, in `context`, would hold omp's cache markers back for good.
    const transform = agent.transformAssistantMessage;
    agent.transformAssistantMessage = async (message, signal) => {
      await transform?.(message, signal);
      const change = bridge.send(ctx, "arrival", { message });
      if (change) Object.assign(message, changed(message, change));
    };
    on<Stored & Pi.ToolResultEvent>(
      "tool_result",
      async ({ toolCallId, toolName, content, isError }, ctx) => {
        await session.settleInFlightMessagePersistence();
        const message = { role: "toolResult", toolCallId, toolName, content, isError };
        const change = bridge.send(ctx, "arrival", { message });
        return change ? { content: changed(message, change).content, isError } : undefined;
      },
    );

    for (const name of ["session_switch", "session_branch", "session_tree"]) {
      on(name, (_event, ctx) => void bridge.send(ctx, "compactionEnded"));
    }
    on("session_shutdown", (_event, ctx) => void bridge.send(ctx, "shutdown"));
    on<Pi.BeforeAgentStartEvent>("before_agent_start", ({ prompt, images }, ctx) => {
      if (agent.state.isStreaming) return;
      bridge.refresh(ctx);
      bridge.send(ctx, "prompt", { text: prompt, images: images?.length ?? 0 });
    });
    omp.on("message_end", ({ message }) => {
      if (message.role === "assistant" && isContextOverflow(message)) bridge.send(ctx, "overflow");
    });
    omp.on("agent_end", ({ willContinue }) => void (willContinue || bridge.send(ctx, "runEnd")));

    let reason: string | undefined;
    omp.on("auto_compaction_start", (event) => void (reason = event.reason));
    omp.on("auto_compaction_end", () => (reason = undefined));
    on<Pi.SessionBeforeCompactEvent>("session_before_compact", (event, ctx) =>
      bridge.beforeCompact(ctx, event, { overflow: reason === "overflow", automatic: !!reason }),
    );
    // omp clears its screen after this event.
    omp.on("session_compact", ({ fromExtension }, { setTimeout }) => {
      setTimeout(() => bridge.send(ctx, "compacted", { fromExtension }));
    });
  }

  return {
    kind: "omp",
    agentDir: omp.pi.getAgentDir(),
    listen,
    copy: copyToClipboard,
    // A subagent's settings are a copy with every default filled in, so the root's say what was chosen.
    compaction: () => {
      const isChosen = ([key]: [string, unknown]): boolean =>
        omp.pi.settings.isConfigured(`compaction.${key}` as "compaction.enabled");
      return Object.fromEntries(Object.entries(ownGroup("compaction")).filter(isChosen));
    },
    environment: () => ({
      cacheRetention: session.settings.get("providers.cacheRetention"),
      subscription: !!session.model && session.modelRegistry.isUsingOAuth(session.model),
    }),
    compact: async (ctx) => ctx.compact(),
    complete: async (_ctx, found, { systemPrompt, ...request }, options) => {
      const model = found as unknown as Model;
      const context = { ...request, systemPrompt: [systemPrompt] } as Context;
      const apiKey = session.modelRegistry.resolver(model, session.sessionId);
      return (await streamSimple(model, context, { ...(options as object), apiKey }).result()) as never;
    },
    spend: (_ctx, { entry: { kind, usage }, model: { provider, id } }) => {
      const entries: SessionManager = session.sessionManager;
      const api = session.modelRegistry.find(provider, id)?.api ?? "";
      entries.appendModelUsage(
        { purpose: kind, api, provider, model: id, usage: usage as Usage, stopReason: "stop" },
        { sessionId: entries.getSessionId(), parentId: entries.getLeafId() },
      );
    },
    perform(action) {
      if (action.type === "steer") return void (steering = action.settings);
      if (action.type === "tell") return omp.sendMessage(action.message as never, action);
      // As omp's own pruning does it.
      const entry = session.sessionManager.getEntry(action.change.target.entry!) as { message: Stored };
      entry.message = changed(entry.message, action.change);
      session.agent.replaceMessages(session.buildDisplaySessionContext().messages);
      session.sessionManager.rewriteEntries().catch(() => {});
    },
  };
}
