// The agent's `recall` tool.
import type { ImageContent } from "@earendil-works/pi-ai";
import type { ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { type Bridge, withoutKeys } from "./bridge.ts";
import { originalOf } from "./omp-originals.ts";
import type { Description, Recalled } from "./protocol.ts";

export function recallTool(bridge: Bridge, described: Description["tool"]): ToolDefinition {
  let isFirst = true;
  const execute: ToolDefinition["execute"] = async (_id, query, _signal, _onUpdate, ctx) => {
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
  return { ...described, label: described.name, loadMode: "essential", execute } as ToolDefinition;
}

function storedImage(
  ctx: ExtensionContext,
  { entry, block }: Recalled["images"][number],
): ImageContent | undefined {
  const found = originalOf(entry, ctx.sessionManager.getBranch())[block];
  return found?.type === "image" ? (found as ImageContent) : undefined;
}
