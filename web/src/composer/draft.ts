import type { Attachment, Schemas } from "../api/types";
import { getStored, setStored, useStored } from "../lib/stored";

export type Choice = Pick<Schemas["NewMessage"], "agent" | "model" | "options" | "mode">;

export interface Draft {
  text: string;
  attachments: Attachment[];
}

/** A draft belongs to a thread, or without one to the composer of new threads. */
type Owner = string | undefined;

const blank: Draft = { text: "", attachments: [] };
const keyOf = (owner: Owner) => `draft.${owner ?? "new"}`;

export const useDraft = (owner: Owner) => useStored(keyOf(owner), blank)[0];

export function editDraft(owner: Owner, edit: (draft: Draft) => Partial<Draft>) {
  const before = getStored<Draft>(keyOf(owner)) ?? blank;
  const after = { ...before, ...edit(before) };
  setStored(keyOf(owner), after.text || after.attachments.length > 0 ? after : undefined);
}

/** Adds a message to whatever has been typed since. */
export const restoreDraft = (owner: Owner, message: Partial<Draft>) =>
  editDraft(owner, (draft) => ({
    text: [message.text, draft.text].filter(Boolean).join("\n\n"),
    attachments: [...(message.attachments ?? []), ...draft.attachments],
  }));

/** Holds what was picked for a thread's next message. */
export const choiceKey = (threadId: string) => `choice.${threadId}`;

/** Picks again what a message was sent with. Else one meant for plan mode would go out in the thread's own. */
export const restoreChoice = (threadId: string, { agent, model, options, mode }: Choice) =>
  setStored(choiceKey(threadId), { agent, model, options, mode });
