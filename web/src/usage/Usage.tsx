import { ChartColumn } from "lucide-react";
import { useState } from "react";
import { api, ok } from "../api/client";
import type { Schemas } from "../api/types";
import { baseName, capital, compact, dollars, moment } from "../lib/format";
import { agents } from "../live/me";
import { useRead } from "../live/useRead";
import { Page, Section } from "../shell/Header";
import { Empty, Note, Segments } from "../ui/bits";
import { DayChart } from "./DayChart";

type Amount = Schemas["Amount"];

const measures = {
  cost: { of: (amount: Amount) => amount.costUsd ?? 0, show: dollars },
  tokens: { of: (amount: Amount) => amount.inputTokens + amount.outputTokens, show: compact },
};

/** The last days as YYYY-MM-DD, oldest first. */
function lastDays(n: number) {
  const now = new Date();
  return Array.from({ length: n }, (_, i) =>
    new Date(Date.UTC(now.getFullYear(), now.getMonth(), now.getDate() - (n - 1 - i))).toISOString().slice(0, 10),
  );
}

function Bar({ name, value, share, title }: { name: string; value: string; share: number; title?: string }) {
  return (
    <li title={title} className="flex flex-col gap-1.5 py-1.5">
      <span className="flex justify-between gap-3">
        <span className="truncate">{name}</span>
        <span className="shrink-0 text-muted tabular-nums">{value}</span>
      </span>
      <span className="h-1 overflow-hidden rounded-full bg-active">
        <span className="block h-full rounded-full bg-accent-fill" style={{ width: `${share * 100}%` }} />
      </span>
    </li>
  );
}

function Quotas() {
  const quotas = (agents.use() ?? []).flatMap(({ name, quota = [] }) => quota.map((window) => ({ name, ...window })));
  return (
    quotas.length > 0 && (
      <Section title="Account limits">
        <ul>
          {quotas.map(({ name, window, usedPercent, resetsAt }) => (
            <Bar
              key={name + window}
              name={`${name} · ${window.replaceAll("_", " ")}`}
              value={[
                usedPercent !== undefined && `${Math.round(usedPercent)}% used`,
                resetsAt && `resets ${moment(resetsAt)}`,
              ]
                .filter(Boolean)
                .join(" · ")}
              share={(usedPercent ?? 0) / 100}
            />
          ))}
        </ul>
      </Section>
    )
  );
}

export function Usage() {
  const [span, setSpan] = useState(30);
  const [chosen, setChosen] = useState<keyof typeof measures>();
  const days = lastDays(span);
  const { data, error } = useRead(
    `usage ${days[0]}`,
    () => ok(api.GET("/usage", { params: { query: { since: days[0], by: ["day", "project", "agent", "model"] } } })),
    (event) => event.type === "run.ended",
  );
  // Some agents report no cost.
  const measure = chosen ?? (data?.total.costUsd ? "cost" : "tokens");
  const { of, show } = measures[measure];
  const sums = (by: "day" | "project" | "agent" | "model") => {
    const groups = new Map<string, number>();
    for (const row of data?.rows ?? []) groups.set(row[by] ?? "", (groups.get(row[by] ?? "") ?? 0) + of(row));
    return groups;
  };
  const byDay = sums("day");
  const total = data?.total;
  const figures = total && [
    ["Cost", total.costUsd === null ? "Not reported" : dollars(total.costUsd)],
    ["Input tokens", compact(total.inputTokens)],
    ["Output tokens", compact(total.outputTokens)],
    ["Input from cache", `${Math.round((100 * total.cachedInputTokens) / (total.inputTokens || 1))}%`],
  ];

  return (
    <Page
      title="Usage"
      actions={
        <Segments
          label="Period"
          value={span}
          options={[7, 30, 90].map((n) => [n, `${n} days`] as const)}
          onChange={setSpan}
        />
      }
    >
      {error && <Note>{error.message}</Note>}
      {data?.rows.length === 0 && <Empty icon={ChartColumn} title="Nothing was used in these days" />}
      {total && data.rows.length > 0 && (
        <>
          <dl className="grid grid-cols-2 gap-px overflow-hidden rounded-lg border bg-line md:grid-cols-4">
            {figures?.map(([name, value]) => (
              <div key={name} className="bg-surface px-4 py-3">
                <dt className="text-faint text-xs">{name}</dt>
                <dd className="font-semibold text-xl tracking-tight">{value}</dd>
              </div>
            ))}
          </dl>
          <Section
            title="By day"
            actions={
              <Segments
                label="Measure"
                value={measure}
                options={[
                  ["cost", "Cost"],
                  ["tokens", "Tokens"],
                ]}
                onChange={setChosen}
              />
            }
          >
            <DayChart days={days.map((day) => ({ day, value: byDay.get(day) ?? 0 }))} show={show} />
          </Section>
          <div className="grid gap-8 md:grid-cols-3 [&>*]:min-w-0">
            {(["project", "agent", "model"] as const).map((by) => (
              <Section key={by} title={`${capital(by)}s`}>
                <ul>
                  {[...sums(by)]
                    .sort((a, b) => b[1] - a[1])
                    .map(([name, value]) => (
                      <Bar
                        key={name}
                        title={name}
                        name={(by === "project" ? baseName(name) : name) || "Unknown"}
                        value={show(value)}
                        share={value / (of(total) || 1)}
                      />
                    ))}
                </ul>
              </Section>
            ))}
          </div>
          <p className="text-faint text-xs">
            Cost is what the agents report. On a subscription it is not what you pay.
          </p>
        </>
      )}
      <Quotas />
    </Page>
  );
}
