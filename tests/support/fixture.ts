// The extension that the sandbox loads first, on both hosts. It does inside the host what a test cannot do outside.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { shiftDate } from "./clock.ts";

export default function fixture(pi: ExtensionAPI): void {
  const path = (name: string): string => join(String(process.env.FIXTURE_DIR), name);
  const read = (name: string) => JSON.parse(readFileSync(path(name), "utf8"));

  for (const name of read("tools")) {
    const tool = {
      name,
      label: name,
      description: "Returns what the test's script says.",
      // Without it, omp leaves the tool out of the model's list.
      loadMode: "essential",
      parameters: { type: "object", properties: { label: { type: "string" } }, additionalProperties: true },
      // On openai-responses the hosts add the item's id to the call's.
      execute: async (id: string) => ({ details: {}, ...read(id.split("|")[0]) }),
    };
    pi.registerTool(tool);
  }

  pi.registerCommand("fixture-tree", {
    handler: async (entryId, ctx) => void (await ctx.navigateTree(entryId, { summarize: false })),
  });

  // omp's subagents and Pi's `/reload` run this again in one process, and two shifts would add up.
  const shared = globalThis as { fixtureOffset?: number };
  if (shared.fixtureOffset === undefined) shiftDate(() => shared.fixtureOffset ?? 0);
  const readClock = (): void => void (shared.fixtureOffset = read("clock"));
  readClock();
  pi.on("input", readClock);
  pi.on("before_agent_start", readClock);
  pi.on("session_start", () => writeFileSync(path(`started-${process.pid}`), ""));
}
