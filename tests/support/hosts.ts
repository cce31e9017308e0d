// What differs between the two hosts when they are started offline.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";

export type HostName = "pi" | "omp";

export interface Host {
  /** Its folder in a home or a project, and the files in `<folder>/agent`. JSON is valid YAML. */
  folder: string;
  settingsFile: string;
  modelsFile: string;
  /** Settings, variables and flags that keep it off the network. */
  settings(): object;
  env: Record<string, string>;
  flags: string[];
  /** Its own fields in a provider's definition. */
  provider: object;
  resumeFlag: string;
}

export const CHECKOUT = join(import.meta.dirname, "..", "..");
/** Holds `pi` and `omp`, and the Node and Bun that they run on. */
export const BIN = join(CHECKOUT, "node_modules", ".bin");
export const PATH = [BIN, process.env.PATH].join(delimiter);

export const HOSTS: Record<HostName, Host> = {
  pi: {
    folder: ".pi",
    settingsFile: "settings.json",
    modelsFile: "models.json",
    settings: () => ({ retry: { enabled: false } }),
    env: { PI_OFFLINE: "1" },
    flags: [],
    // With a thinking budget in its place, Pi would not warm the cache.
    provider: { compat: { forceAdaptiveThinking: true } },
    resumeFlag: "--session",
  },
  omp: {
    folder: ".omp",
    settingsFile: "config.yml",
    modelsFile: "models.yml",
    settings: () => ({
      retry: { enabled: false },
      disabledProviders: ompProviders(),
      startup: { checkUpdate: false },
      marketplace: { autoUpdate: "off" },
      dev: { autoqa: false },
      // It would ask the system bus to keep the machine awake.
      power: { sleepPrevention: "off" },
    }),
    env: {
      OTEL_SDK_DISABLED: "true",
      OMP_SKIP_SETUP: "1",
      DO_NOT_TRACK: "1",
      AWS_EC2_METADATA_DISABLED: "true",
    },
    flags: ["--no-title", "--no-lsp", "--no-rules", "--no-pty"],
    // Otherwise omp takes an Anthropic endpoint for a subscription, and renames the tools.
    provider: { auth: "apiKey" },
    resumeFlag: "--resume",
  },
};

const LIST_OMP_PROVIDERS = `
  import { PROVIDER_REGISTRY } from "@oh-my-pi/pi-ai/registry";
  import { getBundledProviders } from "@oh-my-pi/pi-catalog/models";
  console.log(JSON.stringify([...PROVIDER_REGISTRY.map(({ id }) => id), ...getBundledProviders()]));`;
let providers: string[] | undefined;

/** omp has no offline switch: it fetches the catalogue, or probes the local port, of each provider left on. */
function ompProviders(): string[] {
  const args = ["--no-install", "--eval", LIST_OMP_PROVIDERS];
  return (providers ??= JSON.parse(
    execFileSync(join(BIN, "bun"), args, { cwd: CHECKOUT, encoding: "utf8" }),
  ));
}

/** Text as it stands, anything else as JSON, by path below `folder`. */
export function writeFiles(folder: string, files: Record<string, unknown> = {}): void {
  mkdirSync(folder, { recursive: true });
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
  }
}
