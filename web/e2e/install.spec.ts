import { expect, signIn, test } from "./rig";
import { Relay } from "./rig/relay";
import { button, messageBox } from "./rig/steps";

test.use({ serviceWorkers: "allow", permissions: ["notifications"] });

test("the app installs, notifies, and opens with no connection", async ({ page, context, hub, site }) => {
  const relay = await new Relay().start(site);
  await signIn(page, await hub.link({ url: relay.url }));
  const { id } = await hub.thread({ title: "Errand" });
  await expect(page.locator(`main a[href="/t/${id}"]`)).toBeVisible();
  await page.getByRole("link", { name: "Settings" }).click();
  const devtools = await context.newCDPSession(page);
  const registered = new Promise<string>((resolve) =>
    devtools.on(
      "ServiceWorker.workerRegistrationUpdated",
      ({ registrations: [one] }) => one && resolve(one.registrationId),
    ),
  );
  await devtools.send("ServiceWorker.enable");

  await hub.send(id, "ask to touch");
  await expect(page.getByText("Errand: Needs an answer. touch asked.txt")).toBeVisible();
  await page.evaluate(() => navigator.serviceWorker.ready.then(() => {}));
  const { installabilityErrors } = await devtools.send("Page.getInstallabilityErrors");
  expect(installabilityErrors.filter(({ errorId }) => errorId !== "in-incognito")).toEqual([]);

  // A test's browser has no push service, so turning notices on leaves those that the page makes.
  await button(page, "Turn on").click();
  await expect(page.getByText("On, while Drover is open")).toBeVisible();
  const shown = () =>
    page.evaluate(async () =>
      (await (await navigator.serviceWorker.ready).getNotifications()).map(({ title, body, data }) => [
        title,
        body,
        data,
      ]),
    );
  await page.evaluate(() => Object.assign(document, { hasFocus: () => false }));
  const { data: thread } = await hub.api.GET("/threads/{id}", { params: { path: { id } } });
  await hub.drover("answer", thread?.requests[0]?.id ?? "", "allow");
  await expect.poll(shown).toEqual([["Errand", "Finished", `/t/${id}`]]);

  const data = JSON.stringify({ kind: "failed", threadId: id, title: "Errand", body: "Pushed", path: "/" });
  await devtools.send("ServiceWorker.deliverPushMessage", {
    origin: relay.url,
    registrationId: await registered,
    data,
  });
  await expect.poll(shown).toEqual([["Errand", "Pushed", "/"]]);

  relay.stop();
  await page.goto(`${relay.url}/new`);
  await expect(page.getByText("Offline")).toBeVisible();
  await expect(messageBox(page)).toBeEditable();
});
