// oh-my-pi changes stored messages in place, as we must there too. What they held goes into `om.original`.
// The records are written here, since they hold images' data and signatures, which the addon never keeps.
// host-pi's `omp/originals.rs` reads them, and decides which one is a message's original.
import type { ExtensionAPI, ExtensionContext } from "@oh-my-pi/pi-coding-agent";
import { withKept } from "./host.ts";
import { type Change, ORIGINAL } from "./protocol.ts";

type Block = { type: string; text?: string };
export type Stored = {
  content: string | Block[];
  /** The message in the provider's own form. omp would send it in place of `content`, so a change clears it. */
  providerPayload?: unknown;
};
export type Entry = { id: string; type: string; message?: object; customType?: string; data?: unknown };
type Session = ExtensionContext["sessionManager"];
/** The data of an `om.original` record. A long original is stored as `originalJson`, in pieces. */
type Original = Partial<Change> & {
  target: Change["target"];
  original?: Block[];
  originalJson?: string[];
};

/** The `own` of a record for a change that omp made, not we. */
const BY_HOST = { by: "host" };
/** omp cuts a longer string when it saves. */
const LONGEST_STRING = 500_000;
/**
 * Splits JSON into pieces that omp does not cut. It matches whole characters, so no piece ends in half of
 * one.
 */
const PIECE = /[^]{1,200000}/gu;

export class Originals {
  #omp: ExtensionAPI;
  /** What each stored message held when we last looked. The texts are shared with omp, not copied. */
  #known = new WeakMap<Entry, Block[]>();

  constructor(omp: ExtensionAPI) {
    this.#omp = omp;
  }

  /**
   * Notes what a stored entry holds, before omp can change it. A text that omp will cut as it saves is stored
   * now.
   */
  note(entry: Entry): void {
    if (this.#known.has(entry)) return;
    const blocks = this.#remember(entry);
    if (blocks.some(({ text }) => (text?.length ?? 0) > LONGEST_STRING)) {
      this.#store({ target: { entry: entry.id }, own: BY_HOST }, blocks);
    }
  }

  /**
   * Stores the original of `message`, then makes our `change` in it. `entry` is given if the message is
   * already stored.
   */
  change(message: Stored, change: Change, entry?: Entry): void {
    const original = blocksOf(message);
    this.#store(change, original);
    Object.assign(message, { content: withKept(change.content, original), providerPayload: undefined });
    if (entry) this.#remember(entry);
  }

  /** Stores the original of each message that omp has pruned, shaken or stripped of images. */
  keepRewritten(session: Session): void {
    for (const entry of session.getBranch()) {
      const known = this.#known.get(entry);
      const now = blocksOf(entry);
      if (!known) continue;
      const isUnchanged = known.length === now.length && known.every(({ text }, i) => text === now[i].text);
      if (isUnchanged) continue;
      const content = this.#remember(entry);
      this.#store({ target: { entry: entry.id }, content, own: BY_HOST }, known);
    }
  }

  /**
   * Copies to the current branch the records among `entries` that it lacks for its messages. A rewritten
   * message stays changed on every branch, but its record is on only one.
   */
  carryOver(entries: Entry[], session: Session): void {
    const branch: Entry[] = session.getBranch();
    const ids = new Set(branch.map(({ id }) => id));
    const key = ({ target, content }: Original): string => JSON.stringify([target, content]);
    const present = new Set(rewrites(branch).map(key));
    for (const record of rewrites(entries)) {
      if (!ids.has(record.target.entry!) || present.has(key(record))) continue;
      this.#omp.appendEntry(ORIGINAL, record);
      present.add(key(record));
    }
  }

  /** Notes and returns a copy of the blocks that `entry` holds now. */
  #remember(entry: Entry): Block[] {
    const blocks = blocksOf(entry).map((block) => ({ ...block }));
    this.#known.set(entry, blocks);
    return blocks;
  }

  #store(record: Original, original: Block[]): void {
    const json = JSON.stringify(original);
    const held = json.length > LONGEST_STRING ? { originalJson: json.match(PIECE) } : { original };
    this.#omp.appendEntry(ORIGINAL, { ...record, ...held });
  }
}

/** The content that `entry` holds: the original in an `om.original` record, or else a message's own. */
export function contentIn(entry: Entry): Block[] {
  if (entry.customType !== ORIGINAL) return blocksOf(entry);
  const { original, originalJson } = entry.data as Original;
  return original ?? JSON.parse(originalJson!.join(""));
}

/** The content of a message, or of an entry that is one or holds one. */
function blocksOf(holder: Entry | Stored): Block[] {
  const { content = [] } = (("message" in holder && holder.message) || holder) as Partial<Stored>;
  return typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
}

/** The `om.original` records among `entries` that are for a message which was changed after it was stored. */
function rewrites(entries: Entry[]): Original[] {
  const records = entries.flatMap(({ customType, data }) =>
    customType === ORIGINAL ? (data as Original) : [],
  );
  return records.filter((record) => record?.target?.entry);
}
