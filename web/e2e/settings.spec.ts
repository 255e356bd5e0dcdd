import { readFileSync } from "node:fs";
import { expect, expectAccessible, signIn, test } from "./rig";
import { button, command, messageBox, pick, say, timeline } from "./rig/steps";

test.afterEach(({ hub }) => hub.configure());

test("a custom model and a key are set, the palette searches, and usage adds up", async ({ page, hub }) => {
  const { id } = await hub.thread({ title: "Zoo", text: "feed the okapi" });
  await hub.settled(id);
  await page.goto("/settings");
  await button(page, "Dark").click();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
  await page.getByLabel("Allow").fill("make *");
  await expectAccessible(page);

  await button(page, "Agents").click();
  await button(page, "Custom models of scripted").click();
  await button(page, "Add a model").click();
  await page.getByLabel("Slug").fill("tuned");
  await page.getByLabel("Name").fill("Tuned");
  await pick(page, "Add an option", "Effort");
  await page.getByLabel("Values", { exact: true }).fill("gentle, brutal");
  await page.getByRole("combobox").selectOption("gentle");
  await button(page, "Save").click();
  await expect(button(page, "Edit tuned")).toBeVisible();
  await page.keyboard.press("Escape");

  await button(page, "Keys").click();
  await page.getByLabel("Search and commands").fill("mod+e");
  await page.keyboard.press("Enter");
  await button(page, "File").click();
  const text = page.getByLabel("Text of config.yaml");
  await expect(text).toHaveValue(/mod\+e/);
  expect(readFileSync(hub.configPath, "utf8")).toMatch(/^# A comment to keep.*tuned.*make \*/s);
  await text.fill(`${await text.inputValue()}\nmaxAgents: many\n`);
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("maxAgents");

  await page.keyboard.press("ControlOrMeta+e");
  await page.getByRole("combobox").fill("said okapi");
  await expect(page.getByRole("option", { selected: true })).toContainText("You said: feed the okapi");
  await expectAccessible(page);
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(new RegExp(`/t/${id}\\?item=`));
  await pick(page, "Agent and model", "Tuned");
  await expect(button(page, "Options: Gentle")).toBeVisible();
  await command(page, "Effort: Brutal", "ControlOrMeta+e");
  await expect(button(page, "Options: Brutal")).toBeVisible();
  await say(page, "once more");
  await expect(timeline(page)).toContainText("You said: once more");
  expect((await hub.settled(id)).runs[1]?.applied).toMatchObject({ model: "tuned", options: { effort: "brutal" } });

  await command(page, "Usage", "ControlOrMeta+e");
  await button(page, "Tokens").click();
  await expect(page.getByRole("region", { name: "Models" })).toContainText("tuned110");
  await expect(page.getByRole("region", { name: "By day" }).getByRole("img")).toHaveCount(30);
  await expectAccessible(page);
});

test("a paired device only reads, until it is revoked", async ({ page, hub, site, browser }) => {
  const { id } = await hub.thread({ text: "for the wall" });
  await page.goto("/settings?tab=devices");
  await button(page, "Pair a device").click();
  await expect(page.getByRole("img", { name: "QR code of the link" })).toBeVisible();
  const field = page.getByLabel("Sign-in link");
  const full = await field.inputValue();
  await button(page, "Read only").click();
  await expect.poll(async () => [full, ""].includes(await field.inputValue())).toBe(false);

  const guest = await browser.newPage({ storageState: { cookies: [], origins: [] } });
  await signIn(guest, (await field.inputValue()).replace(hub.url, site));
  await guest.locator(`main a[href="/t/${id}"]`).click();
  await expect(timeline(guest)).toContainText("You said: for the wall");
  await expect(messageBox(guest)).toBeHidden();

  await page.keyboard.press("Escape");
  // Other tests pair such devices with this hub too.
  const revoke = button(page.getByRole("listitem").filter({ hasText: "read only" }), /^Revoke/);
  await expect(revoke.first()).toBeVisible();
  await expect(async () => {
    if (await revoke.first().isVisible()) await revoke.first().click({ timeout: 2000 });
    await expect(guest.getByText("This browser is not signed in")).toBeVisible({ timeout: 2000 });
  }).toPass({ timeout: 30_000 });
  await guest.close();
});
