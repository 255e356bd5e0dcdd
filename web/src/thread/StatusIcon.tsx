import {
  Archive,
  Circle,
  CircleAlert,
  CircleDashed,
  CirclePause,
  CircleX,
  CloudOff,
  GitMerge,
  LoaderCircle,
  type LucideIcon,
} from "lucide-react";
import { cx } from "../lib/cx";
import { type Standing, standingNames } from "./standing";

const looks: Record<Standing, [LucideIcon, string]> = {
  unreachable: [CloudOff, "text-warn"],
  blocked: [CircleAlert, "text-warn"],
  attention: [CircleAlert, "text-warn"],
  limited: [CirclePause, "text-warn"],
  failed: [CircleX, "text-bad"],
  running: [LoaderCircle, "text-accent motion-safe:animate-spin"],
  waiting: [CircleDashed, "text-accent"],
  unread: [Circle, "scale-55 fill-current text-accent"],
  merged: [GitMerge, "text-faint"],
  idle: [Circle, "scale-50 stroke-3 text-faint opacity-60"],
  archived: [Archive, "text-faint"],
};

export function StatusIcon({ standing }: { standing: Standing }) {
  const [Icon, look] = looks[standing];
  return (
    <span role="img" aria-label={standingNames[standing]} title={standingNames[standing]} className="shrink-0">
      <Icon className={cx("size-3.5", look)} />
    </span>
  );
}
