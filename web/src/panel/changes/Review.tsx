import { Pencil, Trash2 } from "lucide-react";
import { type KeyboardEvent, useEffect, useRef } from "react";
import { api, newId, ok } from "../../api/client";
import type { Thread } from "../../api/types";
import { count } from "../../lib/format";
import { Button } from "../../ui/Button";
import { Badge, Field } from "../../ui/bits";
import { toast } from "../../ui/toast";
import { OperationDialog } from "../operations/OperationDialog";
import { Path } from "../parts";
import { type Draft, draftText, linesOf, removeDrafts, useDraftText } from "./drafts";

const isSubmit = (event: KeyboardEvent) => event.key === "Enter" && (event.metaKey || event.ctrlKey);

const Quote = ({ draft }: { draft: Draft }) => (
  <pre className="line-clamp-3 whitespace-pre-wrap border-edge border-l-2 pl-2 text-faint text-xs wrap-anywhere">
    {draft.quote}
  </pre>
);

interface CardProps {
  threadId: string;
  draft: Draft;
  adrift?: boolean;
  editing: boolean;
  /** Opens or closes its editor. */
  onEdit(editing: boolean): void;
}

/** A comment under its lines. Each key press is stored, so there is nothing to save and nothing to lose. */
export function DraftCard({ threadId, draft, adrift, editing, onEdit }: CardProps) {
  const [text, setText] = useDraftText(draft.id);
  const field = useRef<HTMLTextAreaElement>(null);
  useEffect(() => {
    if (!editing) return;
    // The list shows a new row only once it has measured it, and what is hidden takes no focus.
    let frame = 0;
    (function focus() {
      field.current?.focus({ preventScroll: true });
      if (document.activeElement !== field.current) frame = requestAnimationFrame(focus);
      else field.current?.scrollIntoView({ block: "nearest" });
    })();
    return () => cancelAnimationFrame(frame);
  }, [editing]);

  function close(keep: boolean) {
    if (!keep || !text.trim()) removeDrafts(threadId, [draft.id]);
    onEdit(false);
  }
  const open = editing || !text;
  return (
    <div className="border-y bg-sunken p-2.5 font-sans text-sm">
      <div className="card flex max-w-2xl flex-col gap-1.5 px-3 pt-1 pb-2.5 shadow-card">
        <div className="-mr-2 flex h-7 items-center gap-2 text-faint text-xs max-md:h-10">
          <span className="first-letter:uppercase">{linesOf(draft)}</span>
          <Badge tone={adrift ? "warn" : "plain"}>{adrift ? "Not in this diff" : "Draft"}</Badge>
          <span className="ml-auto flex">
            {!open && <Button variant="ghost" icon={Pencil} label="Edit the comment" onClick={() => onEdit(true)} />}
            <Button variant="ghost" icon={Trash2} label="Delete the comment" onClick={() => close(false)} />
          </span>
        </div>
        {adrift && <Quote draft={draft} />}
        {open ? (
          <>
            <textarea
              ref={field}
              aria-label={`Comment on ${linesOf(draft)}`}
              placeholder="What should change here?"
              value={text}
              onFocus={() => onEdit(true)}
              onChange={(event) => setText(event.target.value)}
              onKeyDown={(event) => {
                if (event.nativeEvent.isComposing || (!isSubmit(event) && event.key !== "Escape")) return;
                event.preventDefault();
                event.stopPropagation();
                close(true);
              }}
              className="field field-sizing-content max-h-60 min-h-16 resize-none scroll-my-14 py-1.5"
            />
            <Button className="mt-0.5 self-end" onClick={() => close(true)}>
              {text.trim() ? "Add to review" : "Cancel"}
            </Button>
          </>
        ) : (
          <p className="whitespace-pre-wrap wrap-anywhere">{text}</p>
        )}
      </div>
    </div>
  );
}

/** The key of each review that was tried, so that sending it again after a lost reply does not double it. */
const keys = new Map<string, string>();

export function ReviewDialog({ thread, drafts, onClose }: { thread: Thread; drafts: Draft[]; onClose(): void }) {
  const [summary, setSummary] = useDraftText(thread.id);
  const written = drafts.filter(({ id }) => draftText(id));

  async function send() {
    const body = { text: summary, comments: written.map(({ id, ...place }) => ({ ...place, text: draftText(id) })) };
    const content = JSON.stringify([written, body]);
    keys.set(content, keys.get(content) ?? newId());
    const params = { path: { id: thread.id }, header: { "Idempotency-Key": keys.get(content) } };
    await ok(api.POST("/threads/{id}/review", { params, body }));
    keys.delete(content);
    removeDrafts(thread.id, [thread.id, ...drafts.map(({ id }) => id)]);
    toast(`Sent ${count(written.length, "comment")} to ${thread.agent}.`);
    onClose();
  }

  return (
    <OperationDialog title="Send your review" verb="Send" wide disabled={!written.length} work={send} onClose={onClose}>
      <Field label="About the change as a whole" hint={`This and the comments reach ${thread.agent} as one message.`}>
        <textarea
          className="field min-h-16 resize-none"
          placeholder="Optional"
          value={summary}
          onChange={(event) => setSummary(event.target.value || undefined)}
          onKeyDown={(event) => isSubmit(event) && event.currentTarget.form?.requestSubmit()}
        />
      </Field>
      <ul className="card divide-y empty:hidden">
        {written.map((draft) => (
          <li key={draft.id} className="flex flex-col gap-1 px-3 pt-1 pb-2.5">
            <div className="-mr-2 flex items-center gap-2 text-xs">
              <Path path={draft.path} />
              <span className="mr-auto shrink-0 text-faint">{linesOf(draft)}</span>
              <Button
                variant="ghost"
                icon={Trash2}
                label="Delete the comment"
                onClick={() => removeDrafts(thread.id, [draft.id])}
              />
            </div>
            <Quote draft={draft} />
            <p className="whitespace-pre-wrap wrap-anywhere">{draftText(draft.id)}</p>
          </li>
        ))}
      </ul>
    </OperationDialog>
  );
}
