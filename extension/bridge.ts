// Sends events to the addon with the session's new entries, and carries out the actions that come back.
import { setTimeout as sleep } from "node:timers/promises";
import type { Api, Model } from "@earendil-works/pi-ai";
import {
  copyToClipboard,
  type ExtensionContext,
  type SessionBeforeCompactEvent,
} from "@earendil-works/pi-coding-agent";
import type { Native } from "./addon.ts";
import { openDashboard } from "./dashboard.ts";
import type { Fork, Host } from "./host.ts";
import type { Action, Event, HostModel, HostRequest, ModelCall, ModelRef, Reply, Start } from "./protocol.ts";

type Opened = Pick<Start, "trusted" | "subagent" | "neighbours" | "missing">;

export class Bridge {
  /** Settles when the host has finished a compaction that we asked for. */
  compacting: Promise<unknown> | undefined;
  #host: Host;
  #native: Native;
  /** The last entry that the addon has; null on an empty branch, undefined when it needs the whole branch. */
  #lastSentId: string | null | undefined;
  /** Actions wait here for an event that has a context. */
  #pending: Action[] = [];
  #workerModels: ModelRef[] = [];
  #session: Start | undefined;
  /** Sends the agent's latest request again. */
  #fork: Fork | undefined;
  /** The `ask` that is in flight. */
  #asking: { answered: Promise<void>; abort: AbortController; closingGraceMs: number } | undefined;

  constructor(host: Host, native: Native) {
    this.#host = host;
    this.#native = native;
  }

