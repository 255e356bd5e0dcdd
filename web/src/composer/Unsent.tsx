import { CloudOff } from "lucide-react";
import { useEffect, useState } from "react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { usePhone } from "../lib/media";
import { useConnection } from "../live/feed";
import { Button } from "../ui/Button";
import { Note } from "../ui/bits";
import { restoreChoice, restoreDraft } from "./draft";
import { discard, type Outgoing, retry, useOutbox } from "./outbox";

/** A message on its way is not shown unless it takes longer than this. */
const briefMs = 800;

function Message({ message, here }: { message: Outgoing; here: boolean }) {
  const live = useConnection() === "live";
  const phone = usePhone();
  const [slow, setSlow] = useState(false);
  useEffect(() => {
    const timer = setTimeout(setSlow, briefMs, true);
    return () => clearTimeout(timer);
  }, []);
  const { refusal, threadId, body } = message;
  if (live && !slow && !refusal) return null;

  // Only a refused message can be taken back: any other may have arrived.
  const edit = () => {
    restoreDraft(here ? threadId : undefined, body);
    if (here && threadId) restoreChoice(threadId, body);
    discard(message);
    if (phone && !(here && threadId)) navigate("/new"); // Home has no composer there
  };
  const actions = refusal && (
    <>
      <Button onClick={edit}>Edit</Button>
      <Button onClick={() => retry(message)}>Try again</Button>
    </>
  );
  return (
    <Note tone={refusal ? "bad" : "plain"} icon={refusal ? undefined : CloudOff} actions={actions}>
      <p className="line-clamp-2">{body.text || body.attachments?.map(({ name }) => name).join(", ")}</p>
      <p className="text-muted text-xs">
        {refusal ? `Not sent: ${refusal}` : live ? "Sending…" : "Will be sent when Drover is back."}{" "}
        {!here && (
          <Link href={`/t/${threadId}`} className="underline">
            Open its thread
          </Link>
        )}
      </p>
    </Note>
  );
}

/** The messages for one thread that the hub has not taken. Without a thread, all of them. */
export function Unsent({ threadId }: { threadId?: string }) {
  return useOutbox()
    .filter((message) => !threadId || message.threadId === threadId)
    .map((message) => <Message key={message.id} message={message} here={message.threadId === threadId} />);
}
