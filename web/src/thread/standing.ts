import type { ThreadSummary } from "../api/types";

/** The one thing to know about a thread, most pressing first. */
export type Standing =
  | "unreachable"
  | "blocked"
  | "attention"
  | "limited"
  | "failed"
  | "running"
  | "waiting"
  | "unread"
  | "merged"
  | "idle"
  | "archived";

export const isSettled = ({ status }: ThreadSummary) => status === "idle" || status === "archived";

export function standingOf(thread: ThreadSummary): Standing {
  const { status } = thread;
  if (thread.unreachable) return "unreachable";
  if (status === "blocked" || status === "limited" || status === "archived") return status;
  if (thread.attention) return "attention";
  if (status !== "idle") return status === "waiting" ? "waiting" : "running";
  if (thread.lastRun === "failed") return "failed";
  if (thread.unread) return "unread";
  return thread.merged ? "merged" : "idle";
}

export const standingNames: Record<Standing, string> = {
  unreachable: "Its runner is unreachable",
  blocked: "Needs an answer",
  attention: "Needs a look",
  limited: "At a limit",
  failed: "Failed",
  running: "Running",
  waiting: "Waiting on jobs or tasks",
  unread: "Finished, unread",
  merged: "Merged",
  idle: "Idle",
  archived: "Archived",
};

/** Whether Home lists it as something for a person, short of a request. A child reports to its parent instead. */
export const needsLook = (thread: ThreadSummary) =>
  !!thread.attention ||
  (!thread.parentId && (thread.status === "limited" || (thread.status === "idle" && !!thread.unread)));

export const titleOf = (thread: { title: string }) => thread.title || "Untitled";
