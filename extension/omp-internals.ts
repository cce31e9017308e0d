// Finds what we use of oh-my-pi beyond its extension API. docs/hosts.md says what is off without each.
import type { AgentSession, ExtensionAPI, ExtensionContext } from "@oh-my-pi/pi-coding-agent";
import { has } from "./host.ts";
import { type Settings, settingsOf } from "./omp-settings.ts";
import type { Internal } from "./protocol.ts";

export interface Internals {
  missing: Internal[];
  /** The session, if it has this part. Each subagent has its own, with other settings. */
  with(part: Internal): AgentSession | undefined;
  settings: Settings;
  subagent: boolean;
}

/** Looks for each internal that we use, and lists those that this version of omp lacks. */
export async function findInternals(omp: ExtensionAPI, ctx: ExtensionContext): Promise<Internals> {
  const listed = registryEntry(omp, ctx);
  const session = listed?.session ?? undefined;
  const agent = session?.agent;
  const settings = await settingsOf(omp, session?.settings);
  const found = {
    session: !!session,
    settings: !!settings.adjust,
    requestHook: has(agent, "addBeforeModelCallHook", "setSystemPrompt"),
    replyHook: !!agent && "transformAssistantMessage" in agent,
    resultHook: !!agent && "afterToolCall" in agent,
    persistence: has(session, "settleInFlightMessagePersistence"),
    rewrite:
      has(session?.sessionManager, "rewriteEntries") &&
      has(session, "buildDisplaySessionContext") &&
      has(agent, "replaceMessages"),
    screen: has(session, "subscribe", "compact"),
    stream: has(agent, "streamFn"),
    usage: has(session?.sessionManager, "appendModelUsage"),
    hiddenMessage: has(session?.sessionManager, "appendCustomMessageEntry"),
    extensionPaths: has(session?.extensionRunner, "getExtensionPaths"),
    // With secrets switched off there is nothing to mask, so the obfuscator is not missed.
    masking:
      (!!session && "obfuscator" in session) || (!!settings.chosen && !settings.chosen("secrets.enabled")),
  } satisfies Partial<Record<Internal, boolean>>;
  const missing = Object.entries(found).flatMap(([part, isThere]) => (isThere ? [] : (part as Internal)));
  return {
    missing,
    with: (part) => (missing.includes(part) ? undefined : session),
    settings,
    // Without the registry: only a subagent has the `yield` tool, with which it ends its run.
    subagent: listed ? listed.kind === "sub" : omp.getActiveTools().includes("yield"),
  };
}

/** This session's entry in omp's registry of agents; undefined if it has none, or there is no registry. */
function registryEntry(omp: ExtensionAPI, { sessionManager }: ExtensionContext) {
  try {
    const agents = omp.pi.AgentRegistry.global().list();
    return agents.find(
      ({ session }) => session?.sessionManager.getSessionId() === sessionManager.getSessionId(),
    );
  } catch {
    return;
  }
}
