import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import "@xterm/xterm/css/xterm.css";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import type { Schemas } from "../../api/types";
import { useTouch } from "../../lib/media";
import { Badge } from "../../ui/bits";
import { Keys, withControl } from "./Keys";
import { type LinkState, link } from "./link";
import { currentTheme, onTheme } from "./theme";

const font = { fontFamily: '"JetBrains Mono", ui-monospace, monospace', fontSize: 12, lineHeight: 1.2 };

/** xterm measures its cells once, so the font must be there first. */
const fontLoaded = document.fonts.load(`${font.fontSize}px ${font.fontFamily}`).catch(() => {});

/** How much of the page a phone's keyboard covers. iOS lays it over the page instead of shrinking that. */
function useKeyboardHeight() {
  const [height, setHeight] = useState(0);
  useEffect(() => {
    const view = visualViewport;
    const measure = () => setHeight(view?.scale === 1 ? Math.max(0, innerHeight - view.height - view.offsetTop) : 0);
    view?.addEventListener("resize", measure);
    return () => view?.removeEventListener("resize", measure);
  }, []);
  return height;
}

/** xterm does not scroll under a finger by itself. */
function scrollByTouch(screen: Terminal, box: HTMLElement, signal: AbortSignal) {
  let y = 0;
  box.addEventListener("touchstart", (event) => (y = event.touches[0]?.clientY ?? 0), { signal, passive: true });
  function move(event: TouchEvent) {
    const lineHeight = box.clientHeight / screen.rows;
    const lines = Math.trunc((y - (event.touches[0]?.clientY ?? y)) / lineHeight);
    y -= lines * lineHeight;
    screen.scrollLines(lines);
  }
  box.addEventListener("touchmove", move, { signal, passive: true });
}

interface Props {
  terminal: Schemas["Terminal"];
  /** The terminal has ended or is out of reach, so the list may have changed. */
  onBreak(): void;
  /** Takes the focus, which Tab cannot do here. */
  onLeave(): void;
}

export function Screen({ terminal: { id, threadId }, onBreak, onLeave }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const xterm = useRef<Terminal>(undefined);
  const touch = useTouch();
  const covered = useKeyboardHeight();
  const [state, setState] = useState<LinkState>("connecting");
  const [control, setControl] = useState(false);

  const onState = useEffectEvent((next: LinkState) => {
    setState(next);
    if (next !== "live") onBreak();
  });
  const modified = useEffectEvent((text: string) => {
    setControl(false);
    return control ? withControl(text) : text;
  });
  const leave = useEffectEvent(onLeave);

  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    void fontLoaded.then(() => {
      if (signal.aborted || !box.current) return;
      const screen = new Terminal({ ...font, theme: currentTheme(), minimumContrastRatio: 4.5, scrollback: 10_000 });
      const fit = new FitAddon();
      screen.loadAddon(fit);
      screen.open(box.current);
      fit.fit();
      screen.focus();
      xterm.current = screen;

      const line = link(screen, `/threads/${threadId}/terminals/${id}`, (next) => onState(next));
      screen.onData((text) => line.type(modified(text)));
      screen.textarea?.setAttribute("aria-description", "Shift+Escape leaves the terminal.");
      // Another window may have given it another size.
      screen.textarea?.addEventListener("focus", line.resize);
      screen.attachCustomKeyEventHandler((event) => {
        const leaves = event.key === "Escape" && event.shiftKey;
        const copies = event.code === "KeyC" && event.ctrlKey && event.shiftKey;
        if (leaves || copies) event.preventDefault();
        if (leaves) leave();
        if (copies && event.type === "keydown") document.execCommand("copy");
        return !leaves && !copies;
      });
      onTheme(() => (screen.options.theme = currentTheme()), signal);
      scrollByTouch(screen, box.current, signal);
      const sizes = new ResizeObserver(() => fit.fit());
      sizes.observe(box.current);
      signal.addEventListener("abort", () => {
        sizes.disconnect();
        line.close();
        screen.dispose();
      });
    });
    return () => stop.abort();
  }, [id, threadId]);

  function press(text: string) {
    const screen = xterm.current;
    screen?.input(screen.modes.applicationCursorKeysMode ? text.replace("\x1b[", "\x1bO") : text);
  }

  return (
    <div className="relative flex min-h-0 flex-1 flex-col" style={{ paddingBottom: covered }}>
      <div
        ref={box}
        data-state={state}
        className="my-2 ml-3 min-h-0 flex-1 touch-pinch-zoom overflow-hidden [&_.xterm-viewport]:hidden"
      />
      <div role="status" className="absolute top-2 right-4">
        {state === "lost" && <Badge tone="warn">Reconnecting…</Badge>}
      </div>
      {touch && state !== "ended" && <Keys control={control} onControl={() => setControl(!control)} onKey={press} />}
    </div>
  );
}
