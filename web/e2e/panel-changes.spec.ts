import { once } from "node:events";
import { existsSync, readFileSync, truncateSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import type { Page } from "@playwright/test";
import { expect, test } from "./rig";
import { writeFiles } from "./rig/hub";
import { button, command, pick, threadId, timeline } from "./rig/steps";
import { look, shop, shopThread, sidePanel } from "./scripts/panel";

const diffOf = (page: Page) => page.getByRole("region", { name: "Diff" });
const read = (dir: string, name: string) => readFileSync(join(dir, name), "utf8");

async function goToFile(page: Page, name: string) {
  const tree = page.getByRole("tree", { name: "Changed files" });
  if (!(await tree.isVisible())) await button(page, "File tree").click();
  await tree.press("End");
  await tree.getByText(name, { exact: true }).click();
}

test("a change is read, commented on and marked, and the review reaches the agent: on a desktop, Claude Code", async ({
  page,
  hub,
  phone,
}) => {
  const { id } = await shopThread(hub, ["Fix the coupon"], phone ? {} : { agent: "claude", mode: "edits" });
  await page.goto(`/t/${id}?panel=changes`);
  const diff = diffOf(page);
  await expect(diff.locator("[data-sign='+']").first()).toContainText("Math.round");
  await expect(diff.locator(".token.keyword").first()).toHaveText("export");

  if (phone) await diff.getByText("round").tap();
  else await button(diff, "Comment on line 14").click();
  await expect(page.getByRole("textbox", { name: "Comment on line 14" })).toBeFocused();
  await page.keyboard.type("Should this round down, in the shop's favour?");
  await page.reload();
  await expect(diff).toContainText("in the shop's favour?");

  // By keyboard: the second file, and its first two lines.
  await diff.focus();
  for (const key of ["n", "ArrowDown", "Shift+ArrowDown", "c"]) await page.keyboard.press(key);
  await expect(page.getByRole("textbox", { name: "Comment on lines 1–2" })).toBeFocused();
  await page.keyboard.type("Test a coupon of 100% too.");
  await look(page, "comment");
  await page.keyboard.press("Control+Enter");
  await page.keyboard.press("v");
  await expect(sidePanel(page)).toContainText("1 of 2 viewed");
  await expect(diff).not.toContainText("node:test");

  if (!phone) {
    await button(page, "Split diff").click();
    await button(page, "File tree").click();
    await button(page, "Widen the side panel").click();
    await expect(timeline(page)).toBeHidden();
    const [removed, added] = [diff.locator("[data-sign='-']").first(), diff.locator("[data-sign='+']").first()];
    await expect.poll(async () => (await removed.boundingBox())?.y === (await added.boundingBox())?.y).toBe(true);
    await look(page, "split", "always");
  }

  await button(page, "Send 2 comments").click();
  await page.getByLabel("About the change as a whole").fill("Nearly there.");
  await look(page, "review");
  await button(page.getByRole("dialog"), "Send").click();
  await expect(page.getByRole("dialog")).toBeHidden();
  await expect(diff).not.toContainText("favour");
  expect((await hub.settled(id)).runs.map(({ result }) => result).slice(1)).toEqual(["I will deal with each comment."]);
  const said = await hub.drover("export", id);
  expect(said).toMatch(/Nearly there.*src\/cart.js:14.*Math.round.*favour.*test\/coupon.test.js:1-2.*100% too/s);
});

test("a diff shows any kind of file, by run or branch, and a mark lasts until its file changes", async ({
  page,
  hub,
}) => {
  const { id, cwd } = await shopThread(hub, ["Fix the coupon"]);
  await page.goto(`/t/${id}?panel=changes`);
  const diff = diffOf(page);
  await button(diff, /^5 unchanged lines/).click();
  await expect(diff.locator("[data-sign]", { has: button(page, "Comment on line 21") })).toContainText(
    "function count",
  );
  for (const path of ["src/cart.js", "test/coupon.test.js"]) await page.getByLabel(`Viewed ${path}`).check();
  await page.reload();
  await expect(sidePanel(page)).toContainText("2 of 2 viewed");

  await hub.send(id, "Tidy the shop");
  await expect(sidePanel(page)).toContainText("1 of 6 viewed");
  await hub.settled(id);
  await pick(page, "Diff of", "Run 1");
  await button(diff, /^src.*cart.js/).click(); // it was viewed as that run left it
  await button(diff, /^10 unchanged lines/).click();
  await expect(page.getByText("the file may have changed since this diff")).toBeVisible();
  await button(page, "Dismiss").click();
  await pick(page, "Diff of", "Run 2");
  await expect(sidePanel(page)).toContainText("5 files");
  await expect(diff).toContainText("<img src=x onerror=alert(1)>.txt");
  await expect(diff).toContainText("<b>bold</b>");
  await expect(diff).toContainText("A binary file");
  await look(page, "changes", "always");
  await goToFile(page, "money.js");
  await expect(diff.getByText("Renamed from src/util.js")).toBeInViewport();

  writeFiles(cwd, { "mine.txt": "by hand\n" });
  await pick(page, "Diff of", "Branch against main");
  await expect(sidePanel(page)).toContainText("1 of 7 viewed");

  await hub.send(id, "List every price");
  await hub.settled(id);
  await page.goto(`/t/${id}?panel=changes&run=3`);
  await expect(diff).toContainText("price 1 of");
  expect(await diff.locator("[data-sign]").count()).toBeLessThan(150);
  await goToFile(page, "zones.txt");
  await expect(diff.getByText("last", { exact: true })).toBeInViewport();
  await expect(button(diff, /^prices.txt/)).toBeInViewport(); // its header stays at the top
  await button(diff, "Show more").click();
  await expect(button(diff, "Show more")).toBeHidden();
  await goToFile(page, "zones.txt");
  await expect(diff).toContainText("price 7000 of");
});

test("a revert asks about an edit made since, is undone, and a fork starts from a run", async ({ page, hub }) => {
  const { id, cwd } = await shopThread(hub, ["Fix the coupon", "Tidy the shop"]);
  const mine = read(cwd, "src/cart.js").replace("./money.js", "./cents.js");
  writeFiles(cwd, { "src/cart.js": mine });
  await page.goto(`/t/${id}?panel=changes`);
  await pick(page, "More for these changes", "Revert…");
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("listitem").filter({ hasText: "README.md" })).toContainText("Will be restored");
  await expect(button(dialog, "Revert run 2")).toBeDisabled();
  await button(dialog.getByRole("group", { name: "src/cart.js" }), "Put back").click();
  await look(page, "revert");

  // What changes after the preview is not reverted unseen.
  writeFiles(cwd, { "later.txt": "later\n" });
  await button(dialog, "Revert run 2").click();
  await expect(dialog.getByRole("alert")).toContainText("changed since the preview");
  await button(dialog, "Put back").click();
  await button(dialog, "Revert run 2").click();
  await expect(sidePanel(page)).toContainText("2 files");
  expect(read(cwd, "src/cart.js")).toContain("./util.js");
  expect(read(cwd, "later.txt")).toBe("later\n");

  await command(page, "Undo the revert");
  await button(dialog, "Bring back run 2").click();
  await expect(page.getByText("Brought back run 2.")).toBeVisible();
  expect(read(cwd, "src/cart.js")).toBe(mine);

  // The palette has these while the panel is closed, too.
  await button(page, "Close the side panel").click();
  await command(page, "Fork…");
  await dialog.getByLabel("Start from").selectOption("1");
  await dialog.getByLabel("First message").fill("another way");
  await look(page, "fork");
  await button(dialog, "Fork").click();
  await page.waitForURL((url) => !url.pathname.includes(id));
  const fork = await hub.settled(threadId(page));
  expect(read(fork.cwd, "src/cart.js")).toContain("Math.round");
  expect(existsSync(join(fork.cwd, "src/money.js"))).toBe(false);
  expect(fork.runs).toHaveLength(1);
});

