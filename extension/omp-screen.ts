// After a compaction oh-my-pi clears the screen and the scrollback, and draws only what the model still has.
import type { AgentSession } from "@oh-my-pi/pi-coding-agent";

/**
 * Has the terminal take a compaction of ours for one with nothing to draw. Extensions get their own copy
 * of the event, and the terminal reads this one only after every listener has returned.
 */
export function leaveScreenAlone(session: AgentSession): void {
  session.subscribe((event) => {
    if (event.type !== "auto_compaction_end") return;
    const details = event.result?.details as { throughline?: object } | undefined;
    if (details?.throughline) Object.assign(event, { result: undefined, skipped: true });
  });
}
