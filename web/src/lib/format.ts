const compactNumber = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const compact = (n: number) => compactNumber.format(n);

export const dollars = (usd: number) => (usd > 0 && usd < 0.005 ? "<$0.01" : `$${usd.toFixed(2)}`);

export const count = (n: number, noun: string, plural = `${noun}s`) => `${n} ${n === 1 ? noun : plural}`;

export const baseName = (path: string) => path.split("/").findLast(Boolean) ?? path;

export const capital = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export function duration(ms: number) {
  const s = Math.max(1, Math.round(ms / 1000));
  if (s < 60) return `${s}s`;
  return s < 3600 ? `${Math.floor(s / 60)}m ${s % 60}s` : `${Math.floor(s / 3600)}h ${Math.floor(s / 60) % 60}m`;
}

export function age(ms: number) {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes}m`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`;
}

export const moment = (time: string) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** Writes a path below the user's home with a tilde. */
export const shortPath = (path: string, home?: string) =>
  home && `${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;

/** Markdown without its commonest marks, for a preview of one line. */
export const unmarked = (text: string) => text.replace(/\*\*|`|^#+ |\|(-+\|)+/gm, "");

/** Shows control characters, and those that turn text around, instead of obeying them. */
export const visible = (text: string) =>
  text.replace(/(?!\t)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (char) => {
    const code = char.charCodeAt(0);
    return code < 32 ? String.fromCharCode(0x2400 + code) : `<U+${code.toString(16).toUpperCase().padStart(4, "0")}>`;
  });
