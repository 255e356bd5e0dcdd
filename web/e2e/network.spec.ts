import { EventEmitter, once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect } from "node:net";
import { expect, signIn, test } from "./rig";
import { Relay } from "./rig/relay";
import { button, longThread, messageBox, pick, say, timeline } from "./rig/steps";

let relay: Relay;

test.beforeEach(async ({ site }) => {
  relay = await new Relay().start(site);
});
test.afterEach(() => relay.stop());

test("after traffic was silently dropped the page catches up, and no message is lost", async ({ page, hub }) => {
  const { id } = await hub.thread({ text: "hold wake" });
  await page.clock.install();
  await signIn(page, await hub.link({ url: relay.url, thread: id }));
  await expect(timeline(page)).toContainText("Holding wake");

  relay.cut();
  await hub.open("wake");
  await hub.settled(id);
  await say(page, "typed in a tunnel");
  await expect(async () => {
    await page.clock.fastForward(8000);
    await expect(page.getByText("Offline")).toBeVisible({ timeout: 200 });
  }).toPass();
  await expect(page.getByText("Will be sent when Drover is back.")).toBeVisible();
  await expect(timeline(page)).not.toContainText("released");

  relay.mend();
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await expect(timeline(page)).toContainText(/released.*You said: typed in a tunnel.*Worked for/s);
  await expect(page.getByText("Offline")).toBeHidden();
  expect((await hub.settled(id)).runs).toHaveLength(2);
  await expect(button(page, "Send")).toBeVisible();
  const caughtUp = await timeline(page).innerText();

  // The menus' code was asked for in the tunnel, so it may never come.
  await button(page, "Mode: Edits").click();
  await page.clock.fastForward(5000);
  await expect(button(page, "Reload").or(page.getByRole("menu")).first()).toBeVisible();
  await page.reload();
  await pick(page, "Mode", "Ask");

  writeFileSync(hub.configPath, "defaultMode: sideways\nagents: {}\nlisten: 127.0.0.1:0\n");
  try {
    await say(page, "refused at first");
    await button(page, "Edit").click();
    await expect(button(page, "Mode: Ask")).toBeVisible();
    await button(page, "Send").click();
    await expect(page.getByRole("alert")).toContainText("Not sent");
    await page.reload();
    await expect(page.getByRole("alert")).toContainText("refused at first");
    await expect(timeline(page)).toHaveText(caughtUp, { useInnerText: true });
  } finally {
    hub.configure();
  }
  await button(page, "Try again").click();
  await expect(timeline(page)).toContainText("You said: refused at first");
  await expect(messageBox(page)).toHaveValue("");
});

test("20,000 items open at 50 KB/s beside a client that never reads, and keep their place", async ({ page, hub }) => {
  const stalled = connect(Number(new URL(hub.url).port), "127.0.0.1").on("error", () => {});
  stalled.write(
    `GET /api/v1/events HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer ${hub.token}\r\nConnection: Upgrade\r\n` +
      "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n",
  );
  expect(String(await once(stalled, "data"))).toContain("101");
  stalled.pause();
  const id = await longThread(hub, 20);
  await hub.send(id, "hold big");

  await signIn(page, await hub.link({ url: relay.url }));
  await expect(page.getByRole("main").getByRole("link", { name: /A long thread/ })).toBeVisible();
  [relay.bytes, relay.bytesPerSecond] = [0, 50_000];
  const sockets: string[] = [];
  page.on("websocket", (socket) => sockets.push(socket.url()));
  await page
    .getByRole("main")
    .getByRole("link", { name: /A long thread/ })
    .click();
  await expect(timeline(page).getByText("Holding big")).toBeInViewport();
  const opening = page.waitForRequest(/\/log\?after=[1-9]/);
  relay.cut();
  relay.mend();
  await page.evaluate(() => dispatchEvent(new Event("online")));
  await opening;
  await button(page, "Stop").click();
  await expect(hub.settled(id)).rejects.toThrow("interrupted");
  await page.evaluate(() => dispatchEvent(new Event("online")));
  await expect(timeline(page)).toContainText("Stopped after");
  expect(sockets).toContainEqual(expect.stringMatching(/after=[1-9]/));
  expect(relay.bytes).toBeLessThan(250_000); // five seconds' worth
  stalled.destroy();

  // An older page goes in above, and what is being read does not move.
  relay.bytesPerSecond = Infinity;
  const gate = new EventEmitter();
  const released = once(gate, "open");
  await page.route(/items\?before/, (route) => released.then(() => route.continue()));
  await timeline(page).press("Home");
  await expect(button(page, "Load earlier")).toBeInViewport({ ratio: 1 });
  const first = timeline(page).getByText("20.905", { exact: true });
  await expect.poll(() => timeline(page).evaluate((box) => box.scrollTop)).toBe(0);
  const before = await first.boundingBox();
  gate.emit("open");
  await expect(button(page, "Load earlier")).not.toBeInViewport();
  await expect.poll(() => first.boundingBox()).toEqual(before);
  expect(await timeline(page).locator("[data-row]").count()).toBeLessThan(100);

  await page.keyboard.press("ControlOrMeta+f");
  await page.getByLabel("Find in thread").fill("file7.go");
  await expect(timeline(page).getByText("20.7", { exact: true })).toBeInViewport();
  await page.keyboard.press("Enter");
  const found = timeline(page).getByText("19.7", { exact: true });
  await expect(found).toBeInViewport();
  await page.keyboard.press("ControlOrMeta+Shift+H");
  await expect(page).toHaveURL(`${relay.url}/`);
  await page.goBack();
  await expect(found).toBeInViewport();
  await button(page, "Go to the latest message").click();
  await expect(timeline(page).getByText("Holding big")).toBeInViewport();
});
