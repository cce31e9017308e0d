// A worker's request, for every model that the hosts bundle.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onEachHost, textOf, tuned, work } from "./support/index.ts";
import { CHATGPT_TOKEN, type Sent } from "./support/sweep.ts";

/** What some adapters need before they build a request. */
const ACCOUNTS = {
  AWS_ACCESS_KEY_ID: "none",
  AWS_SECRET_ACCESS_KEY: "none",
  AWS_EC2_METADATA_DISABLED: "true",
  AZURE_OPENAI_RESOURCE_NAME: "none",
  CLOUDFLARE_ACCOUNT_ID: "none",
  CLOUDFLARE_GATEWAY_ID: "none",
  GOOGLE_CLOUD_ACCESS_TOKEN: "none",
  GOOGLE_CLOUD_PROJECT: "none",
  GOOGLE_CLOUD_LOCATION: "global",
};

onEachHost(
  "row 77: every bundled model takes a worker's request; row 78: as not typed",
  async (sandbox, host, t) => {
    const { settings } = tuned({ observeAfterTokens: 1000, forkObserver: false });
    const login = { type: "oauth", access: CHATGPT_TOKEN, refresh: "none", expires: Date.now() + 86_400_000 };
    const agentFiles =
      host === "pi" ? { "auth.json": { "openai-codex": login, "google-ai-ultra": login } } : {};
    const box = await sandbox({ settings: { ...settings, transport: "sse" }, agentFiles });
    const rpc = await box.rpc();
    box.model.script(work(1, 1500), "Done.");
    await rpc.prompt("Check every step");
    await rpc.rested();

    const [{ system, messages, tools }] = box.model.from("observer");
    const file = join(box.root, "sweep.json");
    const request = {
      systemPrompt: textOf(system),
      messages: messages.map((message) => ({ ...message, timestamp: 0 })),
      tools: tools.map(({ name, description, input_schema }) => ({
        name,
        description,
        parameters: input_schema,
      })),
    };
    writeFileSync(file, JSON.stringify(request));
    const extensions = [join(import.meta.dirname, "support", "sweep.ts")];
    const { stderr } = await box.print(`/sweep ${file}`, { throughline: false, extensions, env: ACCOUNTS });
    const all: Sent[] = JSON.parse(readFileSync(file, "utf8"));
    assert.ok(all.length > 1000, stderr);
    t.diagnostic(`${all.length} models`);

    const assertNone = (models: Sent[]) =>
      assert.deepEqual(
        [...new Set(models.map(({ provider, api, error }) => `${provider} ${api} ${error}`))],
        [],
      );
    assertNone(all.filter(({ error, hasTool }) => error || !hasTool));
    for (const [provider, header, value] of [
      ["opencode", "x-opencode-session", /./],
      ["github-copilot", "x-initiator", /^agent$/],
    ] as const) {
      const models = all.filter((sent) => sent.provider.startsWith(provider));
      assert.ok(models.length > 10);
      assertNone(models.filter(({ headers }) => !value.test(headers?.[header] ?? "")));
    }
  },
);
