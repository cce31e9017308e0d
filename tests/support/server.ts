import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export interface Loopback extends Disposable {
  url: string;
}

export interface Refusal {
  status: number;
  message: string;
  type?: string;
  headers?: Record<string, string>;
}

/** Serves on a free loopback port, and hands each request's body to `answer`. */
export async function serve(
  answer: (body: string, response: ServerResponse) => Promise<void>,
): Promise<Loopback> {
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => "");
    if (body) await answer(body, response);
    else response.writeHead(404).end();
  });
  // On a busy machine a host could reuse a connection just as it is closed for being idle.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}

/** An error in a shape that both Anthropic's and OpenAI's clients read. */
export function refuse(response: ServerResponse, refusal: Refusal): void {
  const { status, message, type = status === 400 ? "invalid_request_error" : "api_error" } = refusal;
  response.writeHead(status, { "content-type": "application/json", ...refusal.headers });
  response.end(JSON.stringify({ type: "error", error: { type, message } }));
}

export const tooLong = (tokens: number, window: number): Refusal => ({
  status: 400,
  message: `prompt is too long: ${tokens} tokens > ${window} maximum`,
});

export function sendEvents(response: ServerResponse, events: string[]): void {
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(events.map((event) => `${event}\n\n`).join(""));
}
