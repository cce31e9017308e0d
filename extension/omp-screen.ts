// After a compaction oh-my-pi clears the screen and the scrollback, and draws only what the model still has.
import type { AgentSession } from "@oh-my-pi/pi-coding-agent";

/**
 * Marks each compaction of ours as skipped, so that omp's interface does not redraw. It subscribes to the
 * session because extensions get only a copy of the event. The interface reads it after every listener has returned.
 */
export function leaveScreenAlone(session: AgentSession): void {
  session.subscribe((event) => {
    if (event.type !== "auto_compaction_end") return;
    const details = event.result?.details as { throughline?: object } | undefined;
    if (details?.throughline) Object.assign(event, { result: undefined, skipped: true });
  });
}
