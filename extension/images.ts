// The addon never holds an image's data. To send an image again, it names the entry that has it.
import type { ImageContent, TextContent } from "@earendil-works/pi-ai";

type Block = TextContent | ImageContent;
/** Where an image is stored: its entry's id, and its index in that entry's content. */
type Place = { type: "native"; native: { imageOf: string; index: number } };
type Stored = { content: Block[]; message?: { content: Block[] } };

/** The content of a hidden message of ours, with each image fetched from its place in the session. */
export function withImages(content: string | Block[], session: { getEntry(id: string): unknown }): Block[] {
  return (content as (Block | Place)[]).flatMap((block) => {
    if (block.type !== "native") return block.type === "image" ? [] : block;
    const entry = session.getEntry(block.native.imageOf) as Stored;
    return (entry.message ?? entry).content[block.native.index];
  });
}
