// An extension whose `/sweep` sends a worker's request to each model that the host bundles, through the host's
// own adapters, and writes down what would have gone out. Nothing leaves the process.
import { readFileSync, writeFileSync } from "node:fs";
import { Socket } from "node:net";

export interface Sent {
  provider: string;
  id: string;
  api: string;
  /** Absent for an adapter that is stopped at its payload, since it would not go through `fetch`. */
  headers?: Record<string, string>;
  /** Whether the request that was built has the worker's tool. */
  hasTool: boolean;
  error?: string;
}

const STOPPED_AT_PAYLOAD = ["bedrock-converse-stream"];
/** These run an agent of their own over a socket, so no request can be built without a connection. */
const NOT_SWEPT = ["cursor-agent", "gitlab-duo-agent", "devin-agent"];

const claims = { "https://api.openai.com/auth": { chatgpt_account_id: "none" } };
export const CHATGPT_TOKEN = `none.${btoa(JSON.stringify(claims))}.none`;

/** A key of the shape that the adapter takes apart. */
function keyFor({ api, provider }: { api: string; provider: string }): string {
  if (api === "openai-codex-responses") return CHATGPT_TOKEN;
  if (provider === "muse-code") return JSON.stringify({ oauthAccessToken: "none", apiKey: "none" });
  return api === "google-gemini-cli" ? JSON.stringify({ token: "none", projectId: "none" }) : "sk-none";
}

export default function sweep(pi): void {
  pi.registerCommand("sweep", {
    async handler(file: string, ctx) {
      const request = JSON.parse(readFileSync(file, "utf8"));
      const tool = request.tools[0].name;
      let sent: Sent;
      Socket.prototype.connect = () => {
        throw new Error("the sweep opens no socket");
      };
      globalThis.WebSocket = undefined;
      globalThis.fetch = async (input, init) => {
        const { headers, method, url } = new Request(input, init);
        // GitLab trades the key for a token first.
        if (url.endsWith("/direct_access")) return Response.json({ token: "none", headers: {} });
        if (method === "POST") sent.headers = Object.fromEntries(headers);
        return Response.json({ error: { message: "stubbed" } }, { status: 400 });
      };

      const { models, complete } = await ("pi" in pi ? onOmp(ctx) : onPi(pi, ctx));
      const all: Sent[] = [];
      for (const model of models.filter(({ api }) => !NOT_SWEPT.includes(api))) {
        const { provider, id, api } = model;
        all.push((sent = { provider, id, api, hasTool: false }));
        const onPayload = (payload: object): void => {
          sent.hasTool = JSON.stringify(payload).includes(`${tool}"`);
          if (STOPPED_AT_PAYLOAD.includes(api)) throw new Error("stubbed");
        };
        const reasoning = model.reasoning ? "low" : undefined;
        const options = { reasoning, maxTokens: 4000, cacheRetention: "none", onPayload };
        const reply = await complete(model, request, options).catch((error) => ({
          errorMessage: `${error}`,
        }));
        if (!reply.errorMessage?.includes("stubbed"))
          sent.error = reply.errorMessage ?? "no request was made";
      }
      writeFileSync(file, JSON.stringify(all));
    },
  });
}

async function onPi(pi, ctx) {
  const { Requests } = await import("../../extension/pi-requests.ts");
  const requests = new Requests(pi);
  return {
    models: ctx.modelRegistry.getAll().filter(({ provider }) => provider !== "mock"),
    complete: (model, request, options) =>
      requests.complete(ctx, model, request, { ...options, apiKey: keyFor(model) }),
  };
}

async function onOmp({ sessionManager }) {
  const { complete } = await import("../../extension/omp-requests.ts");
  const { getBundledModels, getBundledProviders, streamSimple } = await import("@earendil-works/pi-ai");
  const ctx = { sessionManager, modelRegistry: { resolver: keyFor } };
  return {
    models: getBundledProviders().flatMap((provider) => getBundledModels(provider)),
    // Without the option, omp would reach Anthropic through a client of its own.
    complete: (model, request, options) => complete(streamSimple, ctx, model, request, { ...options, fetch }),
  };
}
