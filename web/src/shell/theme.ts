import { getStored, onStored, useStored } from "../lib/stored";

export const themes = [
  ["system", "System"],
  ["light", "Light"],
  ["dark", "Dark"],
] as const;

type Theme = (typeof themes)[number][0];

export const useTheme = () => useStored<Theme>("theme", "system");

export function startTheme() {
  const { dataset } = document.documentElement;
  const apply = () => {
    const theme = getStored<Theme>("theme") ?? "system";
    if (dataset.theme !== theme) dataset.theme = theme;
  };
  onStored(apply);
  apply();
}
