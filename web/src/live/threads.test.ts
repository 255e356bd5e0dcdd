import { expect, test } from "vitest";
import type { LogEvent } from "../api/types";
import { standingOf } from "../thread/standing";
import { applyToThreads } from "./threads";

const event = (type: string, data: object) => ({ threadId: "t", at: "", type, data }) as LogEvent;
const standings = (events: LogEvent[]) => [...applyToThreads(new Map(), events).values()].map(standingOf);

test("a thread is unreachable only until its runner is back", () => {
  const away = [event("thread.created", {}), event("thread.status", { status: "running", unreachable: true })];
  expect(standings(away)).toEqual(["unreachable"]);
  expect(standings([...away, event("thread.status", { status: "running" })])).toEqual(["running"]);
});