test("a change is squashed into main, and one that then conflicts is handed over", async ({ page, hub }) => {
  const cwd = await hub.repo(shop, "shop");
  const first = await shopThread(hub, ["Fix the coupon"], { cwd });
  const second = await shopThread(hub, ["Give the coupon a fixed value"], { cwd });
  const dialog = page.getByRole("dialog");
  await page.goto(`/t/${first.id}?panel=changes`);
  await button(sidePanel(page), "Merge").click();
  await button(dialog, "Squash").click();
  await dialog.getByLabel("Commit message").fill("Take a percentage off");
  await look(page, "merge");
  await dialog.locator("[type=submit]").click();
  await expect(sidePanel(page).getByText("Merged")).toBeVisible();
  expect(await hub.git(cwd, "log", "--format=%s")).toBe("Take a percentage off\nStart\n");

  await page.goto(`/t/${second.id}?panel=changes`);
  await button(sidePanel(page), "Merge").click();
  await dialog.locator("[type=submit]").click();
  await expect(dialog.getByRole("list", { name: "Conflicts" })).toHaveText("src/cart.js");
  await look(page, "conflict");
  await button(dialog, "Hand over to scripted").click();
  await expect(dialog).toBeHidden();
  expect((await hub.settled(second.id)).runs).toHaveLength(2);
  expect(read(cwd, "src/cart.js")).toBe(read(first.cwd, "src/cart.js"));
});

