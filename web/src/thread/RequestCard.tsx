import { type ReactNode, useId, useRef, useState } from "react";
import { KeyHint } from "../actions/KeyHint";
import { useActions } from "../actions/registry";
import { api, byId, ok } from "../api/client";
import type { Request, Schemas } from "../api/types";
import { cx } from "../lib/cx";
import { getStored, setStored, useStored } from "../lib/stored";
import { useCanWrite } from "../live/me";
import { Markdown } from "../markdown/Markdown";
import { Diff, diffLines } from "../timeline/Diff";
import { Scrolling } from "../timeline/Step";
import { Button } from "../ui/Button";
import { attempt } from "../ui/toast";
import { StatusIcon } from "./StatusIcon";

const wishes: Record<string, string> = {
  command: "Run this command?",
  edit: "Make this edit?",
  read: "Read this?",
  fetch: "Fetch this address?",
};

export function headingOf({ kind, action, tool }: Request) {
  if (kind !== "approval") return kind === "plan" ? "Go ahead with this plan?" : "A question for you";
  return wishes[action ?? ""] ?? `Use ${tool || "this tool"}?`;
}

/** Characters that could make a command read as another. They are spelled out. */
const invisible = /(?![\n\t])[\p{Cc}\p{Cf}]/gu;

/** All of what would be allowed can be read: nothing here is cut off, and a long text scrolls. */
function Subject({ request }: { request: Request }) {
  const { title, detail = "", action } = request;
  const height = title.split("\n").length;
  const lines = action === "edit" ? diffLines(detail) : [];
  return (
    <div className="overflow-hidden rounded-md border bg-sunken text-xs leading-5">
      <Scrolling className="max-h-40">
        {title.replace(invisible, (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`)}
      </Scrolling>
      {height > 7 && <p className="border-t px-3 py-1 text-warn">{height} lines; scroll to read them all.</p>}
      {lines.length > 0 ? (
        <Diff lines={lines} path={title} className="max-h-48 border-t bg-surface" />
      ) : (
        detail && action !== "command" && <Scrolling className="max-h-40 border-t text-muted">{detail}</Scrolling>
      )}
    </div>
  );
}

interface Reply {
  picked: string[];
  text: string;
}

interface QuestionProps {
  question: Schemas["Question"];
  reply: Reply;
  onChange(reply: Reply): void;
}

function Question({ question, reply, onChange }: QuestionProps) {
  const name = useId();
  const { options = [], multiple } = question;
  const pick = (label: string, on: boolean) =>
    onChange(
      multiple
        ? { ...reply, picked: options.map((o) => o.label).filter((o) => (o === label ? on : reply.picked.includes(o))) }
        : { picked: [label], text: "" },
    );
  return (
    <fieldset className="flex min-w-0 flex-col gap-1">
      <legend className="mb-1.5 whitespace-pre-wrap text-base wrap-anywhere">{question.text}</legend>
      {options.map(({ label, description }) => (
        <label
          key={label}
          className="flex gap-2.5 rounded-md border px-2.5 py-1.5 hover:bg-hover has-checked:border-accent/55 has-checked:bg-accent-soft max-md:py-2.5"
        >
          <input
            type={multiple ? "checkbox" : "radio"}
            name={name}
            checked={reply.picked.includes(label)}
            onChange={({ target }) => pick(label, target.checked)}
            className="mt-[3px] size-3.5 shrink-0 outline-offset-1"
          />
          <span className="wrap-anywhere">
            {label} {description !== label && <span className="ml-1 text-faint">{description}</span>}
          </span>
        </label>
      ))}
      <input
        aria-label="Your own answer"
        placeholder={options.length > 0 ? "Something else" : "Your answer"}
        value={reply.text}
        onChange={({ target }) => onChange({ picked: multiple ? reply.picked : [], text: target.value })}
        className="field"
      />
    </fieldset>
  );
}

const unanswered: Reply = { picked: [], text: "" };

interface Props {
  request: Request;
  /** The keys answer this one. */
  first: boolean;
  /** Says where it comes from. */
  source?: ReactNode;
  /** A plan is in view already. */
  planShown?: boolean;
}

export function RequestCard({ request, first, source, planShown }: Props) {
  const { id, kind, questions = [], always = [] } = request;
  const form = useRef<HTMLFormElement>(null);
  const canWrite = useCanWrite();
  const [busy, setBusy] = useState(false);
  const [replies, setReplies] = useStored<Reply[]>(`reply.${id}`, []);
  const answers = questions.map((_, i) =>
    [...(replies[i]?.picked ?? []), replies[i]?.text.trim()].filter(Boolean).join(", "),
  );
  const reason = kind === "question" ? "" : (replies[0]?.text ?? "");

  async function answer(body: Schemas["Answer"]) {
    if (busy) return;
    setBusy(true);
    const taken = await attempt(ok(api.POST("/requests/{id}/answer", { ...byId(id), body })));
    if (taken && getStored(`reply.${id}`)) setStored(`reply.${id}`, undefined);
    setBusy(!!taken);
  }
  const allow = () => answer({ decision: "allow" });
  const deny = () => answer({ decision: "deny", text: reason });
  const [yes, no] = kind === "plan" ? ["Accept", reason ? "Ask for changes" : "Reject"] : ["Allow", "Deny"];

  const keyed = first && canWrite;
  useActions([
    keyed && kind !== "question" && { id: "request.allow", title: `${yes} the request`, run: allow },
    keyed &&
      kind === "question" && {
        id: "request.allow",
        title: "Answer the question",
        run: () => form.current?.querySelector("input")?.focus(),
      },
    keyed &&
      always.length > 0 && {
        id: "request.always",
        title: "Always allow the request",
        run: () => answer({ decision: "always" }),
      },
    keyed && { id: "request.deny", title: "Deny the request", run: deny },
  ]);
  const hint = (action: string, className?: string) =>
    first && <KeyHint action={action} className={cx("@max-2xl:hidden", className ?? "text-faint")} />;

  return (
    <form
      ref={form}
      aria-label={headingOf(request)}
      // The second click of a double click would land on the request that takes this one's place.
      onClickCapture={(event) => event.detail > 1 && event.stopPropagation()}
      onSubmit={(event) => {
        event.preventDefault();
        if (kind === "question" ? answers.every(Boolean) : reason) void (reason ? deny() : answer({ answers }));
      }}
      className="@container flex min-h-0 shrink-0 flex-col gap-2.5 rounded-xl border border-edge bg-raised p-3 shadow-card"
    >
      <div className="flex flex-wrap items-center gap-x-2.5">
        <StatusIcon standing="blocked" />
        <span className="flex-auto font-medium">{headingOf(request)}</span>
        {source}
      </div>
      {kind === "approval" && <Subject request={request} />}
      {kind === "plan" && !planShown && (
        <div
          tabIndex={0}
          className="max-h-64 overflow-y-auto rounded-md border bg-sunken px-3 py-2 [&_.markdown]:text-sm"
        >
          <Markdown text={request.detail ?? ""} />
        </div>
      )}
      {(request.reason || always.length > 0) && (
        <p className="text-faint text-xs wrap-anywhere">
          {request.reason}{" "}
          {always.length > 0 && (
            <>
              “Always” allows <span className="font-mono text-muted">{always.join(", ")}</span> in this project.
            </>
          )}
        </p>
      )}
      {questions.map((question, i) => (
        <Question
          key={i}
          question={question}
          reply={replies[i] ?? unanswered}
          onChange={(reply) => setReplies(questions.map((_, j) => (j === i ? reply : (replies[j] ?? unanswered))))}
        />
      ))}
      {canWrite && (
        <div className="flex flex-wrap items-center justify-end gap-1.5 max-md:[&>button]:grow">
          {kind === "question" ? (
            <>
              <Button disabled={busy} onClick={deny}>
                Skip
              </Button>
              <Button variant="primary" type="submit" disabled={busy || !answers.every(Boolean)}>
                Answer
              </Button>
            </>
          ) : (
            <>
              <input
                aria-label={kind === "plan" ? "What to change" : "Reason to deny"}
                placeholder={kind === "plan" ? "Or say what to change" : "Or say what to do instead"}
                value={reason}
                onChange={({ target }) => setReplies(target.value ? [{ picked: [], text: target.value }] : undefined)}
                className="field min-w-0 grow basis-40 border-line max-md:basis-full md:h-7 md:min-h-0"
              />
              <Button disabled={busy} onClick={deny}>
                {no}
                {hint("request.deny")}
              </Button>
              {always.length > 0 && (
                <Button disabled={busy} onClick={() => answer({ decision: "always" })}>
                  Always{hint("request.always")}
                </Button>
              )}
              <Button variant="primary" disabled={busy} onClick={allow}>
                {yes}
                {hint("request.allow", "opacity-95")}
              </Button>
            </>
          )}
        </div>
      )}
    </form>
  );
}
