// What is particular to oh-my-pi. docs/hosts.md lists the internals that this relies on.
import { isContextOverflow } from "@earendil-works/pi-ai";
import { copyToClipboard, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Context, type Model, streamSimple } from "@oh-my-pi/pi-ai";
import type { AgentSession, ExtensionAPI } from "@oh-my-pi/pi-coding-agent";
import { type Bridge, type Host, withKept } from "./bridge.ts";
import type { Change } from "./protocol.ts";

type Stored = { content: unknown[]; providerPayload?: unknown };

export function ompHost(omp: ExtensionAPI): Host {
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
    omp.on("session_start", (_event, own) => {
      const agents = omp.pi.AgentRegistry.global().list();
      const agent = agents.find(({ session }) => session?.sessionManager === own.sessionManager);
      if (!agent?.session) throw new Error("Throughline is off: oh-my-pi does not list this session");
      // omp's context never goes stale, and has all that the bridge uses of Pi's.
      const ctx = own as unknown as ExtensionContext;
      if (!session) attach(bridge, (session = agent.session), ctx);
      const neighbours = { sources: session.extensionRunner?.getExtensionPaths() };
      bridge.start(ctx, { trusted: true, subagent: agent.kind === "sub", neighbours });
    });
  }

  function attach(bridge: Bridge, { agent, settings }: AgentSession, ctx: ExtensionContext): void {
    ownGroup = settings.getGroup.bind(settings);
    settings.getGroup = (name) =>
      steering?.[name] ? { ...ownGroup(name), ...steering[name] } : ownGroup(name);

    // Unlike before_agent_start, this also runs when a hidden message starts the run.
    let hint: string | null = null;
    agent.addBeforeModelCallHook(() => {
      const [prompt, last] = [agent.state.systemPrompt, hint];
      bridge.contain("environment", () => bridge.refresh(ctx));
      hint = bridge.send(ctx, "request");
      if (hint === last && (!hint || prompt.includes(hint))) return;
      agent.setSystemPrompt(prompt.filter((part) => part !== last).concat(hint ?? []));
    });
    // A message that is changed later, in `context`, would hold omp's cache markers back for good.
    const arrives = (message: Stored): void => {
      const change = bridge.send(ctx, "arrival", { message });
      if (change) bridge.contain("arrival", () => Object.assign(message, changed(message, change)));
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
      const { content = call.result.content, isError = call.isError } = theirs ?? {};
      const { id: toolCallId, name: toolName } = call.toolCall;
      const message = { role: "toolResult", toolCallId, toolName, content, isError };
      arrives(message);
      return message.content === content ? theirs : { ...theirs, content: message.content };
    };

    const moved = (): void => void bridge.send(ctx, "compactionEnded");
    omp.on("session_switch", moved);
    omp.on("session_branch", moved);
    omp.on("session_tree", moved);
    omp.on("session_shutdown", () => void bridge.send(ctx, "shutdown"));
    omp.on("before_agent_start", ({ prompt, images }) => {
      if (agent.state.isStreaming) return;
      bridge.refresh(ctx);
      bridge.send(ctx, "prompt", { text: prompt, images: images?.length ?? 0 });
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
      memoryBackend: session.settings.get("memory.backend"),
      cacheRetention: session.settings.get("providers.cacheRetention"),
      subscription: !!session.model && session.modelRegistry.isUsingOAuth(session.model),
    }),
    compact: async (ctx) => ctx.compact(),
    complete(_ctx, found, { systemPrompt, tools, messages }, options) {
      const model = found as unknown as Model;
      const masked = session.obfuscator?.obfuscateObject(messages) ?? messages;
      const context = { systemPrompt: [systemPrompt], tools, messages: masked } as Context;
      const apiKey = session.modelRegistry.resolver(model, session.sessionId);
      return streamSimple(model, context, { ...options, apiKey }).result();
    },
    spend({ sessionManager }, { entry: { kind, usage }, model: { provider, id } }) {
      const api = session.modelRegistry.find(provider, id)?.api ?? "";
      session.sessionManager.appendModelUsage(
        { purpose: kind, api, provider, model: id, usage, stopReason: "stop" },
        { sessionId: sessionManager.getSessionId(), parentId: sessionManager.getLeafId() },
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
