import { CircleCheck, CircleDashed, CircleX } from "lucide-react";
import { useState } from "react";
import type { Schemas } from "../../api/types";
import { cx } from "../../lib/cx";
import { capital, count } from "../../lib/format";
import { Button } from "../../ui/Button";
import { Badge, Segments } from "../../ui/bits";
import { Dialog } from "../../ui/Dialog";
import { Section } from "./Section";

type Row = Schemas["ProofRow"];
type Side = "before" | "after" | "difference";
/** Gives the address of a file of the bundle. */
type UrlOf = (path: string) => string;

/** The id of a test's row is where the test is, and its name. */
export function partsOf(id: string) {
  const at = id.indexOf("::");
  return at < 0 ? { name: id } : { place: id.slice(0, at), name: id.slice(at + 2) };
}

const icons = {
  failed: <CircleX role="img" aria-label="Failed" className="mt-0.5 text-bad" />,
  incomplete: <CircleDashed role="img" aria-label="Incomplete" className="mt-0.5 text-warn" />,
  passed: <CircleCheck role="img" aria-label="Passed" className="mt-0.5 text-ok" />,
};

function Pictures({ picture, urlOf }: { picture: Schemas["ProofPicture"]; urlOf: UrlOf }) {
  const [large, setLarge] = useState<Side>();
  const image = (side: Side) => (
    <img src={urlOf(picture[side])} alt={`${picture.name}, ${side}`} className="block w-full rounded-md border" />
  );
  const sides = (["before", "after", "difference"] as const).filter((side) => picture[side]);
  const changed = picture.changed.toLocaleString("en", { style: "percent", maximumSignificantDigits: 2 });
  return (
    <figure className="flex flex-col gap-1.5 border-t px-3 py-2.5">
      <figcaption className="flex items-center gap-2 text-faint text-xs">
        <span className="mr-auto truncate font-mono">{picture.name}</span>
        {picture.difference && (
          <Button variant="ghost" className="-my-1 -mr-2 font-normal" onClick={() => setLarge("difference")}>
            {changed} of the pixels differ
          </Button>
        )}
      </figcaption>
      <div className="grid grid-cols-2 gap-3">
        {(["before", "after"] as const).map((side) => (
          <div key={side} className="flex flex-col gap-1 text-faint text-xs">
            {picture[side] && (
              <button type="button" className="max-h-80 cursor-zoom-in overflow-hidden" onClick={() => setLarge(side)}>
                {image(side)}
              </button>
            )}
            {picture[side] ? capital(side) : `No picture from ${side}`}
          </div>
        ))}
      </div>
      {large && (
        <Dialog wide title={picture.name} onClose={() => setLarge(undefined)}>
          <div className="flex items-center justify-between">
            <Segments
              label="Side"
              value={large}
              options={sides.map((side) => [side, capital(side)])}
              onChange={setLarge}
            />
            <a href={urlOf(picture[large])} target="_blank" rel="noreferrer" className="py-2 text-accent">
              Full size
            </a>
          </div>
          {image(large)}
        </Dialog>
      )}
    </figure>
  );
}

/** A test's result is red or green. Of any other value, only that it changed is known. */
const lookOf = (value: string, test: boolean) =>
  test && (value.startsWith("passed") ? "text-ok" : value.startsWith("failed") && "text-bad");

function Values({ values }: { values: Schemas["ProofValue"][] }) {
  const cell = "px-3 text-left align-top font-normal";
  return (
    <table className="w-full table-fixed text-xs">
      <thead className="border-t bg-sunken text-faint">
        <tr>
          <th className={cx(cell, "py-1")}>Before</th>
          <th className={cx(cell, "py-1 pl-1.5")}>After</th>
        </tr>
      </thead>
      {values.map(({ name, before, after }, i) => (
        <tbody key={i} className="whitespace-pre-wrap border-t font-mono wrap-anywhere">
          {name !== "result" && (
            <tr>
              <th scope="rowgroup" colSpan={2} className={cx(cell, "pt-1.5 text-faint")}>
                {name}
              </th>
            </tr>
          )}
          <tr className="*:pb-1.5 first:*:pt-1.5">
            <td className={cx(cell, lookOf(before, name === "result"))}>{before || "—"}</td>
            <td
              className={cx(cell, "pl-1.5", lookOf(after, name === "result") || (before !== after && "font-semibold!"))}
            >
              {after || "—"}
            </td>
          </tr>
        </tbody>
      ))}
    </table>
  );
}

function RowCard({ row, urlOf }: { row: Row; urlOf: UrlOf }) {
  const { place, name } = partsOf(row.id);
  return (
    <li className="card overflow-hidden">
      <div className="flex gap-2 px-3 py-2">
        {icons[row.status]}
        <div className="min-w-0 flex-1 wrap-anywhere">
          <p className="font-medium">
            {row.title && row.title !== row.id && <span className="mr-1.5 font-normal text-faint">{row.id}</span>}
            {row.title || name}
          </p>
          <p className="text-faint text-xs">
            {place && `${place} · `}
            {row.expect === "fixed" ? "Must be wrong before, and right after" : "Must hold on both sides"}
            {row.optional && " · optional"}
          </p>
          {row.detail && <p className="mt-1 whitespace-pre-wrap text-muted text-xs">{row.detail}</p>}
        </div>
        {row.level && <Badge>{row.level}</Badge>}
      </div>
      {!!row.values?.length && <Values values={row.values} />}
      {row.pictures?.map((picture) => (
        <Pictures key={picture.name} picture={picture} urlOf={urlOf} />
      ))}
    </li>
  );
}

const step = 30;

export function Matrix({ rows, urlOf }: { rows: Row[]; urlOf: UrlOf }) {
  const [most, setMost] = useState(step);
  const order = Object.keys(icons);
  const sorted = rows.toSorted((a, b) => order.indexOf(a.status) - order.indexOf(b.status));
  const passed = rows.filter(({ status }) => status === "passed").length;
  return (
    <Section title="Evidence" aside={`${passed} of ${count(rows.length, "row")} passed`}>
      <ul className="flex flex-col gap-2">
        {sorted.slice(0, most).map((row) => (
          <RowCard key={row.id} row={row} urlOf={urlOf} />
        ))}
      </ul>
      {rows.length > most && (
        <Button variant="ghost" className="-ml-2 self-start" onClick={() => setMost(most + 5 * step)}>
          Show more rows
        </Button>
      )}
    </Section>
  );
}
