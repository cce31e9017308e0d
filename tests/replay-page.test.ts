// The page that `throughline replay --html` writes, in a real browser.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { CHECKOUT, noBrowser, openPage, writeFiles } from "./support/index.ts";

const HOSTILE = `</title></pre></summary><script>alert(1)</script><img src="//x.invalid" onerror=alert(2)>`;

/** Replays these files, or the sample if there are none, and opens the page. */
async function replay(t: TestContext, files: Record<string, string>, ...flags: string[]) {
  const folder = mkdtempSync(join(tmpdir(), "throughline-"));
  t.after(() => rmSync(folder, { recursive: true }));
  writeFiles(folder, files);
  const [file, paths] = [join(folder, "page.html"), Object.keys(files).length ? [folder] : []];
  const args = ["replay", ...paths, "--defaults", "--json", "--html", file, ...flags];
  const json = execFileSync("cargo", ["run", "-q", "-p", "om-cli", "--", ...args], {
    cwd: CHECKOUT,
    encoding: "utf8",
  });
  return { totals: JSON.parse(json).totals, ...(await openPage(t, file)) };
}

function session(day: number, prompt: string, replies: number): string {
  const text = (turn: number) =>
    Array.from({ length: 100 }, (_, i) => `Part ${turn} has a point ${i}.`).join("\n");
  const messages = Array.from({ length: replies }, (_, turn) => [
    { role: "user", content: turn ? "Go on" : prompt },
    { role: "assistant", content: text(turn) },
  ]).flat();
  const entries = messages.map((message, i) => ({
    type: "message",
    timestamp: new Date(Date.UTC(2026, 0, day, 9, 0, i)),
    message,
  }));
  return [{ type: "session", id: `s${day}`, cwd: prompt }, ...entries]
    .map((line) => JSON.stringify(line))
    .join("\n");
}

test("the page plots the sample's figures and loads nothing", { skip: noBrowser }, async (t) => {
  const { page, problems, totals } = await replay(t, {});
  const [ours, bare] = [totals.throughline, totals.bare].map((side) => side.total.toFixed(2));
  assert.match(await page.innerText("h1"), new RegExp(`^\\$${ours} with Throughline, \\$${bare} without`));
  assert.equal(await page.locator("circle.mark").count(), totals.throughline.compactions);
  assert.equal(await page.locator("script, link, img").count(), 0);

  // Measured from the axis, the two outlines are as tall as the two peaks.
  const context = page.getByRole("img", { name: "Context, in tokens" });
  const axis = (await context.locator(".grid").first().boundingBox())!.y;
  const height = async (side: string) => axis - (await context.locator(`path.${side}`).boundingBox())!.y;
  const drawn = (await height("ours")) / (await height("bare"));
  assert.ok(Math.abs(drawn - totals.throughline.peakContext / totals.bare.peakContext) < 0.02, `${drawn}`);
  assert.deepEqual(problems, []);
});

test("a page of 200 sessions opens each on a click, and fits a phone", { skip: noBrowser }, async (t) => {
  const files = Array.from({ length: 200 }, (_, i) => [
    `${i}.jsonl`,
    session(i, `Task ${i}`, i === 77 ? 9 : 2),
  ]);
  const { page, problems } = await replay(t, Object.fromEntries(files));
  const sessions = page.locator(".session");
  assert.equal(await sessions.count(), 200);
  assert.match(await sessions.first().innerText(), /^Task 77\b/);

  const plot = sessions.last().locator(".plot").first();
  assert.equal(await plot.isVisible(), false);
  await sessions.last().locator("summary").click();
  assert.equal(await plot.isVisible(), true);
  await page.setViewportSize({ width: 375, height: 700 });
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 375);
  assert.deepEqual(problems, []);
});

test("row 36: session text stays text in the page", { skip: noBrowser }, async (t) => {
  const files = { "a.jsonl": session(1, HOSTILE, 30), "b.jsonl": session(2, "Plain", 1) };
  const { page, problems } = await replay(t, files, "--set", "thresholdTokens=20000");
  // The hosts wrap a summary in this tag, so no text in one may close it.
  const inSummary = HOSTILE.replace("</summary>", "<\\/summary>");
  const expected = { ".session > summary": HOSTILE, ".session > p": HOSTILE, pre: inSummary };
  for (const [place, text] of Object.entries(expected)) {
    assert.ok((await page.locator(place).first().textContent())?.includes(text), place);
  }
  assert.equal(await page.locator("script, img").count(), 0);
  assert.deepEqual(problems, []);
});
