import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, expectAccessible, signIn, test } from "./rig";
import { Hub } from "./rig/hub";
import { serve } from "./rig/site";
import { button, command, messageBox, pick, say, timeline } from "./rig/steps";

test("first use: sign in once, get an agent, and import what the real Claude Code did", async ({ page, hub }) => {
  const fresh = await new Hub().start();
  const site = await serve(fresh);
  try {
    await page.goto(site.url);
    await expect(page.getByText("This browser is not signed in")).toBeVisible();
    await signIn(page, await fresh.link({ url: site.url }));
    await expect(page.getByText("npm install -g @anthropic-ai/claude-code")).toBeVisible();
    expect(await page.evaluate(() => document.cookie)).toBe("");
    await expectAccessible(page);

    const { claude } = hub.agents();
    const env = { ...fresh.env, ...claude?.env };
    const talk = promisify(execFile)(claude?.command[0] ?? "", ["-p", "an old talk"], { env, cwd: await fresh.repo() });
    talk.child.stdin?.end();
    await talk;
    fresh.configure({ agents: { claude } });
    await button(page, "Look again").click();
    await expect(page.getByRole("region", { name: "Agents" })).toContainText(/claude.*\d+ models/);
    await expect(page.getByRole("region", { name: "Projects" })).toContainText("notes");
    await button(page, "Import from 1 conversation").click();
    await button(page.getByRole("dialog"), /notes · claude/).click();
    await expect(timeline(page)).toContainText(/You said: .*an old talk/s);
  } finally {
    await site.close();
    await fresh.stop();
  }
});

test("home says what needs a person, and two windows agree", async ({ page, context, hub }) => {
  await page.goto("/");
  const needs = page.getByRole("region", { name: "Needs you" });
  const review = page.getByRole("region", { name: "Ready to review" });
  const running = page.getByRole("region", { name: "Running" });
  const cwd = await hub.repo();
  const start = (title: string, text: string) => hub.thread({ cwd, title, text });
  const [asking, , slow] = await Promise.all([
    start("Asking", "ask to touch"),
    start("Doomed", "fail now"),
    start("Slow", "hold slow"),
  ]);
  const budgeted = await hub.thread({ cwd, title: "Thrifty", text: "hi", budget: { tokens: 1 } });
  await hub.send(budgeted.id, "more");
  await expect(needs.getByRole("link", { name: /Doomed/ })).toContainText("No such luck");
  await expect(needs.getByRole("link", { name: /Thrifty/ })).toContainText("budget");
  await expect(running).toContainText("Slow");
  await expect(page).toHaveTitle(/^\(\d+\) Home/);

  const other = await context.newPage();
  await other.goto(`/t/${asking.id}`);
  await expect(other.getByRole("form")).toContainText("touch asked.txt");
  await page.emulateMedia({ colorScheme: "dark" });
  await expectAccessible(page);
  await button(needs.getByRole("form").filter({ hasText: "Asking" }), "Allow").click();
  await expect(timeline(other)).toContainText("Touched.");
  await expect(other.getByRole("form")).toBeHidden();

  await hub.open("slow");
  await expect(review.getByRole("link", { name: /Slow/ })).toContainText("Holding slow, released.");
  await command(other, "Slow");
  await expect(other).toHaveURL(`/t/${slow.id}`);
  await expect(review.getByRole("link", { name: /Slow/ })).toBeHidden();

  await pick(other, "More actions", "Rename");
  await other.getByLabel("Title").fill("Quick");
  await other.keyboard.press("Enter");
  const listed = page.getByRole("main").getByRole("link", { name: /Quick/ });
  await expect(listed).toBeVisible();
  await command(other, "Archive");
  await expect(listed).toBeHidden();
  await button(other, "Undo").click();
  await listed.click();
  await pick(page, "More actions", "Remove");
  await expect(page).toHaveURL("/");
  await command(page, "All threads");
  await button(page, "Archived").click();
  await expect(listed).toContainText("Removed");
  await listed.click();
  await button(page, "Unarchive").click();
  await say(page, "still here");
  await expect(timeline(page)).toContainText(/You said: .*still here/s);

  await command(page, "Doomed");
  await button(page, "Edit and retry").click();
  await expect(messageBox(page)).toHaveValue("fail now");

  await command(page, "Thrifty");
  await button(page, "Go on without a budget").click();
  await expect(timeline(page)).toContainText("You said: more");
});
