import { gzipSync } from "node:zlib";
import type { Page } from "@playwright/test";
import { expect, test } from "../e2e/rig";
import { button, longThread, messageBox, timeline } from "../e2e/rig/steps";

const quantile = (values: number[], q: number) =>
  Math.round(values.toSorted((a, b) => a - b)[Math.floor(q * (values.length - 1))] ?? 0);

test("a thread of 2,000 calls, from a cold cache to the screen", async ({ hub, browser, site, signedIn }) => {
  const { id } = await hub.thread({
    cwd: await hub.repo({ "notes.txt": "a line of notes\n".repeat(128) }),
    mode: "full",
  });
  for (let turn = 1; turn <= 20; turn++) await hub.send(id, `hundred calls ${turn}`);
  await hub.settled(id);

  const times: number[] = [];
  let script = 0;
  for (let round = 0; round < 9; round++) {
    const page = await browser.newPage({ storageState: signedIn });
    await page.addInitScript(() => {
      const look = () => {
        const answer = [...document.querySelectorAll("[data-row] p")].find((p) => p.textContent === "Turn 20 is done.");
        // The timer runs once the frame that shows it has been painted.
        if (answer?.checkVisibility({ visibilityProperty: true })) setTimeout(() => performance.mark("shown"));
        else requestAnimationFrame(look);
      };
      look();
    });
    await page.goto(`${site}/t/${id}`);
    const shown = Number(
      await (
        await page.waitForFunction(() => performance.getEntriesByName("shown")[0]?.startTime, null, { polling: 200 })
      ).jsonValue(),
    );
    times.push(shown);
    const loaded = await page.evaluate(
      (until) =>
        performance
          .getEntriesByType("resource")
          .filter((entry) => entry.startTime < until)
          .map(({ name }) => name),
      shown,
    );
    const sizes = loaded
      .filter((url) => url.endsWith(".js"))
      .map(async (url) => gzipSync(await (await fetch(url)).arrayBuffer()).length);
    script = (await Promise.all(sizes)).reduce((sum, size) => sum + size);
    await page.close();
  }
  console.log(`Script on first load: ${Math.round(script / 1000)} KB gzipped`);
  console.log(`Thread on screen: median ${quantile(times, 0.5)} ms, best ${quantile(times, 0)} ms, of ${times.length}`);
});

/** Prints the long tasks and the frame times of the page while `act` runs. */
async function measure(page: Page, name: string, act: () => Promise<void>) {
  const probe = await page.evaluateHandle(() => {
    const seen = { tasks: [] as number[], frames: [] as number[], done: false };
    new PerformanceObserver((list) => seen.tasks.push(...list.getEntries().map(({ duration }) => duration))).observe({
      type: "longtask",
    });
    const frame = (last: number) =>
      requestAnimationFrame((now) => {
        seen.frames.push(now - last);
        if (!seen.done) frame(now);
      });
    frame(performance.now());
    return seen;
  });
  await act();
  const { tasks, frames } = await probe.evaluate((seen) => Object.assign(seen, { done: true }));
  const seconds = Math.round(frames.reduce((sum, ms) => sum + ms) / 1000);
  console.log(
    `${name}, ${seconds} s: ${tasks.length} long tasks (longest ${quantile(tasks, 1)} ms); frames p50 ${quantile(frames, 0.5)} ms, p99 ${quantile(frames, 0.99)} ms`,
  );
}

test("typing and scrolling in 20,000 items, all loaded, while 20 agents stream", async ({ hub, page }) => {
  hub.configure({ maxAgents: 20 });
  const id = await longThread(hub, 20);
  await page.goto(`/t/${id}?item=2`);
  await expect(timeline(page).getByText("1.0", { exact: true })).toBeInViewport();
  await button(page, "Go to the latest message").click();

  const streaming = [id];
  while (streaming.length < 20) streaming.push((await hub.thread({ cwd: hub.env.TMPDIR, here: true })).id);
  for (const thread of streaming) await hub.send(thread, "stream on");
  await expect(page.getByRole("navigation").getByRole("img", { name: "Running" })).toHaveCount(20);
  await expect(timeline(page)).toContainText("Paragraph 150 ");

  await measure(page, "Typing", () =>
    messageBox(page).pressSequentially("the quick brown fox ".repeat(8), { delay: 50 }),
  );
  await timeline(page).hover();
  await measure(page, "Scrolling", async () => {
    for (let step = 0; step < 200; step++) {
      await page.mouse.wheel(0, -200);
      await page.waitForTimeout(16);
    }
  });
  await expect(page.getByRole("navigation").getByRole("img", { name: "Running" })).toHaveCount(20);
  for (const thread of streaming) await hub.drover("stop", thread);
});
