import { expect, expectAccessible, test } from "./rig";

test("a thread opens", async ({ page, hub }) => {
  const thread = await hub.thread({ text: "hello" });
  await hub.settled(thread.id);
  await page.goto(`/t/${thread.id}?panel=changes`);
  await expect(page.getByRole("complementary")).toContainText("changes");
  await expectAccessible(page);
});
