// What an agent must be able to see to make the edits that it made.

/** Lines that an edit replaces, with the earlier text that showed them. */
export interface Quote {
  passage: string;
  source: string;
}

const SHORTEST_LINE = 20;

/** What an agent must read again before it can make these edits, given the text that it can see. */
export function toReread(quotes: Quote[], visible: string): string {
  const seen = quotes.length ? linesOf(visible).join("\n") : "";
  const unseen = quotes.filter(({ passage }) => !seen.includes(passage));
  return [...new Set(unseen.map(({ source }) => source))].join("\n");
}

export const linesOf = (text: string): string[] =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line.length >= SHORTEST_LINE);

/** A text's lines, and each with the one before it, so that lines out of order do not count as seen. */
export const passagesOf = (text: string): string[] =>
  linesOf(text).flatMap((line, i, lines) => (i ? [line, `${lines[i - 1]}\n${line}`] : [line]));

/** The strings under the given keys, at any depth. */
export function stringsUnder(value: unknown, keys: string[]): string[] {
  if (!value || typeof value !== "object") return [];
  return Object.entries(value).flatMap(([key, inner]) =>
    keys.includes(key) && typeof inner === "string" ? [inner] : stringsUnder(inner, keys),
  );
}
