// The addon never holds an image's data. To send an image again, it names the entry that has it.
import type { ImageContent, TextContent } from "@earendil-works/pi-ai";
import { contentIn, type Entry } from "./omp-originals.ts";

type Block = TextContent | ImageContent;
/** Where an image is stored: its entry's id, and its index in that entry's content. */
type Place = { type: "native"; native: { imageOf: string; index: number } };
type Session = { getEntry(id: string): Entry | undefined };

/** The content of a hidden message of ours, with each image fetched from its place in the session. */
export function withImages(content: string | Block[], session: Session): Block[] {
  return (content as (Block | Place)[]).flatMap((block) => {
    if (block.type !== "native") return block.type === "image" ? [] : block;
    return imageAt(session, block.native.imageOf, block.native.index) ?? [];
  });
}

/** The image at `index` in the entry `id`. There is none if omp has since dropped it from that message. */
export function imageAt(session: Session, id: string, index: number): ImageContent | undefined {
  const entry = session.getEntry(id);
  const block = entry && contentIn(entry)[index];
  return block?.type === "image" ? (block as ImageContent) : undefined;
}
