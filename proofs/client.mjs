// What the drivers share: a client of the hub that this side serves.
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

const { SCRATCH, PORT_HUB, URL_HUB } = process.env;
export const home = `${SCRATCH}/hub-${PORT_HUB}`;

await fetch(`${URL_HUB}/healthz`);
const token = execFileSync(`${SCRATCH}/drover`, ["token"], { env: { HOME: home }, encoding: "utf8" }).trim();

/** Gets a route, or posts a body to it. */
export async function call(route, body) {
  const reply = await fetch(`${URL_HUB}/api/v1${route}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  if (!reply.ok) throw new Error(`${route}: ${await reply.text()}`);
  return reply.json();
}

export const start = async (message) => (await call("/threads", { cwd: `${home}/project`, here: true, ...message })).id;

/** Returns a thread once `done` accepts it. The row's timeout bounds the wait. */
export async function until(id, done) {
  for (;;) {
    const thread = await call(`/threads/${id}`);
    if (done(thread)) return thread;
    await sleep(200);
  }
}

export const settled = (id, runs) => until(id, (t) => t.status === "idle" && t.runs.length >= runs);
