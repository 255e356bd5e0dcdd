import { Check, Copy as CopyIcon } from "lucide-react";
import { useState } from "react";
import { Button } from "./Button";
import { toast } from "./toast";

/** Reports whether the text reached the clipboard. */
export async function copy(text: string) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    toast("This browser lets only a page on HTTPS or localhost copy. Select the text instead.", { failed: true });
    return false;
  }
}

export function Copy({ text, label, className }: { text: string; label: string; className?: string }) {
  const [done, setDone] = useState(false);
  const run = async () => {
    setDone(await copy(text));
    setTimeout(setDone, 1500, false);
  };
  return <Button variant="ghost" icon={done ? Check : CopyIcon} label={label} className={className} onClick={run} />;
}
