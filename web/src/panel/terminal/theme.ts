import type { ITheme } from "@xterm/xterm";

const colours: Partial<Record<keyof ITheme, string>> = {
  background: "var(--color-surface)",
  foreground: "var(--color-fg)",
  cursor: "var(--color-fg)",
  cursorAccent: "var(--color-surface)",
  selectionBackground: "light-dark(#cdd2fa, #363c6e)",
  scrollbarSliderBackground: "var(--color-edge)",
  red: "var(--color-bad)",
  green: "var(--color-ok)",
  yellow: "var(--color-warn)",
  blue: "light-dark(#2d55c4, #8fb3ff)",
  magenta: "light-dark(#8136c2, #c79bf2)",
  cyan: "light-dark(#0a6c7c, #6fcbd8)",
  brightBlack: "var(--color-faint)",
};

/** The page's colours as they are now. xterm knows neither variables nor light-dark(), so the browser resolves them. */
export function currentTheme(): ITheme {
  const probe = document.body.appendChild(document.createElement("i"));
  const theme: Record<string, string> = {};
  for (const [name, value] of Object.entries(colours)) {
    probe.style.color = value;
    theme[name] = getComputedStyle(probe).color;
  }
  probe.remove();
  const { red, green, yellow, blue, magenta, cyan } = theme;
  const bright = { brightRed: red, brightGreen: green, brightYellow: yellow, brightBlue: blue };
  return { ...theme, ...bright, brightMagenta: magenta, brightCyan: cyan };
}

/** Calls back when the system's theme or the chosen one changes, until the signal is aborted. */
export function onTheme(changed: () => void, signal: AbortSignal) {
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", changed, { signal });
  const observer = new MutationObserver(changed);
  observer.observe(document.documentElement, { attributeFilter: ["data-theme"] });
  signal.addEventListener("abort", () => observer.disconnect());
}
