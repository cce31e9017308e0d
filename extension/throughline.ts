// Throughline's entry point in Pi and oh-my-pi. It only forwards: the logic is in the Rust addon.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { KeyId } from "@earendil-works/pi-tui";
import { loadAddon } from "./addon.ts";
import { recallTool } from "./recall.ts";

export default async function throughline(pi: ExtensionAPI): Promise<void> {
  const loaded = loadAddon();
  if (!("addon" in loaded)) return explain(pi, loaded.problem, loaded.building);
  // Only omp's API has a `pi` property, which holds its exports.
  const isOmp = "pi" in pi;
  // Imported on demand, since each file imports modules that the other host lacks.
  const { connect } = await (isOmp ? import("./omp.ts") : import("./pi.ts"));
  const bridge = connect(pi as never, loaded.addon);
  const described = bridge.send(undefined, "describe")?.description;
  if (!described) return explain(pi, "Throughline is off: its addon failed as it started. Install it again.");

  pi.on("input", ({ text, source }) => {
    bridge.send(undefined, { input: source === "extension" ? null : text });
  });

  const run = async (name: string, args: string, ctx: ExtensionContext): Promise<void> => {
    bridge.send(ctx, { command: { name, args } });
    await bridge.compacting;
  };
  for (const { name, description } of described.commands) {
    pi.registerCommand(name, {
      description,
      getArgumentCompletions: (prefix) => {
        const found = bridge.send(undefined, { complete: { name, prefix } })?.completions;
        return found?.length ? found.map((value) => ({ value, label: value })) : null;
      },
      handler: (args, ctx) => run(name, args, ctx),
    });
  }
  if (described.shortcut) {
    const { key, description, command, args } = described.shortcut;
    pi.registerShortcut(key as KeyId, { description, handler: (ctx) => run(command, args, ctx) });
  }

  const registerTool = (): void => pi.registerTool(recallTool(bridge, described.tool));
  // Pi refuses to start if two extensions declare the same tool while they load, so there ours is registered
  // later.
  if (isOmp) registerTool();
  else pi.on("session_start", registerTool);
}

/**
 * With no addon, the host still starts, and `/throughline` and `/pcn` say why. That is why these names and
 * messages are not in Rust.
 */
function explain(pi: ExtensionAPI, problem: string, building?: Promise<string>): void {
  let latest: ExtensionContext | undefined;
  const say = (ctx: ExtensionContext): void => {
    latest = ctx;
    return ctx.hasUI ? ctx.ui.notify(problem, "warning") : console.error(problem);
  };
  pi.on("session_start", (_event, ctx) => say(ctx));
  for (const name of ["throughline", "pcn"]) {
    pi.registerCommand(name, {
      description: "Why Throughline is off",
      handler: async (_args, ctx) => say(ctx),
    });
  }
  building
    ?.then((outcome) => {
      problem = outcome;
      if (latest) say(latest);
    })
    .catch(() => {});
}
