import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, expectAccessible, test } from "./rig";
import { button, newThreadIn, pick, say, threadId, timeline } from "./rig/steps";

test("the real Claude Code edits, asks and streams, and its markup stays text", async ({ page, hub, site }) => {
  const elsewhere: string[] = [];
  page.on("request", (request) => request.url().startsWith(site) || elsewhere.push(request.url()));
  await newThreadIn(page, await hub.repo());
  await pick(page, "Agent and model", "claude", "Sonnet 4.6");
  await pick(page, "Options", "Low");
  await say(page, "tidy the notes");

  const approval = page.getByRole("form", { name: "Run this command?" });
  await expect(approval).toContainText("touch made.txt");
  await expect(timeline(page)).toContainText("notes.txt+1−1-one1+two");
  await expectAccessible(page);
  await page.keyboard.press("ControlOrMeta+Shift+Y");
  await expect(approval).toContainText("touch never.txt # \\u{202e}");
  await page.getByLabel("Reason to deny").fill("not that one");
  await page.keyboard.press("Enter");

  await expect(page.getByRole("form", { name: "A question for you" })).toContainText("Which colour?");
  for (const key of ["ControlOrMeta+Shift+Y", "ArrowDown", "Enter"]) await page.keyboard.press(key);

  await expect(timeline(page).locator("strong")).toHaveText("way");
  await expect(timeline(page)).toContainText("Working");
  await hub.open("tidy the notes");
  await expect(timeline(page)).toContainText("Worked for");
  await expect(timeline(page)).toContainText(`<img src=x onerror="document.title='ran'"> <b>bold</b>`);
  await expect(timeline(page).locator("img, b")).toHaveCount(0);
  await expect(timeline(page).getByRole("link")).toHaveText(["Image: chart", "docs"]);
  await expect(timeline(page).locator("pre .token.keyword")).toHaveText("func");
  await expect(page.getByRole("img", { name: /^Context: / })).toBeVisible();
  expect(elsewhere).toEqual([]);

  await button(page, "Thought, read 1 file, ran 1 command").press("Enter");
  await button(page, "echo looked").press("Enter");
  await expect(timeline(page).getByText("looked", { exact: true })).toBeInViewport();

  const thread = await hub.settled(threadId(page));
  expect(thread).toMatchObject({ agent: "claude", model: "claude-sonnet-4-6", options: { effort: "low" } });
  expect(["made.txt", "never.txt"].map((name) => existsSync(join(thread.cwd, name)))).toEqual([true, false]);
  const journal = await (await fetch(`${hub.modelUrl}/stub/journal`)).text();
  expect(journal).toContain("not that one");
  expect(journal).toMatch(/Which colour\?\W+Blue/);
});

test("a plan of the real Claude Code is changed, and then accepted", async ({ page, hub }) => {
  const { id } = await hub.thread({ agent: "claude", mode: "plan", text: "propose a plan" });
  await page.goto(`/t/${id}`);
  await expect(timeline(page)).toContainText("First draft");
  await page.getByLabel("What to change").fill("shorter");
  await button(page, "Ask for changes").click();
  await expect(timeline(page)).toContainText("Second draft");
  await button(page, "Accept").click();
  await expect(timeline(page)).toContainText("Going ahead.");
  await expect(button(page, "Mode: Edits")).toBeVisible();
});

test("a subagent, a task and a job are watched live", async ({ page, hub, phone }) => {
  const { id } = await hub.thread({ mode: "full", text: "lead the team" });
  await page.goto(`/t/${id}`);
  await expect(timeline(page)).toContainText("To do1 of 2SurveyBuild");
  await expect(button(page, "notes.txt")).toBeVisible(); // the subagent's latest step
  await hub.open("scout");
  await expect(timeline(page)).toContainText("Team is out.");
  await button(page, /Scout ahead/).click();
  await expect(timeline(page)).toContainText("All clear.");

  const work = page.getByRole("list", { name: "Under way" });
  await button(work, /^Stop the job/).click();
  await expect(work).not.toContainText("sleep 300");
  if (!phone) await expect(page.getByRole("navigation").locator("li li li")).toContainText(["Helper"]);
  await work.getByRole("link", { name: /Helper/ }).click();
  await expect(timeline(page)).toContainText("Holding child");
  await page.locator("header").getByRole("link", { name: "lead the team" }).click();
  await expect(work).toContainText("Helper");
  await hub.open("child");
  await expect(timeline(page)).toContainText("Result of a task");
  await expect(work).toBeHidden();
});

test("a command of the real Codex shows its output while it runs @desktop", async ({ page, hub }) => {
  hub.configure({ agents: { ...hub.agents(), codex: hub.codex() } });
  try {
    const { id, cwd } = await hub.thread({ agent: "codex", mode: "full", here: true });
    await page.goto(`/t/${id}`);
    await say(page, "watch the build");
    await expect(timeline(page)).toContainText(/step \d/);
    writeFileSync(join(cwd, "done"), "");
    await expect(timeline(page)).toContainText("Built.");
    await expect(timeline(page)).not.toContainText(/step \d/);
  } finally {
    hub.configure();
  }
});
