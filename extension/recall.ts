// The agent's `recall` tool.
import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import { type Bridge, withoutKeys } from "./bridge.ts";
import { imageAt } from "./images.ts";
import type { Description } from "./protocol.ts";

export function recallTool(bridge: Bridge, described: Description["tool"]): ToolDefinition {
  let isFirst = true;
  const execute: ToolDefinition["execute"] = async (_id, query, _signal, _onUpdate, ctx) => {
    // The addon must learn which models are local, to keep their sessions from a hosted model.
    if (isFirst) {
      const unpriced = ctx.modelRegistry.getAll().filter((model) => !model.cost?.input);
      bridge.send(ctx, { unpriced: unpriced.map(withoutKeys) });
    }
    isFirst = false;
    const found = bridge.send(ctx, { recall: query })?.recalled;
    if (!found || found.isError) throw new Error(found?.text ?? "recall failed");
    const images = found.images.flatMap(
      ({ entry, block }) => imageAt(ctx.sessionManager, entry, block) ?? [],
    );
    return { content: [{ type: "text", text: found.text }, ...images], details: {} };
  };
  // `essential` keeps the tool in omp's top-level list; by default the agent would have to discover it.
  return { ...described, label: described.name, loadMode: "essential", execute } as ToolDefinition;
}
