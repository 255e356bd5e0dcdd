import { expect, expectAccessible, test } from "./rig";
import { button, messageBox, newThreadIn, pick, say, threadId, timeline } from "./rig/steps";

test("a draft with a file and attachments survives a reload; the queue is edited", async ({ page, hub }) => {
  const { id } = await hub.thread({ text: "hello" });
  await hub.settled(id);
  await page.goto(`/t/${id}`);
  const box = messageBox(page);
  await box.fill("hold first: see @not");
  await expect(page.getByRole("option", { selected: true })).toHaveText("notes.txt");
  await box.press("Tab");
  await box.evaluate((element) => {
    const holding = (name: string) => {
      const data = new DataTransfer();
      data.items.add(new File([name], name));
      return data;
    };
    element.dispatchEvent(new ClipboardEvent("paste", { bubbles: true, clipboardData: holding("pasted.txt") }));
    element.dispatchEvent(new DragEvent("drop", { bubbles: true, dataTransfer: holding("dropped.txt") }));
  });
  await expect(page.getByRole("list", { name: "Attachments" }).getByRole("link")).toHaveCount(2);

  await page.reload();
  await expect(box).toHaveValue("hold first: see @notes.txt ");
  await button(page, "Remove dropped.txt").click();
  await button(page, "Send").click();
  await expect(timeline(page)).toContainText("Holding first");
  await expect(timeline(page).getByRole("link")).toHaveText(["pasted.txt"]);

  const queue = page.getByRole("list", { name: "Under way" }).getByRole("listitem");
  for (const text of ["alpha", "beta", "gamma"]) await say(page, text);
  await button(queue.nth(2), "Move up").click();
  await expect(queue).toContainText(["alpha", "gamma", "beta"]);
  await button(queue.nth(0), "Take out of the queue").click();
  await expect(queue).toHaveCount(2);
  await button(queue.nth(1), "Edit").click();
  await page.getByRole("textbox", { name: "Queued message" }).fill("delta");
  await button(page, "Save").click();
  await expect(queue).toContainText(["gamma", "delta"]);
  await expectAccessible(page);

  await box.fill("hold steered");
  await box.press("ControlOrMeta+Enter");
  await expect(timeline(page)).toContainText("hold steered");
  await expect(queue).toHaveCount(2);
  await button(page, "Stop").click();
  await expect(timeline(page)).toContainText("Stopped after");
  await button(page, "Resume").click();
  await expect(timeline(page)).toContainText(/gamma.*You said: .*delta/s);
});

test("an agent's commands are offered, and one task goes to several agents at once", async ({ page, hub }) => {
  const project = await hub.repo();
  await newThreadIn(page, project);
  await messageBox(page).fill("/comp");
  await page.getByRole("option", { name: /^\/compact/ }).click();
  await expect(messageBox(page)).toHaveValue("/compact ");
  await pick(page, "Attempts", "scripted");
  await page.keyboard.press("Escape");
  await expect(button(page, "Attempts: 2 attempts")).toBeFocused();
  await say(page, "hold race");
  await expect(timeline(page)).toContainText("Holding race");

  const list = async () => (await hub.api.GET("/threads", { params: { query: { project } } })).data?.threads ?? [];
  await expect.poll(list).toMatchObject(Array(2).fill({ worktree: expect.any(String) }));
  const attempts = await list();
  const contest = attempts[0]?.contest ?? "none";
  expect(attempts).toMatchObject(Array(2).fill({ contest, prove: true }));
  expect(attempts.map(({ id }) => id)).toContain(threadId(page));
  for (const { id } of attempts) await hub.drover("stop", id);
});
