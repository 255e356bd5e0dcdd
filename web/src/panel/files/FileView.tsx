import { ArrowLeft, Binary, Download, File } from "lucide-react";
import { useEffect, useMemo, useRef } from "react";
import { VList } from "virtua";
import { routeUrl } from "../../api/client";
import { languageOf } from "../../code/Highlighted";
import { baseName } from "../../lib/format";
import { useRead } from "../../live/useRead";
import { Button } from "../../ui/Button";
import { Empty } from "../../ui/bits";
import { Copy } from "../../ui/Copy";
import { Code } from "../Code";
import { Bar, changesFiles, download, Path, Pending, readText, useOnFocus } from "../parts";
import { source } from "../source";
import { tokensOf } from "../tokens";

function size(bytes: number) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

function Lines({ path, text }: { path: string; text: string }) {
  const lines = useMemo(
    () =>
      text
        .replace(/\r?\n$/, "")
        .split(/\r?\n/)
        .map(source(languageOf(path))),
    [path, text],
  );
  const width = `${String(lines.length).length + 4.5}ch`;
  return (
    <VList role="region" aria-label="Content" tabIndex={0} data={lines} itemSize={20} className="min-h-0 flex-1 py-2">
      {(line, i) => (
        <div key={i} className="flex font-mono text-xs leading-5">
          <span style={{ width }} className="shrink-0 select-none pr-[2ch] text-right text-faint">
            {i + 1}
          </span>
          <Code tokens={tokensOf(line)} />
        </div>
      )}
    </VList>
  );
}

export function FileView({ threadId: id, path, onBack }: { threadId: string; path: string; onBack(): void }) {
  const read = useRead(
    `${id} ${path}`,
    async () => ({
      ...(await readText(id, path)),
      at: String(Date.now()), // gives a picture a new address, so that it is fetched again too
    }),
    changesFiles(id),
  );
  useOnFocus(read.reload);
  const file = read.data;
  const box = useRef<HTMLDivElement>(null);
  const there = file !== undefined || read.error !== undefined;
  // In a narrow panel the tree, which had the focus, has given way to this.
  useEffect(() => {
    const lost = document.activeElement === document.body || !document.activeElement?.checkVisibility();
    if (there && lost) (box.current?.querySelector<HTMLElement>("[role=region]") ?? box.current)?.focus();
  }, [there]);
  const raw = routeUrl(`/threads/${id}/files/raw?${new URLSearchParams({ path, at: file?.at ?? "" })}`);
  return (
    <div ref={box} tabIndex={-1} className="flex min-h-0 min-w-0 flex-1 flex-col outline-none">
      <Bar>
        <Button variant="ghost" icon={ArrowLeft} label="Back to the files" onClick={onBack} className="@3xl:hidden" />
        <div className="mr-auto min-w-0 @3xl:pl-1.5">
          <Path path={path} />
        </div>
        {file && <span className="shrink-0 px-1.5 text-faint text-xs">{size(file.size)}</span>}
        <Copy text={path} label="Copy the path" />
        <Button
          variant="ghost"
          icon={Download}
          label="Download"
          disabled={!file}
          onClick={() => download(raw, baseName(path))}
        />
      </Bar>
      {!file ? (
        <Pending read={read} what="file" />
      ) : /\.(png|jpe?g|gif|webp|svg|ico|bmp)$/i.test(path) && file.size > 0 ? (
        <div className="flex min-h-0 flex-1 items-center justify-center bg-sunken p-5">
          <img
            src={raw}
            alt={path}
            className="max-h-full max-w-full border bg-[repeating-conic-gradient(var(--color-active)_0_25%,transparent_0_50%)] bg-size-[16px_16px]"
          />
        </div>
      ) : file.binary ? (
        <Empty icon={Binary} title="A binary file">
          It has no text to show.
        </Empty>
      ) : file.text ? (
        <Lines key={path} path={path} text={file.text} />
      ) : (
        <Empty icon={File} title="An empty file" />
      )}
      {file?.truncated && (
        <p className="border-t px-3 py-2 text-faint text-xs">This is its first MiB. Download it for the rest.</p>
      )}
    </div>
  );
}
