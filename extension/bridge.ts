// Sends events to the addon with the session's new entries, and carries out the actions that come back.
import { setTimeout as sleep } from "node:timers/promises";
import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionContext, SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import type { Native } from "./addon.ts";
import { openDashboard } from "./dashboard.ts";
import type { Fork, Host } from "./host.ts";
import type { Action, Event, HostModel, ModelCall, ModelRef, Reply, Start } from "./protocol.ts";

type Opened = Pick<Start, "trusted" | "subagent" | "neighbours" | "missing">;
type Ask = Extract<Action, { type: "ask" }>;

/** As long as a worker's request may take. */
const ASK_TIMEOUT_MS = 300_000;
/** How long a closing session waits for an answer. omp allows a handler two seconds. */
const CLOSING_GRACE_MS = 1_500;

export class Bridge {
  /** Settles when the host has finished a compaction that we asked for. */
  compacting: Promise<unknown> | undefined;
  #host: Host;
  #native: Native;
  /** The last entry that the addon has; undefined when it needs the whole branch. */
  #sent: string | null | undefined;
  /** Actions wait here for an event that has a context. */
  #pending: Action[] = [];
  #workerModels: ModelRef[] = [];
  #session: Start | undefined;
  #fork: Fork | undefined;
  #asking: { answered: Promise<void>; abort: AbortController } | undefined;

  constructor(host: Host, native: Native) {
    this.#host = host;
    this.#native = native;
  }

