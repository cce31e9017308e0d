// The extension loaded first: stands in for the recorded tools, runs Pi on the recorded clock, starts the stopwatch.
import { readFileSync } from "node:fs";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { shiftDate } from "../../tests/support/clock.ts";
import type { Script } from "./recording.ts";
import { onTimedEvents, stopwatch } from "./stopwatch.ts";

/** Only the agent's own requests declare this tool. */
export const MARKER_TOOL = "referee_marker";

export default function playback(pi: ExtensionAPI): void {
  const read = (name: string): string => readFileSync(`${process.env.REFEREE_DIR}/${name}`, "utf8");
  const results: Script["results"] = JSON.parse(read("results.json"));

  let offset = Number(read("clock")) - Date.now();
  shiftDate(() => offset);
  const advanceTo = (at: number): void => void (offset += Math.max(0, at - Date.now()));

  for (const name of new Set([MARKER_TOOL, "read", ...Object.values(results).map((result) => result.name)])) {
    pi.registerTool({
      name,
      label: name,
      description: `The ${name} tool.`,
      parameters: { type: "object", properties: {}, additionalProperties: true },
      async execute(id) {
        if (!results[id]) return { content: [{ type: "text", text: read("reread") }], details: {} };
        const { content, isError, terminate, at } = results[id];
        advanceTo(at);
        return { content, isError, terminate, details: {} };
      },
    });
  }
  pi.on("input", () => advanceTo(Number(read("clock"))));
  onTimedEvents(pi, () => void (stopwatch.refereeStartedAt = performance.now()));
}
