// What a person sees, in a real terminal.
import assert from "node:assert/strict";
import {
  call,
  emit,
  held,
  observations,
  onEachHost,
  output,
  sourceIds,
  tuned,
  until,
  work,
} from "./support/index.ts";

const OPEN = /─ Throughline ─[^]*esc or q closes/;
const closed = (screen) => !screen.includes("esc or q closes");
/** These tests use no wide characters but Chinese ones. */
const columns = (line) => line.length + (line.match(/\p{Script=Han}/gu)?.length ?? 0);

onEachHost(
  "the overlay fits 60 columns with CJK, opens by key and by command, refreshes and closes",
  async (sandbox) => {
    const box = await sandbox({ fakeTools: ["搜索文件"] });
    const terminal = await box.terminal({ cols: 60, rows: 30 });
    await terminal.waitFor("Throughline 0 kept out");
    const gate = held();
    box.model.script(
      () => gate.step().then(() => emit(output("结果", 9000), { name: "搜索文件" })),
      "完成了。",
    );
    await terminal.submit("请搜索");
    await until(() => box.model.latest);

    terminal.press("alt+n");
    assert.match(await terminal.waitFor(OPEN), /Session +0 /);
    gate.release();
    const screen = await terminal.waitFor(/Project +[\d.]+k[^]*truncation 搜索文件[^]*closes/);
    const frame = /^╭─ Throughline[^]*?closes.*╯$/m.exec(screen)[0].split("\n");
    assert.deepEqual([...new Set(frame.map(columns))], [60]);
    for (const part of [
      "Context",
      "Workers",
      "cache hits",
      "Saved at API prices",
      "Lifetime",
      "By strategy",
    ]) {
      assert.ok(screen.includes(part), `no ${part} in:\n${screen}`);
    }
    terminal.press("escape");
    await terminal.waitFor((screen) => closed(screen) && /Throughline [\d.]+k kept out/.test(screen));

    // Tab completes the argument.
    terminal.type("/pcn dash");
    await terminal.waitFor("dashboard");
    terminal.press("tab");
    await terminal.waitFor("/pcn dashboard");
    terminal.press("enter");
    await terminal.waitFor(OPEN);
    terminal.press("q");
    await terminal.waitFor(closed);
    await terminal.submit("再来一次");
    await until(() => box.model.latest.lastText.includes("再来一次"));
    assert.doesNotMatch(box.model.latest.lastText, /q再来/);
  },
);

onEachHost("the overlay has the person's own key, and says when there is no store", async (sandbox) => {
  const yaml = "dashboard: {shortcut: alt+j}\nanalytics: {enabled: false}";
  const terminal = await (await sandbox({ agentFiles: { "pcn/config.yaml": yaml } })).terminal();
  await terminal.waitFor("Throughline 0 kept out");
  terminal.press("alt+j");
  assert.match(await terminal.waitFor(OPEN), /No store +analytics are off[^]*Live counters only/);
});

onEachHost(
  "row 36: escape codes in a memory stay text, and a worker's news does not wipe a command's answer",
  async (sandbox) => {
    const box = await sandbox(
      tuned({ observeAfterTokens: 2000, reflectAfterTokens: 900_000, forkObserver: false }),
    );
    const terminal = await box.terminal();
    const gate = held();
    const content = 'The "route" \x1b]0;retitled\x07is in \x1b[8msrc/api.rs';
    box.model.next("observer", async ({ lastText }) => {
      await gate.step();
      return call("record_observations", {
        observations: [{ content, relevance: "high", sourceEntryIds: sourceIds(lastText) }],
      });
    });
    box.model.script(work(2, 1200), "Finished.");
    await terminal.submit("Look around");
    await terminal.waitFor("Finished.");
    await until(() => box.model.from("observer").length);
    await terminal.submit("/om:status");
    await terminal.waitFor("observer running");
    gate.release();
    await until(() => observations(box.session()).length);
    terminal.type("typing");
    assert.match(await terminal.waitFor("typing"), /Next observation/);
    terminal.press("ctrl+u");

    await terminal.submit("/om:view full");
    await terminal.waitFor('[high] The "route" is in src/api.rs');
    await terminal.submit('/om:recall "route" src/api.rs');
    await terminal.waitFor(/Page 1 of 1[^]*is in src\/api\.rs/);
    assert.ok(!terminal.raw.includes("\x1b]0;retitled") && !terminal.raw.includes("\x1b[8m"));
  },
);