  /** Never throws: a fault goes to the doctor, and no reply passes the event through. */
  send(ctx: ExtensionContext | undefined, event: Event): Reply | undefined {
    let reply: Reply;
    try {
      // omp changes the session before it says so, and nothing of the old one may land in the new.
      if (ctx && this.#session && this.#session.sessionId !== ctx.sessionManager.getSessionId()) {
        this.start(ctx, this.#session);
      }
      const [entries, fromRoot] = ctx ? this.#newEntries(ctx) : [[], false];
      reply = JSON.parse(this.#native.dispatch(JSON.stringify(event), entries, fromRoot, Date.now()));
    } catch (error) {
      this.#sent = undefined;
      const name = typeof event === "string" ? event : Object.keys(event)[0];
      if (name !== "fault") this.fault(name, error);
      return;
    }
    this.#pending.push(...reply.actions);
    if (ctx) this.#performPending(ctx);
    return reply;
  }

  start(ctx: ExtensionContext, opened: Opened): void {
    const { cwd, mode, hasUI: hasUi, sessionManager } = ctx;
    const ids = { sessionId: sessionManager.getSessionId(), sessionFile: sessionManager.getSessionFile() };
    this.#session = { ...opened, ...ids, cwd, mode, hasUi };
    this.#sent = this.#fork = undefined;
    this.#asking?.abort.abort();
    this.#workerModels = this.send(ctx, { start: this.#session })?.workerModels ?? [];
    this.refresh(ctx);
  }

  /** Tells the addon of the models and the host's settings as they are now. */
  refresh(ctx: ExtensionContext, model: Model<Api> | undefined = ctx.model): void {
    const found = this.#workerModels.flatMap(
      ({ provider, id }) => ctx.modelRegistry.find(provider, id) ?? [],
    );
    const models = { model: model && withoutKeys(model), workerModels: found.map(withoutKeys) };
    this.send(ctx, { environment: { ...models, ...this.#host.settings() } });
  }

  /** Keeps the means to repeat the request that the agent is sending. */
  keepRequest(ctx: ExtensionContext, fork: Fork): void {
    this.send(ctx, "requestKept");
    this.#fork = fork;
  }

  /** The answer to `session_before_compact`. If the host is to summarise, it is given the anchors. */
  beforeCompact(
    ctx: ExtensionContext,
    event: SessionBeforeCompactEvent,
    why: { overflow: boolean; automatic: boolean },
  ): object {
    const ours = !!this.compacting;
    const beforeCompact = { ...why, hasInstructions: !!event.customInstructions, ours };
    const answer = this.send(ctx, { beforeCompact })?.compaction;
    if (answer?.type === "ours") return { compaction: answer.compaction };
    // With no answer the host calls a model, which a compaction of ours never may.
    if (answer?.type !== "theirs") return { cancel: ours || !!answer };
    const { messagesToSummarize: history, turnPrefixMessages: prefix } = event.preparation;
    const messages = history.length ? history : prefix;
    if (answer.anchors) messages.push({ role: "user", content: answer.anchors, timestamp: Date.now() });
    return {};
  }

  /** Gives the request of an `ask` a moment to end, and then closes the session. */
  async close(ctx: ExtensionContext): Promise<void> {
    const deadline = sleep(CLOSING_GRACE_MS, "late", { ref: false });
    // An answer can start the request for a prompt that came meanwhile.
    while (this.#asking && !(await Promise.race([this.#asking.answered, deadline])));
    this.#asking?.abort.abort();
    this.send(ctx, "shutdown");
  }

  /** Runs `work`, and gives what it throws to the doctor in place of the host. */
  contain(place: string, work: () => void): void {
    try {
      work();
    } catch (error) {
      this.fault(place, error);
    }
  }

  #newEntries({ sessionManager }: ExtensionContext): [string[], boolean] {
    const entries = new Map<string, string>();
    const leaf = sessionManager.getLeafId();
    let id = leaf;
    for (let entry; id && id !== this.#sent && (entry = sessionManager.getEntry(id)); id = entry.parentId) {
      if (entries.has(id)) break;
      entries.set(id, JSON.stringify(entry));
      this.#host.sending?.(entry);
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

  /** Gives an error to the doctor. */
  fault(place: string, error: unknown): void {
    this.send(undefined, { fault: `${place}: ${error}` });
  }

  #perform(ctx: ExtensionContext, action: Action): void {
    switch (action.type) {
      case "notify":
        if (action.isAnswer && !ctx.hasUI) return console.error(action.text);
        return ctx.ui.notify(action.text, action.level);
      case "status":
        return ctx.ui.setStatus("pcn", action.text ?? undefined);
      case "copy":
        if (ctx.mode === "tui") this.#host.copy(action.text).catch(() => {});
        return;
      case "runJob":
        return this.#runJob(ctx, action);
      case "ask":
        return this.#ask(ctx, action);
      case "compact":
        this.compacting = this.#then(ctx, this.#host.compact(ctx), "compactionEnded");
        return void this.compacting.then(() => (this.compacting = undefined));
      case "dashboard":
        return void this.#then(
          ctx,
          openDashboard(ctx, (event) => this.send(ctx, event)),
          "sync",
        );
      case "resync":
        this.#sent = undefined;
        return;
      default:
        return this.#host.perform(action, ctx);
    }
  }

  #runJob(ctx: ExtensionContext, { model, thinking }: Extract<Action, { type: "runJob" }>): void {
    const abort = new AbortController();
    // The agent goes on meanwhile, and the job is about the request that is kept now.
    const fork = this.#fork;
    const send = (call: ModelCall): Promise<object> =>
      "fork" in call
        ? fork!(call.fork, abort.signal)
        : this.#complete(ctx, model, call.complete, abort.signal, thinking);
    const job = this.#native.runJob(async (json) => JSON.stringify(await send(JSON.parse(json))));
    void this.#then(ctx, job, "jobEnded").then(() => abort.abort());
  }

  #ask(ctx: ExtensionContext, { model, request }: Ask): void {
    const abort = new AbortController();
    const signal = AbortSignal.any([abort.signal, AbortSignal.timeout(ASK_TIMEOUT_MS)]);
    const answered = this.#complete(ctx, model, request, signal)
      .catch((error) => ({ role: "assistant", stopReason: "error", errorMessage: `${error}` }))
      .then((message) => {
        if (this.#asking?.abort === abort) this.#asking = undefined;
        if (!abort.signal.aborted) this.send(ctx, { answered: message });
      });
    this.#asking = { answered, abort };
  }

  async #complete(
    ctx: ExtensionContext,
    { provider, id }: ModelRef,
    request: Ask["request"],
    signal: AbortSignal,
    thinking?: string | null,
  ): Promise<object> {
    const model = ctx.modelRegistry.find(provider, id) ?? ctx.model;
    if (!model) throw new Error("there is no model");
    // No such request is sent twice, so writing it to a cache would only cost more.
    const options = { maxTokens: request.maxTokens, signal, cacheRetention: "none" };
    const reasoning = (model.reasoning && thinking) || undefined;
    return this.#host.complete(ctx, model, request, { ...options, reasoning });
  }

  /** Sends `event` when `work` settles. An unhandled rejection would kill the host. */
  async #then(ctx: ExtensionContext, work: Promise<unknown>, event: Event & string): Promise<void> {
    await work.catch((error) => this.fault(`before ${event}`, error));
    this.send(ctx, event);
  }
}

/** A model's record may hold headers with keys. */
export function withoutKeys(model: Model<Api>): HostModel {
  const { provider, id, api, baseUrl, contextWindow, maxTokens, cost, promptCache } = model;
  const sendsDropBlock = (model as Model<"anthropic-messages">).compat?.supportsMidConvoEffort;
  return { provider, id, api, baseUrl, contextWindow, maxTokens, cost, promptCache, sendsDropBlock };
}
