import { execFileSync } from "node:child_process";
import { expect, signIn, test } from "./rig";
import { binary, Hub } from "./rig/hub";
import { Relay } from "./rig/relay";
import { serve } from "./rig/site";
import { button, command, pick } from "./rig/steps";
import { look, shop, shopThread, sidePanel } from "./scripts/panel";

/** A hub of its own, to restart. It comes back on another port, so the page reaches it through a relay. */
const apart = test.extend<{ own: { hub: Hub; url: string; restart(): Promise<void> } }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  async own({}, use) {
    const hub = await new Hub().start([{ replies: ["Ready."] }]);
    const relay = await new Relay().start(hub.url);
    const site = await serve({ url: relay.url } as Hub);
    async function restart() {
      await hub.drover("restart");
      await hub.up();
      Object.assign(relay, { port: Number(new URL(hub.url).port) });
    }
    await use({ hub, url: site.url, restart });
    relay.stop();
    await Promise.all([site.close(), hub.stop()]);
  },
});

apart(
  "terminals and scripts run, and outlive a reload and a restart",
  async ({ page, own: { hub, url, restart }, phone }) => {
    const cwd = await hub.repo(
      { ...shop, ".drover/project.yaml": "scripts:\n  dev: echo serving on $PORT; exit 3\n" },
      "shop",
    );
    execFileSync(binary, ["trust"], { env: hub.env, cwd });
    const { id, port } = await shopThread(hub, ["Get ready"], { cwd });
    await signIn(page, await hub.link({ url }));
    await page.goto(`${url}/t/${id}?panel=terminal`);
    const screen = page.locator(".xterm-rows");
    async function enter(line: string) {
      await page.locator("[data-state=live] .xterm").waitFor();
      await page.getByLabel("Terminal input").focus();
      await page.keyboard.insertText(line);
      await page.keyboard.press("Enter");
    }
    await enter("PS1='shop $ '; kept=$((6*7)); clear");
    await enter("git log --oneline --color | cat; ls --color -F; echo kept $kept");
    await expect(screen).toContainText("kept 42");
    await look(page, "terminal");

    // The answer to a query in old output must not be typed again after a reload.
    await enter("printf '\\e[c'; read -rsd c; echo asked $kept");
    await expect(screen).toContainText("asked 42");
    await page.reload();
    await expect(screen).toContainText("asked 42");
    await enter("echo reloaded $kept");
    await expect(screen).toContainText("reloaded 42");
    await expect(screen).not.toContainText("not found");

    await restart();
    await expect(page.getByText("Reconnecting…", { exact: true })).toBeHidden();
    await enter("echo restarted $kept");
    await expect(screen).toContainText("restarted 42");
    expect((await screen.innerText()).match(/reloaded 42/g)).toHaveLength(1);

    if (phone) {
      await enter("seq 900 999");
      await expect(screen).toContainText("999");
      const finger = await page.context().newCDPSession(page);
      for (const [type, y] of [["touchStart", 150], ["touchMove", 400], ["touchMove", 700], ["touchEnd"]] as const) {
        await finger.send("Input.dispatchTouchEvent", { type, touchPoints: y ? [{ x: 200, y }] : [] });
      }
      await expect(screen).not.toContainText("999");
      await enter("clear; echo restarted $kept; echo asleep $kept; sleep 600");
      await expect(screen).toContainText("asleep 42");
      await button(page, "Ctrl").tap();
      await page.keyboard.type("c");
      await expect(screen).toContainText(/\^C\s*shop \$/);
      await button(page, "Up").tap();
      await expect(screen).toContainText(/\^C\s*shop \$ clear/);
    }

    await page.keyboard.press("Shift+Escape");
    await expect(button(page, "bash")).toBeFocused();
    await command(page, "New terminal");
    await expect(button(page, "bash 2")).toHaveAttribute("aria-pressed", "true");
    await enter('echo "fresh [$kept]"');
    await expect(screen).toContainText("fresh []");
    await button(page, "Close bash 2").click();
    await expect(screen).toContainText("restarted 42");

    await pick(page, "Scripts", "dev");
    await expect(screen).toContainText(`serving on ${port}`);
    await expect(sidePanel(page)).toContainText("Exited with code 3");
    await expect(page.getByRole("link", { name: `Port ${port}` })).toHaveAttribute("href", `http://localhost:${port}`);
  },
);

test("files are browsed, found and read, and a read-only device only reviews", async ({ page, hub, site }) => {
  const { id } = await shopThread(hub, ["Fix the coupon"]);
  await page.goto(`/t/${id}?panel=files`);
  const tree = page.getByRole("tree", { name: "Files" });
  await expect(tree).toContainText("README.md");
  for (const key of ["ArrowDown", "ArrowRight"]) await tree.press(key);
  await expect(tree).toContainText("cart.js");
  await look(page, "files");
  for (const key of ["ArrowDown", "Enter"]) await tree.press(key);
  const content = page.getByRole("region", { name: "Content" });
  await expect(content).toContainText("Math.round");
  await expect(content.locator(".token.comment").nth(1)).toContainText("A cart is a list");
  await expect(content).toBeFocused();
  await look(page, "file");
  await hub.send(id, "Tidy the shop");
  await expect(content).toContainText("./money.js");

  await button(page, "Back to the files").click();
  await page.getByRole("searchbox", { name: "Find a file" }).fill("logo");
  await tree.getByText("public/logo.svg").click();
  await expect(page.getByRole("img", { name: "public/logo.svg" })).toHaveJSProperty("naturalWidth", 160);
  await page.goto(`/t/${id}?panel=files&path=public/font.bin`);
  await expect(sidePanel(page)).toContainText("A binary file");

  await hub.settled(id);
  await signIn(page, await hub.link({ url: site, access: "read" }));
  await page.goto(`/t/${id}?panel=changes`);
  await expect(page.getByRole("region", { name: "Diff" })).toContainText("bold");
  await expect(page.getByRole("tab")).toHaveText(["Changes", "Proof"]);
  await expect(button(sidePanel(page), /^(Merge|Pull request|Comment on|Read )/)).toHaveCount(0);
  await button(page, "Close the side panel").click();
  await expect(sidePanel(page)).toBeHidden();
});
