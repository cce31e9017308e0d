/**
 * Runs one set of cases against real Pi and real omp, offline, with this checkout loaded and a scripted model.
 *
 *     onEachHost("a long run compacts as it goes", async (sandbox) => {
 *       const box = await sandbox({ window: 64_000, settings: { "observational-memory": { workers: false } } });
 *       box.model.script(work(30, 2000), emit("3 failed", { isError: true }), "All done.");
 *       assert.equal((await box.print("Fix the tests")).code, 0);
 *       assertFinished(box.model);
 *       assertAppendOnly(box.model.from("agent"), { compactions: box.session().compactions.length });
 *
 *       const rpc = await box.rpc({ resume: box.session().file });
 *       const status = await rpc.command("/om:status");
 *
 *       box.model.always("observer", fail(429)); // or `hang`, or an async function of the request
 *       await until(() => box.model.from("observer").length);
 *
 *       const terminal = await box.terminal();
 *       await terminal.submit("/pcn doctor");
 *       await terminal.waitFor(/Throughline/);
 *     });
 *
 * One file, on one host: `npx node --test --test-name-pattern='^omp:' tests/memory.test.ts`.
 */
import { test, type TestContext } from "node:test";
import { type HostName, HOSTS } from "./hosts.ts";
import { Sandbox, type SandboxOptions } from "./sandbox.ts";

export { assertAppendOnly, assertFinished, unmarked } from "./assertions.ts";
export { noBrowser, openPage } from "./browser.ts";
export { EVENTFUL, playEventful } from "./eventful.ts";
export { CHECKOUT, writeFiles } from "./hosts.ts";
export { activeIds, assertValidLedger, dropped, observations, reasons, reflections } from "./ledger.ts";
export { messageBlocks, textOf, toolResults } from "./messages.ts";
export { EAGER, IMAGE, tuned } from "./presets.ts";
export { call, emit, fail, handleIn, hang, held, output, parallel, TOO_LONG, work } from "./replies.ts";
export { FREE } from "./sandbox.ts";
export { readSession } from "./session.ts";
export { observationIds, sourceIds } from "./standin.ts";
export { pcnPath, storedKeptOut } from "./store.ts";
export { until } from "./until.ts";

/** `sandbox` makes a sandbox that is cleaned up when the test ends, however it ends. */
type Case = (
  sandbox: (options?: SandboxOptions) => Promise<Sandbox>,
  host: HostName,
  t: TestContext,
) => Promise<void>;

export function onEachHost(name: string, body: Case): void {
  for (const host of Object.keys(HOSTS)) onHost(host as HostName, name, body);
}

export function onHost(host: HostName, name: string, body: Case): void {
  test(`${host}: ${name}`, (t) => {
    const sandboxes = new AsyncDisposableStack();
    t.after(() => sandboxes.disposeAsync());
    return body(async (options) => sandboxes.use(await Sandbox.create(host, options)), host, t);
  });
}
