import { GitFork, GitMerge, GitPullRequest, Redo2, ShieldCheck, Undo2 } from "lucide-react";
import { create } from "zustand";
import { useActions } from "../actions/registry";
import { api, byId, ok } from "../api/client";
import type { Schemas, Thread } from "../api/types";
import { useCanWrite } from "../live/me";
import type { PanelPlace, PanelProps } from "../shell/panel";
import { attempt } from "../ui/toast";

export type OperationName = "revert" | "undo" | "fork" | "merge" | "pr";

/** The dialog that is open. Its run is the one to revert, or to fork from. */
export const useOperation = create<{ name: OperationName; threadId: string; run?: number } | null>(() => null);

export const standingRuns = (thread: Thread) => thread.runs.filter((run) => run.status !== "reverted");

/** Whether the hub would begin an operation now. */
export const isReady = (thread: Thread) => thread.status === "idle" && !thread.operation;

export const prove = (thread: Thread, body: Schemas["Prove"] = {}) =>
  ok(api.POST("/threads/{id}/prove", { ...byId(thread.id), body }));

/** The operations that this device may ask of a thread. Those that are not `ready` must wait for the thread. */
export function useOperations(thread: Thread, run?: number) {
  const canWrite = useCanWrite();
  const here = canWrite && thread.status !== "archived";
  const offer = (name: OperationName, title: string, icon: typeof Undo2) => ({
    id: `changes.${name}`,
    title,
    icon,
    ready: name === "fork" || isReady(thread),
    run: () => useOperation.setState({ name, threadId: thread.id, run }, true),
  });
  const published = thread.pullRequest ? "Update the pull request…" : "Open a pull request…";
  return {
    merge: here && thread.worktree ? offer("merge", "Merge…", GitMerge) : undefined,
    pr: here && thread.worktree ? offer("pr", published, GitPullRequest) : undefined,
    revert: here && thread.git && standingRuns(thread).length > 0 ? offer("revert", "Revert…", Undo2) : undefined,
    undo: here && thread.canUndo ? offer("undo", "Undo the revert…", Redo2) : undefined,
    fork: canWrite ? offer("fork", "Fork…", GitFork) : undefined,
  };
}

/** Puts the operations in the palette. Each opens the panel if it is closed. */
export function usePanelActions(thread: Thread, place: PanelPlace | undefined, go: PanelProps["go"]) {
  const canProve = useCanWrite() && thread.git && isReady(thread);
  useActions([
    ...Object.values(useOperations(thread, place?.run)).map(
      (action) =>
        action?.ready && {
          ...action,
          run() {
            if (!place) go({ tab: "changes" });
            action.run();
          },
        },
    ),
    canProve && {
      id: "proof.prove",
      title: thread.proof ? "Prove the change again" : "Prove the change",
      icon: ShieldCheck,
      run() {
        go({ tab: "proof" });
        void attempt(prove(thread));
      },
    },
  ]);
}
