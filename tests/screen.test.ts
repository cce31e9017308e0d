// What a compaction of Throughline's does to a real terminal.
import assert from "node:assert/strict";
import { held, onEachHost, onHost, output, reasons, tuned, until, work } from "./support/index.ts";

const CLEAR_SCROLLBACK = "\x1b[3J";
const { settings } = tuned({ workers: false, thrift: false, compactAfterTokens: 6000 });

onEachHost(
  "row 38: no compaction follows a final reply; row 63: any other leaves the talk in order",
  async (sandbox) => {
    // Pi then uses the terminal's own scrollback. omp crops every block while its welcome is still moving.
    const startup = { quiet: true, checkUpdate: false };
    const box = await sandbox({ settings: { ...settings, tuiMode: "regular", startup } });
    const terminal = await box.terminal({ rows: 30 });
    box.model.script(
      "The **parser** is at fault.",
      work(5, 1000),
      `${output("Reason", 1500)}\nThat is my answer.`,
    );
    await terminal.submit("What is at fault?");
    await terminal.waitFor("The parser is at fault.");
    await terminal.submit("Explain why");
    await terminal.waitFor("That is my answer.");
    await terminal.submit("/autocompact status");
    await terminal.waitFor(/source tokens: reached/);
    assert.deepEqual(reasons(box.session()), []);

    const written = terminal.raw.length;
    const gate = held();
    box.model.script(
      () => gate.step().then(() => work(1, 3500, "first")[0]),
      work(4, 3500, "more"),
      "Mended.",
    );
    await terminal.submit("Mend it");
    await until(() => box.model.latest.lastText.includes("Mend it"));
    await terminal.waitFor(/Throughline compacted.*source tokens/);
    gate.release();
    await terminal.waitFor("Mended.");
    assert.ok(reasons(box.session()).length >= 2);

    box.model.script(work(2, 1000, "last"), "Checked.");
    await terminal.submit("Check it");
    await terminal.waitFor("Checked.");
    await terminal.submit("/autocompact now");
    await terminal.waitFor(/Throughline compacted.*\(on request\)/);

    const history = terminal.history();
    const talk = [
      "What is at fault?",
      "The parser is at fault.",
      "Explain why",
      "That is my answer.",
      "Mend it",
      "Mended.",
    ];
    const shown = history.split("\n").map((line) => line.trim());
    assert.deepEqual(
      shown.filter((line) => talk.includes(line)),
      talk,
      history,
    );
    assert.ok(!terminal.raw.includes(CLEAR_SCROLLBACK, written), "the scrollback was cleared");
  },
);

onHost(
  "pi",
  "row 63: a reader who has scrolled back in the full screen stays where they are",
  async (sandbox) => {
    const box = await sandbox({ settings });
    const terminal = await box.terminal({ rows: 30 });
    const gate = held();
    box.model.script(
      "The parser is at fault.",
      work(3, 1000),
      () => gate.step().then(() => work(1, 3500)[0]),
      work(3, 3500),
      "Mended.",
    );
    await terminal.submit("What is at fault?");
    await terminal.waitFor("The parser is at fault.");
    await terminal.submit("Mend it");
    await terminal.waitFor("step3 line");
    for (let page = 0; page < 5; page++) terminal.press("pageup");
    await terminal.waitFor("What is at fault?");
    gate.release();
    await until(() => JSON.stringify(box.session().messages("assistant")).includes("Mended."));
    assert.ok(reasons(box.session()).length);
    terminal.type("typing");
    assert.match(await terminal.waitFor("typing"), /What is at fault\?[^]*The parser is at fault\./);
  },
);
