// What Throughline stores in a session, read with none of its own code.
import assert from "node:assert/strict";
import type { Session } from "./session.ts";

export interface Memory {
  id: string;
  content: string;
  tokenCount: number;
  timestamp?: string;
  relevance?: string;
  sourceEntryIds?: string[];
  supportingObservationIds?: string[];
}

const members = <T>(session: Session, type: string, field: string): T[] =>
  session.custom(type).flatMap(({ data }) => data?.[field] as T[]);

export const observations = (session: Session): Memory[] =>
  members(session, "om.observations.recorded", "observations");

export const reflections = (session: Session): Memory[] =>
  members(session, "om.reflections.recorded", "reflections");

export const dropped = (session: Session): string[] =>
  members(session, "om.observations.dropped", "observationIds");

/** The ids of the observations that are not dropped. */
export const activeIds = (session: Session): string[] =>
  observations(session).flatMap(({ id }) => (dropped(session).includes(id) ? [] : id));

/** Why each compaction happened; undefined for one that is not Throughline's. */
export const reasons = (session: Session): (string | undefined)[] =>
  session.compactions.map(({ details }) => (details?.throughline as { reason?: string })?.reason);

/** The records follow the rules of pi-observational-memory 3, which ignores any that do not. */
export function assertValidLedger(session: Session): void {
  const onBranch = new Set(session.branch.map(({ id }) => id));
  const lists = {
    "om.observations.recorded": "observations",
    "om.reflections.recorded": "reflections",
    "om.observations.dropped": "observationIds",
  };
  for (const [type, field] of Object.entries(lists)) {
    for (const { type: kind, data = {} } of session.custom(type)) {
      assert.equal(kind, "custom");
      assert.ok((data[field] as unknown[]).length > 0, `an empty ${type}`);
      assert.ok(onBranch.has(data.coversUpToId as string), `a watermark of ${type} is off the branch`);
    }
  }
  const folds = session.compactions.map(({ details }) => details ?? {}).filter((fold) => fold.throughline);
  for (const { type, version, fullFold } of folds) {
    assert.deepEqual([type, version, typeof fullFold], ["om.folded", 1, "boolean"]);
  }
  const folded = (field: string): Memory[] => folds.flatMap((fold) => fold[field] as Memory[]);
  const known = new Set(observations(session).map(({ id }) => id));
  for (const memory of [...observations(session), ...folded("observations")]) {
    assertMemory(memory, memory.sourceEntryIds, onBranch);
    assert.match(String(memory.timestamp), /^\d{4}-\d\d-\d\d \d\d:\d\d$/);
    assert.match(String(memory.relevance), /^(low|medium|high|critical)$/);
  }
  for (const memory of [...reflections(session), ...folded("reflections")]) {
    assertMemory(memory, memory.supportingObservationIds, known);
    assert.doesNotMatch(memory.content, /[\r\n]/);
  }
  assert.ok(dropped(session).every((id) => known.has(id)));
}

function assertMemory({ id, content, tokenCount }: Memory, cites: string[] = [], known: Set<string>): void {
  assert.match(id, /^[0-9a-f]{12}$/);
  assert.ok(content.length > 0 && content.length <= 10_000);
  assert.ok(Number.isInteger(tokenCount) && tokenCount > 0);
  assert.ok(cites.length > 0 && cites.every((cited) => known.has(cited)), `${id} cites ${cites}`);
}
