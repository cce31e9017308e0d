import type { TestContext } from "node:test";
import { pathToFileURL } from "node:url";
import { findChromium } from "./chromium.js";

const OFFLINE_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND",
];

/** For a test's `skip` option: why there is no browser, or false. */
export const noBrowser =
  !findChromium() && "needs chromium or google-chrome on PATH, or its path in CHROMIUM";

/**
 * Opens an HTML file in a real browser that closes with the test. `problems` collects script errors,
 * dialogs, and attempts to load anything but the file itself.
 */
export async function openPage(t: TestContext, file: string) {
  const { chromium } = await import("playwright-core");
  const browser = await chromium.launch({ executablePath: findChromium(), args: OFFLINE_FLAGS });
  t.after(() => browser.close());
  const page = await browser.newPage({ offline: true });
  const url = pathToFileURL(file).href;
  const problems: string[] = [];
  page.on("pageerror", (error) => problems.push(`error: ${error.message}`));
  page.on("request", (request) => request.url() === url || problems.push(`request: ${request.url()}`));
  page.on("dialog", (dialog) => {
    problems.push(`dialog: ${dialog.message()}`);
    return dialog.dismiss();
  });
  await page.goto(url);
  return { page, problems };
}
