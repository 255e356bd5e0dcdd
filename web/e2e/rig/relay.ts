import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

/** A bad network in front of a server on loopback. */
export class Relay {
  url = "";
  /** For all connections together, towards the browser. */
  bytesPerSecond = Infinity;
  /** Towards the browser. */
  bytes = 0;
  private down = false;
  private freeAt = 0;
  private readonly sockets = new Set<Socket>();
  private readonly dead = new WeakSet<Socket>();
  private readonly server = createServer((near) => this.join(near));
  private port = 0;

  async start(target: string) {
    this.port = Number(new URL(target).port);
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  /** Drops all traffic, and tells neither end. */
  cut() {
    this.down = true;
    for (const socket of this.sockets) this.dead.add(socket);
  }

  /** New connections work again. An old one is reset when the browser next writes to it, as by a router. */
  mend() {
    this.down = false;
  }

  stop() {
    this.server.close();
    for (const socket of this.sockets) socket.destroy();
  }

  private async join(near: Socket) {
    const far = connect(this.port, "127.0.0.1");
    this.sockets.add(near);
    if (this.down) this.dead.add(near);
    near.on("data", (data) => (this.dead.has(near) ? this.down || near.destroy() : far.write(data)));
    near.on("error", () => {}).on("close", () => far.destroy());
    try {
      for await (const data of far as AsyncIterable<Buffer>) {
        this.freeAt = Math.max(this.freeAt, Date.now()) + (1000 * data.length) / this.bytesPerSecond;
        await sleep(this.freeAt - Date.now());
        if (this.dead.has(near)) continue;
        this.bytes += data.length;
        near.write(data);
      }
    } catch {
      // Either end has gone.
    }
    if (!this.dead.has(near)) near.end();
  }
}
