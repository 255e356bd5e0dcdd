import { useEffect } from "react";
import type { Thread } from "../../api/types";
import { useOperation } from "../actions";
import { Fork } from "./Fork";
import { Merge } from "./Merge";
import { PullRequest } from "./PullRequest";
import { Revert } from "./Revert";

export interface OperationProps {
  thread: Thread;
  /** The run whose changes are on show. */
  run?: number;
  undo?: boolean;
  onClose(): void;
}

const dialogs = { revert: Revert, undo: Revert, fork: Fork, merge: Merge, pr: PullRequest };

const close = () => useOperation.setState(null, true);

/** Draws the dialog that was asked for. */
export function Operations({ thread }: { thread: Thread }) {
  const asked = useOperation();
  useEffect(() => close, []);
  if (asked?.threadId !== thread.id) return null;
  const Form = dialogs[asked.name];
  return <Form key={asked.name} thread={thread} run={asked.run} undo={asked.name === "undo"} onClose={close} />;
}
