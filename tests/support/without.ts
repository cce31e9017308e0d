// Loads Throughline in a host from which some members seem to be missing, as after an update.
import throughline from "../../extension/throughline.ts";

/** The names to hide. The host itself goes on using them. */
const HIDDEN = String(process.env.WITHOUT).split(",");
/** The members on the way from what an extension is given to the internals. */
const PATH = [
  "pi",
  "AgentRegistry",
  "global",
  "list",
  "session",
  "agent",
  "settings",
  "sessionManager",
  "extensionRunner",
];

function masked<T>(value: T): T {
  if (Array.isArray(value)) return value.map(masked) as T;
  if (Object(value) !== value) return value;
  const real = value as Record<string | symbol, unknown>;
  const isHidden = (name: string | symbol): boolean => HIDDEN.includes(name as string);
  return new Proxy({} as typeof real, {
    has: (_, name) => !isHidden(name) && name in real,
    set: (_, name, member) => Reflect.set(real, name, member),
    get(_, name) {
      if (isHidden(name)) return;
      const member = real[name];
      const onward = PATH.includes(name as string) ? masked : <Same>(same: Same) => same;
      const isMethod = typeof member === "function" && /^[a-z]/.test(String(name));
      if (!isMethod) return onward(member);
      // Handlers get their context masked too.
      if (name === "on")
        return (event, handle) => member.call(real, event, (data, ctx) => handle(data, masked(ctx)));
      return (...args: unknown[]) => onward(member.apply(real, args));
    },
  }) as T;
}

export default (api: Parameters<typeof throughline>[0]): Promise<void> => throughline(masked(api));
