import { Shield, ShieldCheck, ShieldHalf, ShieldOff, ShieldQuestion } from "lucide-react";
import { useState } from "react";
import type { Schemas } from "../../api/types";
import { cx } from "../../lib/cx";
import { capital, count } from "../../lib/format";
import { Button } from "../../ui/Button";
import { Path } from "../parts";
import { partsOf } from "./Matrix";
import { Section } from "./Section";

type Site = Schemas["ProofSite"];

/** In the order of how much they need a look. */
const statuses = {
  unguarded: { icon: ShieldOff, colour: "text-warn", means: "Undoing this fails nothing." },
  unknown: { icon: ShieldQuestion, colour: "text-warn", means: "The proof could not tell." },
  exercised: { icon: ShieldHalf, colour: "text-muted", means: "It ran, and no more is known." },
  guarded: { icon: ShieldCheck, colour: "text-ok", means: "Undoing this fails a test." },
  exempt: { icon: Shield, colour: "text-faint", means: "A test, a comment, docs or generated." },
};

function explain({ status, by = [], detail }: Site) {
  const names = by.map((id) => partsOf(id).name).join(", ");
  if (status === "guarded") return names ? `Undoing this fails: ${names}` : statuses.guarded.means;
  return `${detail ? capital(detail) : statuses[status].means}${names && ` See ${names}.`}`;
}

function Status({ site: { status } }: { site: Site }) {
  const { icon: Icon, colour } = statuses[status];
  return (
    <span className={cx("flex shrink-0 items-center gap-1 font-medium text-xs", colour)}>
      <Icon className="size-3.5" />
      {capital(status)}
    </span>
  );
}

/** A site's row in a diff. */
export const SiteMark = ({ site }: { site: Site }) => (
  <div className="flex h-7 select-none items-center gap-2 border-y bg-sunken px-3 font-sans">
    <Status site={site} />
    <span title={explain(site)} className="truncate text-faint">
      {explain(site)}
    </span>
  </div>
);

const shownAtFirst = 30;

export function Sites({ sites, onPick }: { sites: Site[]; onPick(site: Site): void }) {
  const [all, setAll] = useState(false);
  const order = Object.keys(statuses);
  const sorted = sites.toSorted((a, b) => order.indexOf(a.status) - order.indexOf(b.status));
  const code = sorted.filter(({ status }) => status !== "exempt");
  const shown = all ? sorted : code.slice(0, shownAtFirst);
  const guarded = code.filter(({ status }) => status === "guarded").length;
  const rest = sorted.length - shown.length;
  return (
    <Section title="Changed sites" aside={`${guarded} of ${code.length} guarded`}>
      <ul className="card divide-y overflow-hidden empty:hidden">
        {shown.map((site) => (
          <li key={site.id}>
            <button
              type="button"
              onClick={() => onPick(site)}
              className="block w-full px-3 py-2 text-left hover:bg-hover"
            >
              <span className="flex items-center">
                <Path path={site.file} />
                <span className="text-faint">:{site.line}</span>
                <span className="min-w-3 flex-1 truncate px-2 font-mono text-faint text-xs">{site.function}</span>
                <Status site={site} />
              </span>
              <span className="line-clamp-2 text-faint text-xs wrap-anywhere">{explain(site)}</span>
            </button>
          </li>
        ))}
      </ul>
      {rest > 0 && (
        <Button variant="ghost" className="-ml-2 self-start" onClick={() => setAll(true)}>
          Show {count(rest, code.length > shown.length ? "more site" : "exempt site")}
        </Button>
      )}
    </Section>
  );
}
