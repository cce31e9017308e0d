import type { SandboxOptions } from "./sandbox.ts";

/** Options with these memory settings, and a host that agrees to compact a small session. */
export const tuned = (memory: object, compaction: object = {}): SandboxOptions => ({
  settings: { "observational-memory": memory, compaction: { keepRecentTokens: 1500, ...compaction } },
});

/** Memory settings under which a few thousand tokens of work bring out all three workers. */
export const EAGER = {
  observeAfterTokens: 2000,
  reflectAfterTokens: 4000,
  observationsPoolTargetTokens: 100,
};

/** One pixel. */
export const IMAGE = {
  type: "image",
  mimeType: "image/png",
  data: "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
};
