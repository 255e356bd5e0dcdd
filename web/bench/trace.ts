import { type Browser, expect, type Page } from "@playwright/test";

interface Traced {
  name: string;
  pid: number;
  tid: number;
  /** In microseconds: by the clock, and of the thread's CPU. */
  dur?: number;
  tdur?: number;
  args: { name?: string };
}

/** Prints the tasks of the page's main thread while `act` runs. A trace has their CPU time, which a busy machine leaves alone. */
export async function trace(browser: Browser, page: Page, name: string, act: () => Promise<void>) {
  await browser.startTracing(page, { categories: ["disabled-by-default-devtools.timeline"] });
  await act();
  const events: Traced[] = JSON.parse(String(await browser.stopTracing())).traceEvents;
  const main = new Set(
    events.filter(({ args }) => args?.name === "CrRendererMain").map(({ pid, tid }) => `${pid} ${tid}`),
  );
  const tasks = events.filter((event) => event.name === "RunTask" && main.has(`${event.pid} ${event.tid}`));
  expect(tasks.length).toBeGreaterThan(0);
  const summary = (time: "dur" | "tdur") => {
    const times = tasks.map((task) => (task[time] ?? 0) / 1000).sort((a, b) => b - a);
    return `${times.filter((ms) => ms > 50).length} over 50 ms, longest ${times[0]?.toFixed()} ms`;
  };
  console.log(`${name}: ${tasks.length} tasks; CPU ${summary("tdur")}; clock ${summary("dur")}`);
}
