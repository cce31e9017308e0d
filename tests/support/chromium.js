// Plain JavaScript, because `npm test` asks under Node 20, before it has installed anything.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** The path in `CHROMIUM`, else a Chromium or Chrome on PATH. */
export function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const onPath = ["chromium", "google-chrome"].flatMap((name) => folders.map((folder) => join(folder, name)));
  return process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
}
