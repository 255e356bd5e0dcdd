import type { PanelProps } from "../shell/panel";

export function Panel({ place }: PanelProps) {
  return <h2 className="p-4">{place.tab}</h2>;
}