  /**
   * Sends `event` to the addon. With a `ctx` it also sends the new entries, and carries out the actions.
   * Never throws: an error goes to the doctor and the result is undefined, so that the host goes on
   * unchanged.
   */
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
      // The addon may have missed entries, so it gets the whole branch next time.
      this.#lastSentId = undefined;
      const name = typeof event === "string" ? event : Object.keys(event)[0];
      if (name !== "fault") this.fault(name, error);
      return;
    }
    this.#pending.push(...reply.actions);
    if (ctx) this.#performPending(ctx);
    return reply;
  }

  /** Opens a session in the addon, and drops what was kept for the last one. */
  start(ctx: ExtensionContext, opened: Opened): void {
    const { cwd, mode, hasUI: hasUi, sessionManager } = ctx;
    const ids = { sessionId: sessionManager.getSessionId(), sessionFile: sessionManager.getSessionFile() };
    this.#session = { ...opened, ...ids, cwd, mode, hasUi };
    this.#lastSentId = this.#fork = undefined;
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

  /**
   * The answer to `session_before_compact`. If the host's model is to summarise, the facts that it should
   * keep (`anchors`) are added to the messages that it reads.
   */
  beforeCompact(ctx: ExtensionContext, event: SessionBeforeCompactEvent, reason: string | undefined): object {
    const ours = !!this.compacting;
    const beforeCompact = { reason, hasInstructions: !!event.customInstructions, ours };
    const answer = this.send(ctx, { beforeCompact })?.compaction;
    if (answer?.type === "ours") return { compaction: answer.compaction };
    // No answer means that the addon failed. The host would then call a model, which a compaction that we
    // started never may.
    if (answer?.type !== "theirs") return { cancel: ours || !!answer };
    const { messagesToSummarize: history, turnPrefixMessages: prefix } = event.preparation;
    const messages = history.length ? history : prefix;
    if (answer.anchors) messages.push({ role: "user", content: answer.anchors, timestamp: Date.now() });
    return {};
  }

  /** Gives the request of an `ask` a moment to end, and then closes the session. */
  async close(ctx: ExtensionContext): Promise<void> {
    const deadline = sleep(this.#asking?.closingGraceMs, "late", { ref: false });
    // A loop, since an answer can start another `ask`, for a prompt that came meanwhile.
    while (this.#asking) {
      if ((await Promise.race([this.#asking.answered, deadline])) === "late") break;
    }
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

  /**
   * The JSON of the entries that the addon lacks, oldest first, and whether they are the whole branch. They
   * count as sent from here on.
   */
  #newEntries({ sessionManager }: ExtensionContext): [string[], boolean] {
    const entries = new Map<string, string>();
    const leaf = sessionManager.getLeafId();
    let id = leaf;
    while (id && id !== this.#lastSentId) {
      const entry = sessionManager.getEntry(id);
      // In a damaged session a parent may be missing, or the parents may form a cycle.
      if (!entry || entries.has(id)) break;
      entries.set(id, JSON.stringify(entry));
      this.#host.sending?.(entry);
      id = entry.parentId;
    }
    const fromRoot = id !== this.#lastSentId;
    this.#lastSentId = leaf;
    return [[...entries.values()].reverse(), fromRoot];
  }

  #performPending(ctx: ExtensionContext): void {
    const actions = this.#pending.splice(0);
    for (const action of actions) this.contain(action.type, () => this.#perform(ctx, action));
    // These actions have stored entries that the addon has yet to see.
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
        if (ctx.mode === "tui") copyToClipboard(action.text).catch(() => {});
        return;
      case "runJob":
        return this.#runJob(ctx, action);
      case "ask":
        return this.#ask(ctx, action);
      case "compact":
        this.compacting = this.#sendAfter(ctx, this.#host.compact(ctx), "compactionEnded");
        return void this.compacting.then(() => (this.compacting = undefined));
      case "dashboard":
        return void this.#sendAfter(
          ctx,
          openDashboard(ctx, (event) => this.send(ctx, event)),
          "sync",
        );
      case "resync":
        this.#lastSentId = undefined;
        return;
      default:
        return this.#host.perform(action, ctx);
    }
  }

  /** Starts the addon's pending job, and makes its model calls through the host. */
  #runJob(ctx: ExtensionContext, { model, thinking }: Extract<Action, { type: "runJob" }>): void {
    const abort = new AbortController();
    // The agent goes on meanwhile, and the job is about the request that is kept now.
    const fork = this.#fork;
    const send = (call: ModelCall): Promise<object> =>
      "fork" in call
        ? fork!(call.fork, abort.signal)
        : this.#complete(ctx, model, call.complete, abort.signal, thinking);
    const job = this.#native.runJob(async (json) => JSON.stringify(await send(JSON.parse(json))));
    void this.#sendAfter(ctx, job, "jobEnded").then(() => abort.abort());
  }

  /**
   * Makes one request beside the agent's work, and sends the model's message, or a failed one, as `answered`.
   */
  #ask(
    ctx: ExtensionContext,
    { model, request, timeoutMs, closingGraceMs }: Extract<Action, { type: "ask" }>,
  ): void {
    const abort = new AbortController();
    const signal = AbortSignal.any([abort.signal, AbortSignal.timeout(timeoutMs)]);
    const answered = this.#complete(ctx, model, request, signal)
      .catch((error) => ({ role: "assistant", stopReason: "error", errorMessage: `${error}` }))
      .then((message) => {
        if (this.#asking?.abort === abort) this.#asking = undefined;
        if (!abort.signal.aborted) this.send(ctx, { answered: message });
      });
    this.#asking = { answered, abort, closingGraceMs };
  }

  async #complete(
    ctx: ExtensionContext,
    { provider, id }: ModelRef,
    { context, options }: HostRequest,
    signal: AbortSignal,
    thinking?: string | null,
  ): Promise<object> {
    const model = ctx.modelRegistry.find(provider, id) ?? ctx.model;
    if (!model) throw new Error("there is no model");
    const reasoning = (model.reasoning && thinking) || undefined;
    return this.#host.complete(ctx, model, context, { ...options, signal, reasoning });
  }

  /**
   * Sends `event` when `work` settles. A rejection goes to the doctor, since an unhandled one would kill the
   * host.
   */
  async #sendAfter(ctx: ExtensionContext, work: Promise<unknown>, event: Event & string): Promise<void> {
    await work.catch((error) => this.fault(`before ${event}`, error));
    this.send(ctx, event);
  }
}

/** Only the fields of `model` that the addon needs, since the rest may hold headers with API keys. */
export function withoutKeys(model: Model<Api>): HostModel {
  const { provider, id, api, baseUrl, contextWindow, maxTokens, cost, promptCache } = model;
  const sendsDropBlock = (model as Model<"anthropic-messages">).compat?.supportsMidConvoEffort;
  return { provider, id, api, baseUrl, contextWindow, maxTokens, cost, promptCache, sendsDropBlock };
}
