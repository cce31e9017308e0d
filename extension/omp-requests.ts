// Workers' requests and forks on oh-my-pi, sent the way that omp sends its own side requests.
import { clampThinkingLevel, type Context as PiContext } from "@earendil-works/pi-ai";
import type { StreamFn } from "@oh-my-pi/pi-agent-core";
import type { Context, Message, Model, SimpleStreamOptions } from "@oh-my-pi/pi-ai";
import type { ExtensionContext } from "@oh-my-pi/pi-coding-agent";
import type { Fork } from "./host.ts";

/** Takes out the secrets that omp keeps from every model. */
export type Mask = <T>(value: T) => T;

/** Copilot would otherwise bill the request as one that the person typed. */
const NOT_TYPED = { initiatorOverride: "agent" } as const;

/** Sends a worker's request, under a session id apart from the agent's, and returns the model's message. */
export async function complete(
  stream: StreamFn,
  { modelRegistry, sessionManager }: ExtensionContext,
  model: Model,
  { systemPrompt, tools, messages }: PiContext,
  options: SimpleStreamOptions,
): Promise<object> {
  const sessionId = sessionManager.getSessionId();
  // omp throws on a level that the model lacks.
  const level = clampThinkingLevel(model as never, options.reasoning ?? "off");
  const all = {
    ...options,
    ...NOT_TYPED,
    reasoning: level === "off" ? undefined : level,
    sessionId: `${sessionId}:side:workers`,
    apiKey: modelRegistry.resolver(model, sessionId),
  };
  const context = { systemPrompt: [systemPrompt], tools, messages } as Context;
  return (await stream(model, context, all as SimpleStreamOptions)).result();
}

/** A function that sends this request of the agent's again, with one more message. */
export function forkOf(
  stream: StreamFn,
  mask: Mask,
  ...[model, context, options = {}]: Parameters<StreamFn>
): Fork {
  const messages = [...context.messages];
  return async ({ prompt }, signal) => {
    const added: Message = {
      role: "user",
      content: mask(prompt),
      attribution: "agent",
      timestamp: Date.now(),
    };
    const side = {
      ...NOT_TYPED,
      signal,
      // The same cache, but none of the state that holds the agent's place or refreshes its cache.
      sessionId: `${options.sessionId}:side:${crypto.randomUUID()}`,
      promptCacheKey: options.promptCacheKey ?? options.sessionId,
      providerSessionState: undefined,
      preferWebsockets: false,
      onResponse: undefined,
      onSseEvent: undefined,
    };
    return (
      await stream(model, { ...context, messages: [...messages, added] }, { ...options, ...side })
    ).result();
  };
}
