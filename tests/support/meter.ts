// Counts requests and replies the way a provider with a prompt cache does.
import { createHash } from "node:crypto";
import { argumentsOf, type Block, blocksOf, blockText, messageBlocks, type Request } from "./messages.ts";

export type Usage = Record<"input" | "cacheWrite" | "cacheRead" | "output", number>;

/** A request as the prefixes that a cache can hold: one per block, with its hash and running size. */
export interface Measured {
  prefixes: { key: string; tokens: number; breakpoint: boolean }[];
  tokens: number;
  text: string;
}

/** US dollars per million tokens. */
export const PRICE: Usage = { input: 3, cacheWrite: 3.75, cacheRead: 0.3, output: 15 };
export const CACHE_SECONDS = 300;
export const BYTES_PER_TOKEN = 3.5;
const BLOCK_TOKENS = 4;
const IMAGE_TOKENS = 1500;
const SMALLEST_CACHED = 1024;

const tokensOf = (text: string): number => Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);

export function measure(request: Request): Measured {
  const blocks = [...(request.tools ?? []), ...blocksOf(request.system), ...messageBlocks(request)];
  const texts = blocks.map(blockText);
  const hash = createHash("sha1");
  let tokens = 0;
  const prefixes = blocks.map((block, i) => {
    tokens += tokensOf(texts[i]) + images(block) * IMAGE_TOKENS + BLOCK_TOKENS;
    hash.update(`${block.type}\0${images(block)}\0${texts[i]}\0`);
    return { key: hash.copy().digest("base64"), tokens, breakpoint: !!block.cache_control };
  });
  return { prefixes, tokens, text: texts.join("\n") };
}

function images(block: Block): number {
  const blocks = block.type === "tool_result" ? blocksOf(block.content) : [block];
  return blocks.filter((inner) => inner.type === "image").length;
}

export class Meter {
  #lastUsed = new Map<string, number>();
  #lifetimeMs: number;

  constructor(cacheSeconds: number = CACHE_SECONDS) {
    this.#lifetimeMs = cacheSeconds * 1000;
  }

  /** Reads the longest live prefix from the cache, and writes up to the last breakpoint. */
  charge({ prefixes, tokens }: Measured, reply: Block[], now: number): Usage {
    const breakpoints = prefixes.filter((prefix) => prefix.breakpoint && prefix.tokens >= SMALLEST_CACHED);
    const reach = breakpoints.at(-1)?.tokens ?? 0;
    const live = (key: string): boolean => now - (this.#lastUsed.get(key) ?? -Infinity) <= this.#lifetimeMs;
    const hit = prefixes.findLast((prefix) => prefix.tokens <= reach && live(prefix.key));
    for (const prefix of hit ? [hit, ...breakpoints] : breakpoints) this.#lastUsed.set(prefix.key, now);
    const cacheRead = hit?.tokens ?? 0;
    const written = reply.map((block) => (block.input ? argumentsOf(block) : blockText(block))).join("");
    return { cacheRead, cacheWrite: reach - cacheRead, input: tokens - reach, output: tokensOf(written) };
  }
}
