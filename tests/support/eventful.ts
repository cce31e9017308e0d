import { activeIds } from "./ledger.ts";
import { EAGER, tuned } from "./presets.ts";
import { call, emit, output, TOO_LONG, work } from "./replies.ts";
import type { Sandbox } from "./sandbox.ts";
import type { Session } from "./session.ts";
import { until } from "./until.ts";

export const EVENTFUL = tuned(
  { ...EAGER, observeAfterTokens: 1000, reflectAfterTokens: 2000, forkObserver: false },
  { enabled: false },
);

/** In a sandbox with the options above, plays a small session that has each kind of entry that Throughline writes. */
export async function playEventful(box: Sandbox): Promise<Session> {
  const rpc = await box.rpc();
  const run = async (prompt: string, ...steps: Parameters<Sandbox["model"]["script"]>): Promise<Session> => {
    box.model.script(...steps);
    await rpc.prompt(prompt);
    return rpc.rested();
  };
  box.model.next("observer", call("record_observations", { observations: [] }));
  await run("Port the lexer, and never touch prod", work(3, 400));
  await rpc.command("/om:pin Release on Tuesdays only");
  await rpc.command("/autocompact on");
  await run("Port the parser", work(4, 400, "parser"), `Stuck ${"【".repeat(300)}`);
  await run("Port the printer", work(4, 400, "printer"));
  await rpc.command(`/om:forget ${activeIds(await rpc.session()).at(-1)}`);
  await run("Port the checker", work(4, 400, "checker"));
  await rpc.finish();

  // In a terminal, Pi is handed a compaction by another route.
  const terminal = await box.terminal({ resume: box.session().file });
  const units = Array.from({ length: 320 }, (_, n) => `unit ${n}`).join("\n");
  box.model.script(TOO_LONG, emit(units), emit(output("last", 50)), "It builds.");
  await terminal.submit("Build it");
  await until(() => JSON.stringify(box.session().messages("assistant")).includes("It builds."));
  await terminal.kill();
  return box.session();
}