test("a merge asks about changes carried in, and a revert about a commit by hand @desktop", async ({ page, hub }) => {
  const cwd = await hub.repo(shop, "shop");
  writeFiles(cwd, { "private.txt": "mine\n" });
  const source = await shopThread(hub, ["Say hello"], { cwd, here: true });
  const fork = await hub.api.POST("/threads/{id}/fork", {
    params: { path: { id: source.id } },
    body: { text: "Commit a note" },
  });
  const thread = await hub.settled(fork.data?.id ?? "");
  const dialog = page.getByRole("dialog");
  await hub.git(thread.cwd, "commit", "-qm", "By hand", "--allow-empty");
  await page.goto(`/t/${thread.id}?panel=changes`);
  await pick(page, "More for these changes", "Revert…");
  await expect(dialog.getByRole("alert")).toContainText("By hand");
  await dialog.getByLabel("Take the branch back").check();
  await expect(dialog).toContainText(`The branch ${thread.branch} goes from`);
  await look(page, "uncommit");
  await button(dialog, "Revert run 1").click();
  await expect(dialog).toBeHidden();
  expect(await hub.git(thread.cwd, "log", "--format=%s")).not.toContain("By hand");

  writeFiles(thread.cwd, { "huge.bin": "" });
  truncateSync(join(thread.cwd, "huge.bin"), 21 * 2 ** 20);
  await command(page, "Merge…");
  await dialog.getByLabel("Into the branch").fill("other");
  await hub.git(cwd, "branch", "other");
  await dialog.locator("[type=submit]").click();
  await expect(dialog.getByRole("alert")).toContainText("private.txt");
  await dialog.getByLabel("Include my uncommitted changes").check();
  await look(page, "carried");
  await dialog.locator("[type=submit]").click();
  await expect(dialog.getByRole("list", { name: "Left out" })).toHaveText("huge.bin");
  expect(await hub.git(cwd, "show", "other:private.txt")).toBe("mine\n");
});

test("a pull request is refused without a remote, and then opened and watched", async ({ page, hub }) => {
  const pulls: unknown[] = [];
  const pull = { number: 12, state: "open", html_url: "https://forge.example/acme/shop/pulls/12" };
  const forge = createServer(async (request, reply) => {
    if (request.method === "POST") pulls.push(await json(request));
    const one = request.method === "POST" || request.url?.endsWith("/12");
    if (request.url?.endsWith("/version")) reply.end('{"version": "1.24.0"}');
    else if (request.url?.endsWith("/acme/shop")) reply.end('{"default_branch": "main"}');
    else reply.end(JSON.stringify(one ? pull : []));
  });
  await once(forge.listen(0, "127.0.0.1").unref(), "listening");

  const { id, project, branch } = await shopThread(hub, ["Fix the coupon"]);
  await page.goto(`/t/${id}?panel=changes`);
  await button(page, "Pull request").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Title").fill("Fix coupons");
  await dialog.getByLabel("Watch it").check();
  await look(page, "pr");
  await button(dialog, "Push and open").click();
  await expect(dialog.getByRole("alert")).toContainText("no remote");

  const bare = `${project}.git`;
  await hub.git(project, "init", "-q", "--bare", bare);
  await hub.git(
    project,
    "remote",
    "add",
    "origin",
    `http://me:made-up@127.0.0.1:${(forge.address() as AddressInfo).port}/acme/shop`,
  );
  await hub.git(project, "config", "remote.origin.pushurl", bare);
  await button(dialog, "Push and open").click();
  await expect(sidePanel(page).getByRole("link", { name: "Pull request #12, watched" })).toHaveAttribute(
    "href",
    pull.html_url,
  );
  expect(pulls).toMatchObject([
    { title: "Fix coupons", head: branch, base: "main", body: expect.stringContaining("whole cents") },
  ]);
  expect(await hub.git(bare, "show", `${branch}:src/cart.js`)).toContain("Math.round");
  await hub.drover("archive", id); // ends the watch
  forge.close();
});
