// Sends events to the addon with the session's new entries, and carries out the actions that come back.
import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext, SessionManager } from "@earendil-works/pi-coding-agent";
import type { SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import { openDashboard } from "./dashboard.ts";
import type {
  Action,
  Change,
  Event,
  ModelRef,
  Native,
  NewEntry,
  OmpAction,
  Result,
  WorkerRequest,
} from "./protocol.ts";

/** What each host does in its own way. */
export interface Host {
  kind: "pi" | "omp";
  agentDir: string;
  /** Subscribes to the host's hooks. */
  listen(bridge: Bridge, registerTool: () => void, originalKind: string): void;
  /** The host's own `compaction` settings. */
  compaction(): unknown;
  /** What else the addon should know of it. */
  environment?(ctx: ExtensionContext): object;
  perform?(action: OmpAction, ctx: ExtensionContext): void;
  compact(ctx: ExtensionContext): Promise<unknown>;
  complete(
    ctx: ExtensionContext,
    model: Model<Api>,
    request: WorkerRequest,
    options: object,
  ): Promise<object>;
  spend(ctx: ExtensionContext, action: Extract<Action, { type: "spend" }>): void;
  copy(text: string): Promise<unknown>;
}

export class Bridge {
  /** Settles when the host has finished a compaction that we asked for. */
  compacting: Promise<unknown> | undefined;
  #pi: ExtensionAPI;
  #host: Host;
  #native: Native;
  /** The last entry that the addon has; undefined when it needs the whole branch. */
  #sent: string | null | undefined;
  /** Actions wait here for an event that has a context. */
  #pending: Action[] = [];
  #workerModels: ModelRef[] = [];
  #session: { sessionId: string } | undefined;

  constructor(pi: ExtensionAPI, host: Host, native: Native) {
    this.#pi = pi;
    this.#host = host;
    this.#native = native;
  }

  /** Never throws: a fault goes to the doctor, and null passes the event through. */
  send<E extends Event>(ctx: ExtensionContext | undefined, event: E, data: object = {}): Result<E> {
    let result: Result<E>;
    try {
      // omp changes the session before it says so, and nothing of the old one may land in the new.
      if (ctx && this.#session && this.#session.sessionId !== ctx.sessionManager.getSessionId()) {
        this.start(ctx, this.#session);
      }
      const [entries, fromRoot] = ctx ? this.#newEntries(ctx) : [[], false];
      const json = this.#native.dispatch(JSON.stringify({ [event]: data }), entries, fromRoot, Date.now());
      const reply = JSON.parse(json) as { result: Result<E>; actions: Action[] };
      this.#pending.push(...reply.actions);
      result = reply.result;
    } catch (error) {
      this.#sent = undefined;
      if (event !== "fault") this.#fault(event, error);
      return null;
    }
    if (ctx) this.#performPending(ctx);
    return result;
  }

  start(ctx: ExtensionContext, session: object): void {
    const { cwd, mode, hasUI: hasUi, sessionManager } = ctx;
    const ids = { sessionId: sessionManager.getSessionId(), sessionFile: sessionManager.getSessionFile() };
    [this.#sent, this.#session] = [undefined, { ...session, ...ids }];
    this.#workerModels = this.send(ctx, "start", { ...this.#session, cwd, mode, hasUi }) ?? [];
    this.refresh(ctx);
  }

  /** Tells the addon of the models and the host's settings as they are now. */
  refresh(ctx: ExtensionContext, model: Model<Api> | undefined = ctx.model): void {
    const found = this.#workerModels.flatMap(
      ({ provider, id }) => ctx.modelRegistry.find(provider, id) ?? [],
    );
    const models = { model: model && withoutKeys(model), workerModels: found.map(withoutKeys) };
    const settings = { compaction: this.#host.compaction(), ...this.#host.environment?.(ctx) };
    this.send(ctx, "environment", { ...models, ...settings });
  }

  /** The answer to `session_before_compact`. If the host is to summarise, it is given the anchors. */
  beforeCompact(ctx: ExtensionContext, event: SessionBeforeCompactEvent, why: object): object {
    const asked = { ...why, hasInstructions: !!event.customInstructions, ours: !!this.compacting };
    // With no answer the host calls a model, which a compaction of ours never may.
    const { anchors, ...answer } = this.send(ctx, "beforeCompact", asked) ?? { cancel: asked.ours };
    const { messagesToSummarize: history, turnPrefixMessages: prefix } = event.preparation;
    const messages = history.length ? history : prefix;
    if (anchors) messages.push({ role: "user", content: anchors, timestamp: Date.now() });
    return answer;
  }

  /** Runs `work`, and gives what it throws to the doctor in place of the host. */
  contain(place: string, work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#fault(place, error);
    }
  }

  #newEntries({ sessionManager }: ExtensionContext): [string[], boolean] {
    const [entries, leaf] = [new Map<string, string>(), sessionManager.getLeafId()];
    let id = leaf;
    for (let entry; id && id !== this.#sent && (entry = sessionManager.getEntry(id)); id = entry.parentId) {
      if (entries.has(id)) break;
      entries.set(id, JSON.stringify(entry));
    }
    const fromRoot = id !== this.#sent;
    this.#sent = leaf;
    return [[...entries.values()].reverse(), fromRoot];
  }

  #performPending(ctx: ExtensionContext): void {
    const actions = this.#pending.splice(0);
    for (const action of actions) this.contain(action.type, () => this.#perform(ctx, action));
    if (actions.some(({ type }) => type === "append" || type === "spend")) this.send(ctx, "sync");
  }

  #fault(place: string, error: unknown): void {
    this.send(undefined, "fault", { message: `${place}: ${error}` });
  }

  #perform(ctx: ExtensionContext, action: Action): void {
    switch (action.type) {
      case "show":
        return ctx.hasUI ? ctx.ui.notify(action.text, action.level) : console.error(action.text);
      case "notify":
        return ctx.ui.notify(action.text, action.level);
      case "status":
        return ctx.ui.setStatus("pcn", action.text ?? undefined);
      case "copy":
        return void (ctx.mode === "tui" && this.#host.copy(action.text).catch(() => {}));
      case "append":
        return this.#append(ctx, action.entry);
      case "spend":
        return this.#host.spend(ctx, action);
      case "runJob":
        return this.#runJob(ctx, action);
      case "compact":
        this.compacting = this.#then(ctx, this.#host.compact(ctx), "compactionEnded");
        return void this.compacting.then(() => (this.compacting = undefined));
      case "dashboard":
        return void this.#then(ctx, openDashboard(ctx, this), "sync");
      case "resync":
        return void (this.#sent = undefined);
      default:
        return this.#host.perform?.(action, ctx);
    }
  }

  #append(ctx: ExtensionContext, entry: NewEntry): void {
    if (entry.type === "custom") return this.#pi.appendEntry(entry.customType, entry.data);
    const { summary, firstKeptEntryId, tokensBefore, details } = entry;
    const session = ctx.sessionManager as SessionManager;
    session.appendCompaction(summary, firstKeptEntryId, tokensBefore, details, true);
  }

  #runJob(ctx: ExtensionContext, { model: ref, thinking }: Extract<Action, { type: "runJob" }>): void {
    const abort = new AbortController();
    const job = this.#native.runJob(async (json) => {
      const request = JSON.parse(json) as WorkerRequest;
      const model = ctx.modelRegistry.find(ref.provider, ref.id) ?? ctx.model;
      if (!model) throw new Error("there is no model");
      // No worker's request is sent twice, so writing it to a cache would only cost more.
      const options = { maxTokens: request.maxTokens, signal: abort.signal, cacheRetention: "none" };
      const reasoning = (model.reasoning && thinking) || undefined;
      return JSON.stringify(await this.#host.complete(ctx, model, request, { ...options, reasoning }));
    });
    void this.#then(ctx, job, "jobEnded").then(() => abort.abort());
  }

  /** Sends `event` when `work` settles. An unhandled rejection would kill the host. */
  async #then(ctx: ExtensionContext, work: Promise<unknown>, event: Event): Promise<void> {
    await work.catch((error) => this.#fault(`before ${event}`, error));
    this.send(ctx, event);
  }
}

/** The content that `blocks` describe, with the blocks that they keep of `original`. */
export function withKept<Block>(blocks: Change["content"], original: ArrayLike<Block>): Block[] {
  return blocks.map((block) => (block.type === "kept" ? original[block.index!] : (block as Block)));
}

/** A model's record may hold headers with keys. */
function withoutKeys(model: Model<Api>): object {
  const { provider, id, api, baseUrl, contextWindow, maxTokens, cost, promptCache } = model;
  return { provider, id, api, baseUrl, contextWindow, maxTokens, cost, promptCache };
}
