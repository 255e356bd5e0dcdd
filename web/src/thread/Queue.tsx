import { ArrowDown, ArrowUp, ListEnd, Pencil, X } from "lucide-react";
import { api, ok } from "../api/client";
import type { Schemas, Thread } from "../api/types";
import { restoreDraft } from "../composer/draft";
import { senders } from "../timeline/ItemView";
import { askText } from "../ui/askText";
import { Button } from "../ui/Button";
import { attempt, toast } from "../ui/toast";

type Message = Schemas["Message"];

const route = "/threads/{id}/inbox/{message}";

/** The messages that wait in a thread's inbox, as lines of the dock. */
export function Queue({ thread, canWrite }: { thread: Thread; canWrite: boolean }) {
  const at = (message: Message) => ({ params: { path: { id: thread.id, message: message.id } } });
  const change = (message: Message, body: Schemas["InboxEdit"]) =>
    attempt(ok(api.PATCH(route, { ...at(message), body })));

  async function drop(message: Message) {
    if (!(await attempt(ok(api.DELETE(route, at(message)))))) return;
    toast("Taken out of the queue", {
      action: { label: "Edit as a draft", run: () => restoreDraft(thread.id, message) },
    });
  }

  async function reword(message: Message) {
    const text = await askText({
      title: "Edit the queued message",
      label: "Queued message",
      text: message.text,
      lines: true,
    });
    // The agent may have taken the message meanwhile. The new wording then becomes a draft.
    if (text && !(await change(message, { text }))) restoreDraft(thread.id, { text });
  }

  return (
    <>
      {thread.inbox.map((message, place) => (
        <li key={message.id} className="dock-line">
          <ListEnd className="size-3.5 text-faint" />
          <span className="shrink-0 text-faint">{senders[message.origin] ?? "Queued"}</span>
          <span className="flex-1 truncate">{message.text.slice(0, 300) || message.attachments?.[0]?.name}</span>
          {canWrite && message.origin === "user" && (
            <span className="flex [&_svg]:size-3.5">
              {place > 0 && (
                <Button
                  variant="ghost"
                  icon={ArrowUp}
                  label="Move up"
                  onClick={() => change(message, { place: place - 1 })}
                />
              )}
              {place < thread.inbox.length - 1 && (
                <Button
                  variant="ghost"
                  icon={ArrowDown}
                  label="Move down"
                  className="max-md:hidden"
                  onClick={() => change(message, { place: place + 1 })}
                />
              )}
              <Button variant="ghost" icon={Pencil} label="Edit" onClick={() => reword(message)} />
              <Button variant="ghost" icon={X} label="Take out of the queue" onClick={() => drop(message)} />
            </span>
          )}
        </li>
      ))}
    </>
  );
}
