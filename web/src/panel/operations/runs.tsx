import type { Run } from "../../api/types";
import { Field } from "../../ui/bits";

/** The start of a run's answer, to know it by. */
export function gist({ result, error, status }: Run) {
  const line = (result || error || status).trim().split("\n", 1)[0] ?? "";
  return line.length > 70 ? `${line.slice(0, 70).trimEnd()}…` : line;
}

interface Props {
  label: string;
  /** "N" is the point after run N, "0" the start, and "" the present. */
  value: string;
  runs: Run[];
  /** Offers the present too, by this name. */
  now?: string;
  onChange(value: string): void;
}

/** Picks a point in a thread, newest first. */
export function PointField({ label, value, runs, now, onChange }: Props) {
  const listed = ["", "0", ...runs.map(({ n }) => String(n))].includes(value);
  return (
    <Field label={label}>
      <select className="field truncate" value={value} onChange={(event) => onChange(event.target.value)}>
        {now && <option value="">{now}</option>}
        {runs.toReversed().map((run) => (
          <option key={run.n} value={run.n}>
            After run {run.n}: {gist(run)}
          </option>
        ))}
        {!listed && <option value={value}>After run {value}</option>}
        <option value="0">The start, before the first run</option>
      </select>
    </Field>
  );
}
