// The overlay's shell. The addon draws every line.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { parseKey } from "@earendil-works/pi-tui";
import type { Event, Reply } from "./protocol.ts";

const COLOURS = ["accent", "muted", "success", "warning", "error", "border"] as const;
const REFRESH_MS = 1000;

export function openDashboard(
  ctx: ExtensionContext,
  send: (event: Event) => Reply | undefined,
): Promise<void> {
  return ctx.ui.custom<void>(
    (tui, theme, _keys, close) => {
      const timer = setInterval(() => tui.requestRender(), REFRESH_MS).unref();
      return {
        render(width: number): string[] {
          const palette = Object.fromEntries(COLOURS.map((name) => [name, theme.getFgAnsi(name)]));
          const lines = send({ render: { width, height: tui.terminal.rows, palette } })?.lines ?? [];
          // An overlay that draws nothing would still take every key.
          if (!lines.length) queueMicrotask(close);
          return lines;
        },
        handleInput(data: string): void {
          const key = parseKey(data);
          // Not left to the addon, so that the person can get out even if it is failing.
          if (key === "escape" || key === "q") return close();
          if (key) send({ key });
          tui.requestRender();
        },
        invalidate: () => {},
        dispose: () => clearInterval(timer),
      };
    },
    { overlay: true },
  );
}
