import { ArrowUp, Paperclip, Square } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useId, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { useActions } from "../actions/registry";
import { cx } from "../lib/cx";
import { useTouch } from "../lib/media";
import { Button } from "../ui/Button";
import { Spinner } from "../ui/bits";
import { attempt } from "../ui/toast";
import { Attachments, upload } from "./Attachments";
import { type Draft, editDraft, useDraft } from "./draft";
import { type Scope, type Suggestion, useSuggestions, wordAt } from "./useSuggestions";

interface Props {
  scope: Scope;
  placeholder: string;
  /** The pickers. */
  children: ReactNode;
  /** Reports whether the draft was taken. */
  onSend(draft: Draft, steer: boolean): boolean;
  /** Given while the thread has not settled. */
  onStop?(): void;
  /** A run is open, so a message either queues or steers. */
  busy?: boolean;
  focused?: boolean;
}

export function Composer({ scope, placeholder, children, onSend, onStop, busy, focused }: Props) {
  const owner = scope.thread;
  const draft = useDraft(owner);
  const touch = useTouch();
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const listId = useId();
  const [uploads, setUploads] = useState(0);
  const [dragging, setDragging] = useState(false);
  // Undefined while no suggestions are wanted.
  const [caret, setCaret] = useState<number>();
  const [highlighted, setHighlighted] = useState(0);
  const word = caret === undefined ? undefined : wordAt(draft.text, caret);
  const suggestions = useSuggestions(word, scope);
  const at = Math.min(highlighted, suggestions.length - 1);
  const filled = draft.text.trim() !== "" || draft.attachments.length > 0;

  useEffect(() => {
    if (!focused) return;
    box.current?.focus();
    box.current?.setSelectionRange(box.current.value.length, box.current.value.length);
  }, [focused]);
  useEffect(() => void document.getElementById(`${listId}${at}`)?.scrollIntoView({ block: "nearest" }), [listId, at]);
  useActions([
    { id: "composer.focus", title: "Write a message", run: () => box.current?.focus() },
    { id: "composer.attach", title: "Attach files", icon: Paperclip, run: () => picker.current?.click() },
  ]);

  async function attach(files: File[]) {
    setUploads((n) => n + 1);
    for (const file of files) {
      const attachment = await attempt(upload(file));
      if (attachment) editDraft(owner, ({ attachments }) => ({ attachments: [...attachments, attachment] }));
    }
    setUploads((n) => n - 1);
  }

  function submit(steer: boolean) {
    if (filled && uploads === 0 && onSend(draft, steer)) editDraft(owner, () => ({ text: "", attachments: [] }));
  }

  function accept({ insert }: Suggestion) {
    const start = draft.text.slice(0, word?.start) + insert;
    flushSync(() => editDraft(owner, ({ text }) => ({ text: start + text.slice(caret) })));
    box.current?.setSelectionRange(start.length, start.length);
    setCaret(start.length);
    setHighlighted(0);
  }

  function keyDown(event: KeyboardEvent) {
    if (event.nativeEvent.isComposing) return;
    const { key, shiftKey } = event;
    const modified = event.ctrlKey || event.metaKey;
    const chosen = suggestions[at];
    if (chosen && (key === "ArrowDown" || key === "ArrowUp")) {
      setHighlighted((at + (key === "ArrowUp" ? suggestions.length - 1 : 1)) % suggestions.length);
    } else if (chosen && (key === "Enter" || key === "Tab") && !shiftKey) accept(chosen);
    else if (chosen && key === "Escape") setCaret(undefined);
    else if (key === "Enter" && !shiftKey && (modified || !touch)) submit(modified);
    else return;
    event.preventDefault();
  }

  return (
    <fieldset
      aria-label="Composer"
      onDragOver={(event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        setDragging(true);
      }}
      onDragLeave={() => setDragging(false)}
      onDrop={(event) => {
        if (event.dataTransfer.files.length === 0) return;
        event.preventDefault();
        setDragging(false);
        void attach([...event.dataTransfer.files]);
      }}
      className={cx(
        "relative min-w-0 rounded-xl border bg-raised shadow-float has-[textarea:focus]:border-accent/45",
        dragging ? "border-accent border-dashed" : "border-edge",
      )}
    >
      {suggestions.length > 0 && (
        <div
          id={listId}
          role="listbox"
          aria-label="Suggestions"
          className={cx(
            "popup absolute inset-x-0 z-30 max-h-64 overflow-y-auto p-1",
            owner ? "bottom-full mb-1.5" : "max-md:bottom-full max-md:mb-1.5 md:top-full md:mt-1.5",
          )}
        >
          {suggestions.map((suggestion, i) => (
            <button
              key={suggestion.insert}
              id={`${listId}${i}`}
              type="button"
              role="option"
              tabIndex={-1}
              aria-selected={i === at}
              onMouseDown={(event) => event.preventDefault()}
              onClick={() => accept(suggestion)}
              className="choice w-full text-left hover:bg-hover"
            >
              <span className="max-w-full shrink-0 truncate font-mono text-xs">{suggestion.label}</span>
              <span className="truncate text-faint text-xs">{suggestion.detail}</span>
            </button>
          ))}
        </div>
      )}
      {draft.attachments.length > 0 && (
        <div className="max-h-32 overflow-y-auto px-2.5 pt-2.5">
          <Attachments
            list={draft.attachments}
            remove={(i) => editDraft(owner, ({ attachments }) => ({ attachments: attachments.toSpliced(i, 1) }))}
          />
        </div>
      )}
      <textarea
        ref={box}
        aria-label="Message"
        aria-autocomplete="list"
        aria-controls={suggestions.length > 0 ? listId : undefined}
        aria-activedescendant={suggestions.length > 0 ? `${listId}${at}` : undefined}
        placeholder={placeholder}
        value={draft.text}
        onChange={({ target }) => {
          editDraft(owner, () => ({ text: target.value }));
          setCaret(target.selectionStart);
          setHighlighted(0);
        }}
        onSelect={({ currentTarget }) => currentTarget.selectionStart !== caret && setCaret(undefined)}
        onBlur={() => setCaret(undefined)}
        onKeyDown={keyDown}
        onPaste={(event) => {
          // A copy from a spreadsheet has a picture of the text as well.
          if (event.clipboardData.files.length === 0 || event.clipboardData.types.includes("text/rtf")) return;
          event.preventDefault();
          void attach([...event.clipboardData.files]);
        }}
        className={cx(
          "field-sizing-content block max-h-[35dvh] w-full resize-none px-3.5 pt-3 pb-1 text-base outline-none max-md:text-lg",
          owner ? "min-h-11" : "min-h-20",
        )}
      />
      <div className="flex items-center gap-1 p-2 max-md:p-1.5">
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ target }) => {
            void attach([...(target.files ?? [])]);
            target.value = "";
          }}
        />
        <div className="-m-1 flex min-w-0 flex-1 items-center overflow-x-auto p-1 [scrollbar-width:none]">
          {children}
        </div>
        {uploads > 0 ? (
          <span role="status" aria-label="Uploading" className="px-1.5">
            <Spinner />
          </span>
        ) : (
          <Button variant="ghost" icon={Paperclip} label="Attach files" onClick={() => picker.current?.click()} />
        )}
        {busy && filled && (
          <Button title="Give it to the agent now, instead of after this run" onClick={() => submit(true)}>
            Steer
          </Button>
        )}
        {onStop && !filled ? (
          <Button
            key="stop"
            icon={Square}
            label="Stop"
            onClick={onStop}
            className="[&>svg]:size-3 [&>svg]:fill-current"
          />
        ) : (
          <Button
            variant="primary"
            icon={ArrowUp}
            label={busy ? "Queue" : "Send"}
            disabled={!filled || uploads > 0}
            onClick={() => submit(false)}
          />
        )}
      </div>
    </fieldset>
  );
}
