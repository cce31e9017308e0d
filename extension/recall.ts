// The agent's `recall` tool.
import type { ImageContent } from "@earendil-works/pi-ai";
import type { ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { type Bridge, withoutKeys } from "./bridge.ts";
import { contentIn } from "./omp-originals.ts";
import type { Description, Recalled } from "./protocol.ts";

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
    const images = found.images.flatMap((image) => storedImage(ctx, image) ?? []);
    return { content: [{ type: "text", text: found.text }, ...images], details: {} };
  };
  // `essential` keeps the tool in omp's top-level list; by default the agent would have to discover it.
  return { ...described, label: described.name, loadMode: "essential", execute } as ToolDefinition;
}

/** The image that the addon names by entry and index. */
function storedImage(
  ctx: ExtensionContext,
  { entry, block }: Recalled["images"][number],
): ImageContent | undefined {
  const holder = ctx.sessionManager.getEntry(entry);
  const found = holder && contentIn(holder)[block];
  return found?.type === "image" ? (found as ImageContent) : undefined;
}
