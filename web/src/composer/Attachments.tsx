import { Paperclip, X } from "lucide-react";
import { api, blobUrl, ok } from "../api/client";
import type { Attachment } from "../api/types";

const mostBytes = 50 << 20;

export async function upload(file: File): Promise<Attachment> {
  if (file.size > mostBytes) {
    throw new Error(`${file.name} is over the limit of 50 MiB. Put it in the project, and name it in the prompt.`);
  }
  // The description gives this route no body, since it takes any bytes.
  const blob = await ok(api.POST("/blobs", { body: file as never, bodySerializer: (body) => body }));
  return { name: file.name, blob: blob.id };
}

export function Attachments({ list, remove }: { list: Attachment[]; remove?(index: number): void }) {
  return (
    <ul aria-label="Attachments" className="flex flex-wrap gap-1.5">
      {list.map(({ name, blob }, i) => (
        <li key={i} className="card flex h-9 max-w-56 items-center text-xs">
          <a
            href={blobUrl(blob)}
            download={name}
            className="flex h-full min-w-0 items-center gap-2 rounded-lg pr-2 pl-1"
          >
            {/\.(png|jpe?g|gif|webp)$/i.test(name) ? (
              <img src={blobUrl(blob)} alt="" className="size-7 rounded object-cover" />
            ) : (
              <Paperclip className="ml-1.5 size-3.5 text-faint" />
            )}
            <span className="truncate">{name}</span>
          </a>
          {remove && (
            <button
              type="button"
              aria-label={`Remove ${name}`}
              onClick={() => remove(i)}
              className="h-full rounded-lg pr-2 pl-1 text-faint hover:text-fg"
            >
              <X className="size-3.5" />
            </button>
          )}
        </li>
      ))}
    </ul>
  );
}
