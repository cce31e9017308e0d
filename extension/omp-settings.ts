// oh-my-pi's settings, which 18.2 reads by path and 18.3 through a handle for each.
import type { AgentSession, ExtensionAPI } from "@oh-my-pi/pi-coding-agent";
import { has } from "./host.ts";

/** Values by group and key. */
export type Overlay = Record<string, Record<string, unknown> | undefined>;

export interface Settings {
  /** The value at `path` if the person has set one. Absent where no setting can be read. */
  chosen?: (path: string) => unknown;
  /** From now on omp's compaction reads `overlay()` over this session's settings, which stay as they are. */
  adjust?: (overlay: () => Overlay) => void;
}

type Store = AgentSession["settings"];

/** What we use of a handle in 18.3, and of its modules. */
interface Handle {
  get(scope: object): unknown;
  isConfigured(scope: object): boolean;
}
interface Handles {
  lookup(path: string): Handle | undefined;
  cfgCompaction: Handle;
}

/**
 * The key, on a handle, of the functions that adjust its value for each session. All sessions share the
 * handle.
 */
const ADJUSTMENTS = Symbol.for("throughline.adjustments");

/**
 * Access to omp's settings, by whichever means this version has. `own` are the session's settings. A
 * subagent's have every default filled in, so only the top-level session's show what the person has set.
 */
export async function settingsOf(omp: ExtensionAPI, own: Store | undefined): Promise<Settings> {
  const root: Store | undefined = omp.pi.settings;
  if (root && own && has(own, "get", "getGroup") && has(root, "isConfigured")) return byPath(root, own);
  // Import 18.3's modules only if the settings have its form, since Bun looks in the npm registry for a
  // module that it cannot find.
  const handles = root && own && "valueCache" in own && (await loadHandles(omp));
  if (handles) return byHandle(root, own, handles);
  return root && has(root, "getGlobalSettings", "getProjectSettings") ? fromFiles(root) : {};
}

/** For omp 18.2. */
function byPath(root: Store, own: Store): Settings {
  return {
    chosen: (path) => (root.isConfigured(path as never) ? own.get(path as never) : undefined),
    adjust(overlay) {
      const getGroup = own.getGroup.bind(own);
      own.getGroup = (name) => (overlay()[name] ? { ...getGroup(name), ...overlay()[name] } : getGroup(name));
    },
  };
}

/** For omp 18.3. */
function byHandle(root: object, own: object, { lookup, cfgCompaction }: Handles): Settings {
  const chosen = (path: string): unknown =>
    lookup(path)?.isConfigured(root) ? lookup(path)!.get(own) : undefined;
  return {
    chosen,
    adjust(overlay) {
      adjustReads(cfgCompaction, own, (group) => ({ ...(group as object), ...overlay().compaction }));
      const promotion = lookup("contextPromotion.enabled");
      if (promotion) adjustReads(promotion, own, (isOn) => overlay().contextPromotion?.enabled ?? isOn);
    },
  };
}

/**
 * Passes what `handle` reads from `store` through `adjust`. Reads from other sessions' stores are unchanged.
 */
function adjustReads(handle: Handle, store: object, adjust: (value: unknown) => unknown): void {
  const shared = handle as Handle & { [ADJUSTMENTS]?: WeakMap<object, typeof adjust> };
  if (!shared[ADJUSTMENTS]) {
    const adjustments = (shared[ADJUSTMENTS] = new WeakMap());
    const get = handle.get.bind(handle);
    handle.get = (scope) => {
      const adjusted = adjustments.get("settings" in scope ? (scope.settings as object) : scope);
      return adjusted ? adjusted(get(scope)) : get(scope);
    };
  }
  shared[ADJUSTMENTS].set(store, adjust);
}

async function loadHandles(omp: ExtensionAPI): Promise<Handles | undefined> {
  try {
    // A second copy of omp's modules would have handles that omp never reads.
    if ((await import("@oh-my-pi/pi-coding-agent/config/settings")).Settings !== omp.pi.Settings) return;
    // @ts-expect-error: new in 18.3.
    const { lookup } = await import("@oh-my-pi/pi-coding-agent/config/registry");
    // @ts-expect-error: new in 18.3.
    const { cfgCompaction } = await import("@oh-my-pi/pi-coding-agent/session/context-settings");
    return lookup && has(cfgCompaction, "get") ? { lookup, cfgCompaction } : undefined;
  } catch {
    return;
  }
}

/**
 * The fallback, which can read but not adjust: the accessors that omp offers to extensions written for Pi.
 */
function fromFiles(root: Store): Settings {
  const at = (layer: unknown, path: string): unknown =>
    path.split(".").reduce((inner, key) => (inner as Record<string, unknown> | undefined)?.[key], layer);
  return { chosen: (path) => at(root.getProjectSettings(), path) ?? at(root.getGlobalSettings(), path) };
}
