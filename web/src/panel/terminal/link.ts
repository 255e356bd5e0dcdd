import type { Terminal } from "@xterm/xterm";
import { socketUrl } from "../../api/client";
import type { Schemas } from "../../api/types";
import { onReconnect } from "../../live/feed";

export type LinkState = "connecting" | "live" | "lost" | "ended";

/** Less than the hub takes in one message. */
const mostInput = 1 << 16;

/** Joins a screen to a terminal in the runner. After a break it goes on from the byte that it had reached. */
export function link(screen: Terminal, route: string, onState: (state: LinkState) => void) {
  let socket: WebSocket;
  let timer: number | undefined;
  let [offset, failures, ended] = [0, 0, false];
  /** While old output is parsed, the screen's answers to its queries must not reach the program. */
  let replayEnd = 0;
  let replaying = 0;

  function send(data: string | Uint8Array<ArrayBuffer>) {
    if (socket.readyState === WebSocket.OPEN) socket.send(data);
  }
  function input(bytes: Uint8Array<ArrayBuffer>) {
    for (let at = 0; at < bytes.length; at += mostInput) send(bytes.subarray(at, at + mostInput));
  }
  const resize = () => send(JSON.stringify({ cols: screen.cols, rows: screen.rows }));

  function note({ offset: from, replay = 0, exitCode }: Schemas["TerminalNote"]) {
    if (from !== undefined) {
      if (from !== offset) screen.write("\x1bc"); // a reset that keeps its place in the queue of writes
      [offset, replayEnd, failures] = [from, from + replay, 0];
      resize();
    }
    ended = exitCode !== undefined;
    onState(ended ? "ended" : "live");
  }

  function output(bytes: Uint8Array) {
    const old = Math.max(0, Math.min(bytes.length, replayEnd - offset));
    offset += bytes.length;
    if (old > 0) {
      replaying++;
      screen.write(bytes.subarray(0, old), () => replaying--);
    }
    screen.write(bytes.subarray(old));
  }

  function dial() {
    clearTimeout(timer);
    socket = new WebSocket(socketUrl(`${route}/socket?offset=${offset}`));
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => (typeof data === "string" ? note(JSON.parse(data)) : output(new Uint8Array(data)));
    socket.onclose = () => {
      if (ended) return;
      onState("lost");
      timer = window.setTimeout(dial, Math.min(100 * 2 ** failures++, 3000));
    };
  }
  function hangUp() {
    clearTimeout(timer);
    socket.onmessage = socket.onclose = null;
    socket.close();
  }

  dial();
  // A socket that died with the network says nothing, but the log's check notices.
  const unwatch = onReconnect(() => {
    if (ended) return;
    hangUp();
    dial();
  });
  screen.onResize(resize);
  screen.onBinary((data) => input(Uint8Array.from(data, (char) => char.charCodeAt(0))));
  return {
    resize,
    /** Sends what was typed. The screen's own answers all begin with an escape. */
    type(text: string) {
      if (replaying === 0 || !text.startsWith("\x1b")) input(new TextEncoder().encode(text));
    },
    close() {
      unwatch();
      hangUp();
    },
  };
}
