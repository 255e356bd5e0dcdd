import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, expectAccessible, test } from "./rig";
import { binary, writeFiles } from "./rig/hub";
import { button, newThreadIn, pick, say, threadId, timeline } from "./rig/steps";

test("a machine joins, takes a thread, is drained and is removed", async ({ page, hub }) => {
  const home = join(hub.home, "far");
  writeFiles(home, { "config.yaml": JSON.stringify({ listen: "127.0.0.1:0", agents: hub.agents() }) });
  const far = (...args: string[]) => promisify(execFile)(binary, args, { env: { ...hub.env, DROVER_HOME: home } });
  try {
    await page.goto("/settings?tab=runners");
    await button(page, "Add a machine").click();
    const command = page.getByLabel("Command", { exact: true });
    await expect(command).toHaveValue(/join/);
    const link = (await command.inputValue()).split("'")[1] ?? "";
    const { name } = JSON.parse((await far("runner", "join", link, "--json")).stdout);
    await page.keyboard.press("Escape");
    await expect(button(page, `Remove ${name}`)).toBeVisible();
    await expectAccessible(page);

    await newThreadIn(page, await hub.repo({ "a.txt": "a" }));
    await pick(page, "Runner: This machine", name);
    await say(page, "from afar");
    await expect(timeline(page)).toContainText("You said: from afar");
    expect((await hub.settled(threadId(page))).runner).toBe(name);

    await page.goto("/settings?tab=runners");
    await button(page, `Drain ${name}`).click();
    await expect(page.getByText("draining")).toBeVisible();
    await button(page, `Remove ${name}`).click();
    await page.getByRole("dialog").getByRole("button", { name: "Remove", exact: true }).click();
    await expect(button(page, `Remove ${name}`)).toBeHidden();
  } finally {
    await far("down");
  }
});
