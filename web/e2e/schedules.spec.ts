import { expect, expectAccessible, test } from "./rig";

test("a schedule is made, run, paused and removed", async ({ page, hub, phone }) => {
  const { id, project } = await hub.thread({ here: true });
  const title = `Nightly report ${phone ? "on a phone" : "at a desk"}`;
  const dialog = page.getByRole("dialog");
  const press = (name: string, within = page.locator("main")) =>
    within.getByRole("button", { name, exact: true }).click();

  await page.goto("/schedules");
  await press("New schedule");
  await dialog.getByLabel("Prompt").fill(title);
  await dialog.getByLabel("Runs in").selectOption(project);
  await dialog.getByLabel("Time zone").fill("Asia/Tokyo");
  await dialog.getByLabel("Cron expression").fill("often");
  await press("Add schedule", dialog);
  await expect(dialog.getByRole("alert")).toContainText("is not a cron expression");
  await expectAccessible(page);
  await dialog.getByLabel("Cron expression").fill("0 3 1 1 *");
  await press("Mode: Edits", dialog);
  await page.getByRole("menu").getByText("Ask", { exact: true }).click();
  await press("Add schedule", dialog);

  await press("New schedule");
  await dialog.getByLabel("Prompt").fill(`Nightly silence ${id}`);
  await dialog.getByLabel("Runs in").selectOption(id);
  await press("Webhook", dialog);
  await press("Add schedule", dialog);
  await expect(dialog.getByRole("textbox", { name: "Secret" })).toHaveValue(/^\w{26}$/);
  const address = await dialog.getByRole("textbox", { name: "Address" }).inputValue();
  await press("Done", dialog);
  await hub.drover("schedule", "run", address.slice(-12));
  await expect(page.getByRole("link", { name: `Nightly silence ${id} No output` })).toBeVisible();

  await page.getByRole("link", { name: `${title} 0 3 1 1 * · Asia/Tokyo` }).click();
  await expect(page.getByRole("definition").filter({ hasText: "scripted · Ask" })).toBeVisible();
  await press("Run now");
  await expect(page.getByRole("region", { name: "History" })).toContainText("CompletedThree tests are <b>flaky</b>.");
  await press("Pause");
  await expect(page.getByRole("definition").filter({ hasText: "Paused" })).toBeVisible();
  await expectAccessible(page);
  await press("Remove");
  await press("Remove", dialog);
  await expect(page.locator("main").getByRole("link", { name: `Nightly silence ${id}` })).toBeVisible();
  await expect(page.locator("main").getByRole("link", { name: title })).toHaveCount(0);
});
