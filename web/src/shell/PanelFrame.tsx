import { useStored } from "../lib/stored";
import { lazily } from "../ui/lazily";
import type { PanelProps } from "./panel";

const Panel = lazily(async () => (await import("../panel")).Panel);

const [narrowest, widest] = [30, 72];

/** Holds the side panel: beside the thread where there is room, and over it elsewhere. */
export function PanelFrame(props: PanelProps) {
  const [percent, setPercent] = useStored("panelWidth", 52);
  const resize = (to: number) => setPercent(Math.round(Math.min(widest, Math.max(narrowest, to)) * 10) / 10);
  return (
    <aside
      aria-label="Side panel"
      style={{ flexBasis: `${percent}%` }}
      className="relative flex min-w-0 shrink-0 flex-col bg-surface max-lg:grow lg:border-l"
    >
      <hr
        tabIndex={0}
        aria-label="Width of the side panel"
        aria-orientation="vertical"
        aria-valuenow={percent}
        className="absolute -left-1 z-20 h-full w-1.5 cursor-col-resize touch-none border-0 hover:bg-edge max-lg:hidden"
        onKeyDown={({ key }) => resize(percent + (key === "ArrowLeft" ? 3 : key === "ArrowRight" ? -3 : 0))}
        onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
        onPointerMove={({ currentTarget, pointerId, clientX }) => {
          const whole =
            currentTarget.hasPointerCapture(pointerId) && currentTarget.closest("main")?.getBoundingClientRect();
          if (whole) resize(((whole.right - clientX) / whole.width) * 100);
        }}
      />
      <Panel {...props} />
    </aside>
  );
}
