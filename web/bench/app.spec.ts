import { gzipSync } from "node:zlib";
import { expect, test } from "../e2e/rig";
import { button, longThread, messageBox, timeline } from "../e2e/rig/steps";
import { trace } from "./trace";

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
  const work: number[] = [];
  let script = 0;
  for (let round = 0; round < 7; round++) {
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
    const devtools = await page.context().newCDPSession(page);
    await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
    await page.goto(`${site}/t/${id}`);
    const shown = Number(
      await (
        await page.waitForFunction(() => performance.getEntriesByName("shown")[0]?.startTime, null, { polling: 200 })
      ).jsonValue(),
    );
    times.push(shown);
    const { metrics } = await devtools.send("Performance.getMetrics");
    work.push(1000 * (metrics.find(({ name }) => name === "TaskDuration")?.value ?? 0));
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
  console.log(`  CPU time of the page's main thread: median ${quantile(work, 0.5)} ms`);
});

const forTenSeconds = (act: () => Promise<void>) => async () => {
  for (const end = Date.now() + 10_000; Date.now() < end; ) await act();
};

test("typing and scrolling in 20,000 items, all loaded, while 20 agents stream", async ({ hub, page, browser }) => {
  hub.configure({ maxAgents: 20 });
  const id = await longThread(hub, 20);
  await page.goto(`/t/${id}?item=2`);
  await expect(timeline(page).getByText("1.0", { exact: true })).toBeInViewport();
  await button(page, "Go to the latest message").click();

  const streaming = [id];
  while (streaming.length < 20) streaming.push((await hub.thread({ cwd: hub.env.TMPDIR, here: true })).id);
  for (const thread of streaming) await hub.send(thread, "stream on");
  await expect(page.getByRole("navigation").getByRole("img", { name: "Running" })).toHaveCount(20);
  await expect(timeline(page)).toContainText(/Paragraph \d{3} /);

  await messageBox(page).focus();
  await trace(
    browser,
    page,
    "Typing",
    forTenSeconds(() => page.keyboard.type("a fox ", { delay: 50 })),
  );
  await timeline(page).hover();
  await trace(
    browser,
    page,
    "Scrolling",
    forTenSeconds(() => page.mouse.wheel(0, -200)),
  );
  await expect(page.getByRole("navigation").getByRole("img", { name: "Running" })).toHaveCount(20);
  for (const thread of streaming) await hub.drover("stop", thread);
});
