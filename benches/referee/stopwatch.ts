// The extension loaded last: the time since playback.ts saw an event is the time that the extensions between took.
import { writeFileSync } from "node:fs";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

const TIMED = [
  "input",
  "before_agent_start",
  "turn_start",
  "context",
  "context_with_system",
  "before_provider_request",
  "message_end",
  "tool_call",
  "tool_result",
  "turn_end",
  "agent_end",
  "agent_before_settle",
  "agent_settled",
  "session_before_compact",
] as const;

/** A global, because Pi gives each extension its own copy of a module. */
export const stopwatch = globalThis as unknown as { refereeStartedAt: number };

export function onTimedEvents(pi: ExtensionAPI, handler: (event: string) => void): void {
  // `on` has an overload for each event, and none for a union of them.
  for (const event of TIMED) pi.on(event as "turn_start", () => handler(event));
}

export default function timeHooks(pi: ExtensionAPI): void {
  const hookMs: number[] = [];
  let turn = 0;
  onTimedEvents(pi, (event) => {
    turn += performance.now() - stopwatch.refereeStartedAt;
    if (event !== "turn_end") return;
    hookMs.push(turn);
    turn = 0;
  });
  pi.on("session_shutdown", () => {
    const rssMb = process.resourceUsage().maxRSS / 1024;
    writeFileSync(`${process.env.REFEREE_DIR}/times.json`, JSON.stringify({ hookMs, rssMb }));
  });
}
