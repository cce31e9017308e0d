/** Shifts `Date` in this process by `offset()` milliseconds, for the host and every extension. */
export function shiftDate(offset: () => number): void {
  globalThis.Date = new Proxy(Date, {
    construct: (real, args, target) =>
      Reflect.construct(real, args.length ? args : [real.now() + offset()], target),
    get: (real, key) => (key === "now" ? () => real.now() + offset() : Reflect.get(real, key)),
  });
}
