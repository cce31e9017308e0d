import { setTimeout as sleep } from "node:timers/promises";

/** Generous, because it only bounds a failure: nothing waits this long when all is well. */
export const PATIENCE_MS = Number(process.env.THROUGHLINE_TEST_PATIENCE_MS ?? 120_000);
const POLL_MS = 5;

/** Resolves to the first truthy value of `check`. On a time-out, the error shows `describe()`. */
export async function until<T>(
  check: () => T | Promise<T>,
  describe: () => string = () => String(check),
  patienceMs = PATIENCE_MS,
): Promise<Exclude<T, false | null | undefined>> {
  for (const deadline = performance.now() + patienceMs; performance.now() < deadline; await sleep(POLL_MS)) {
    const value = await check();
    if (value) return value as Exclude<T, false | null | undefined>;
  }
  throw new Error(`Timed out waiting for ${describe()}`);
}
