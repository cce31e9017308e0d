// Workers' requests and forks on Pi, sent the way that Pi sends the agent's. Headers can hold keys, so
// they are put together here and never reach the addon.
import {
  type Api,
  type AssistantMessage,
  type Context,
  type Model,
  type ModelsSimpleStreamOptions,
  PI_ATTRIBUTION,
  type ProviderHeaders,
} from "@earendil-works/pi-ai";
import {
  type ExtensionAPI,
  type ExtensionContext,
  SettingsManager,
  VERSION,
} from "@earendil-works/pi-coding-agent";
import type { Fork } from "./host.ts";
import type { Addition } from "./protocol.ts";

/** A request's body, in the provider's own form. */
type Payload = Record<string, unknown>;

/**
 * The longest that a timer can wait. Pi uses it for its own requests when the idle timeout is set to zero.
 */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

export class Requests {
  /** The agent's next request ends in a hidden message of ours, which Pi sends in the user's role. */
  isFollowUp = false;
  #pi: ExtensionAPI;
  /**
   * The session id of all workers' requests. Gateways route by it, and OpenCode's refuses a request without
   * one.
   */
  #workersSession = crypto.randomUUID();
  /** The headers of the agent's last answered request, as other extensions left them, and whose they are. */
  #lastAgentRequest: { headers: ProviderHeaders; provider: string; id: string } | undefined;

  constructor(pi: ExtensionAPI) {
    this.#pi = pi;
    // Handlers change this one object in place. Only the reply says for certain which provider got it.
    let sent: ProviderHeaders | undefined;
    pi.on("before_provider_headers", ({ headers }, { model }) => {
      if (this.isFollowUp && model) Object.assign(headers, copilotHeaders(model));
      sent = headers;
    });
    pi.on("message_end", ({ message }) => {
      if (message.role !== "assistant") return;
      if (sent) this.#lastAgentRequest = { headers: sent, provider: message.provider, id: message.model };
      sent = undefined;
      // The host's summariser sends its requests without a `context` event, which would set this anew.
      this.isFollowUp = false;
    });
  }

  complete(
    { modelRegistry }: ExtensionContext,
    model: Model<Api>,
    request: Context,
    options: ModelsSimpleStreamOptions,
  ): Promise<AssistantMessage> {
    const all = { ...this.#optionsFor(model), sessionId: this.#workersSession, ...options };
    return modelRegistry.streamSimple(model, request, all).result();
  }

  /**
   * A function that sends `payload` again with one more message. The payload already holds the tools, the
   * thinking settings and the betas.
   */
  forkOf({ model, modelRegistry, sessionManager }: ExtensionContext, payload: Payload): Fork {
    const sessionId = sessionManager.getSessionId();
    return ({ prompt, addition }, signal) => {
      // Only a placeholder: `onPayload` replaces the body that Pi builds from it.
      const request = { messages: [{ role: "user" as const, content: prompt, timestamp: Date.now() }] };
      return modelRegistry
        .streamSimple(model!, request, {
          ...this.#optionsFor(model!, payload),
          signal,
          sessionId,
          // The provider's thread and socket hold the agent's own place in the conversation.
          disableContinuation: true,
          transport: "sse",
          onPayload: () => withAddition(payload, addition!, signal),
        })
        .result();
    };
  }

  /** The transport, timeouts, retries and headers that Pi would give a request of the agent's to `model`. */
  #optionsFor(model: Model<Api>, payload?: Payload): ModelsSimpleStreamOptions {
    const settings = SettingsManager.inMemory(this.#pi.getSettings());
    const { timeoutMs, maxRetries, maxRetryDelayMs } = settings.getProviderRetrySettings();
    return {
      transport: settings.getTransport(),
      thinkingBudgets: settings.getThinkingBudgets(),
      timeoutMs: timeoutMs ?? (settings.getHttpIdleTimeoutMs() || NO_TIMEOUT_MS),
      websocketConnectTimeoutMs: settings.getWebSocketConnectTimeoutMs(),
      maxRetries,
      maxRetryDelayMs,
      identity: { version: VERSION, client: "pi-coding-agent", attribution: PI_ATTRIBUTION },
      transformHeaders: (own) => ({
        ...this.#withAgentsHeaders(model, own),
        ...copilotHeaders(model, payload),
      }),
    };
  }

  /**
   * `own` merged with the headers of the agent's last request, which win only for the same model. Those may
   * hold a key, so they go to no other provider, nor to a virtual model, which may choose another.
   */
  #withAgentsHeaders({ provider, id, api }: Model<Api>, own: ProviderHeaders): ProviderHeaders {
    const last = this.#lastAgentRequest;
    if (last?.provider !== provider || api === "pi-virtual") return own;
    return last.id === id ? { ...own, ...last.headers } : { ...last.headers, ...own };
  }
}

/**
 * Copilot's headers. Pi would derive them from the messages, but those of a fork are in `payload`, where Pi
 * does not look. And without `X-Initiator: agent`, a request that ends in a user's message is billed as one
 * that the person typed.
 */
function copilotHeaders({ provider }: Model<Api>, payload: Payload = {}): ProviderHeaders {
  if (provider !== "github-copilot") return {};
  const hasImage = /"type":"(image|image_url|input_image)"/.test(JSON.stringify(payload));
  return { "X-Initiator": "agent", ...(hasImage && { "Copilot-Vision-Request": "true" }) };
}

/** A copy of `payload` with the fork's message added, ahead of any final messages of `lastRole`. */
function withAddition(payload: Payload, { list, message, lastRole }: Addition, signal: AbortSignal): Payload {
  const messages = payload[list] as { role?: string }[];
  const end = messages.findLastIndex(({ role }) => role !== lastRole) + 1;
  // Google's body carries the abort signal of the agent's run, which the fork's must replace.
  const config = !!payload.config && { config: { ...payload.config, abortSignal: signal } };
  return { ...payload, ...config, [list]: messages.toSpliced(end, 0, message) };
}
