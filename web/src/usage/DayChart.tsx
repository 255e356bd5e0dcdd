import { useState } from "react";
import { cx } from "../lib/cx";

const dayName = (day = "") => new Date(day).toLocaleDateString([], { month: "short", day: "numeric", timeZone: "UTC" });

/** The least round number that is no smaller. */
function ceiling(value: number) {
  const unit = 10 ** Math.floor(Math.log10(value || 1));
  return unit * ([1, 2, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

interface Props {
  days: { day: string; value: number }[];
  show(value: number): string;
}

export function DayChart({ days, show }: Props) {
  const [pointed, setPointed] = useState<Props["days"][number]>();
  const top = ceiling(Math.max(...days.map(({ value }) => value)));
  const told = pointed ?? days.findLast(({ value }) => value > 0);
  return (
    <div className="card px-4 py-3 text-faint text-xs tabular-nums">
      <p className="mb-5 h-5">
        <span className="mr-2 font-medium text-fg text-sm">{show(told?.value ?? 0)}</span>
        {told && dayName(told.day)}
      </p>
      <div className="relative ml-12 h-44">
        {[1, 0.5, 0].map((part) => (
          <div key={part} aria-hidden className="absolute inset-x-0 border-t" style={{ bottom: `${part * 100}%` }}>
            <span className="absolute right-full -translate-y-1/2 pr-2">{show(top * part)}</span>
          </div>
        ))}
        <div className="absolute inset-0 flex" onPointerLeave={() => setPointed(undefined)}>
          {days.map((entry) => (
            <div
              key={entry.day}
              role="img"
              aria-label={`${dayName(entry.day)}: ${show(entry.value)}`}
              onPointerEnter={() => setPointed(entry)}
              className={cx("flex flex-1 items-end justify-center", entry.day === pointed?.day && "bg-hover")}
            >
              <div
                className="w-2/3 max-w-10 rounded-t-[3px] bg-accent-fill"
                style={{ height: `${(100 * entry.value) / top}%` }}
              />
            </div>
          ))}
        </div>
      </div>
      <p aria-hidden className="mt-1.5 ml-12 flex justify-between">
        {[0, days.length >> 1, -1].map((i) => (
          <span key={i}>{dayName(days.at(i)?.day)}</span>
        ))}
      </p>
    </div>
  );
}
