import { readdirSync } from "node:fs";
import { join } from "node:path";
import { type BrowserContextOptions, test as base, expect, type Page } from "@playwright/test";
import axe from "axe-core";
import { Hub } from "./hub";
import { serve } from "./site";

export { expect };

/** The rules of every file in e2e/scripts, and last an echo. One hub serves all the tests of a worker. */
async function allRules() {
  const dir = join(import.meta.dirname, "../scripts");
  const files = await Promise.all(readdirSync(dir).map((name) => import(join(dir, name))));
  return [...files.flatMap((file) => file.default), { replies: ["You said: {{input}}"] }];
}

/** Follows a one-time link, and waits until the app has taken its key. */
export async function signIn(page: Page, link: string) {
  await page.goto(link);
  await page.waitForURL((url) => !url.hash);
}

interface Shared {
  hub: Hub;
  site: string;
  signedIn: BrowserContextOptions["storageState"];
}

export const test = base.extend<{ phone: boolean }, Shared>({
  hub: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const hub = await new Hub().start(await allRules());
      await use(hub);
      await hub.stop();
    },
    { scope: "worker" },
  ],
  site: [
    async ({ hub }, use) => {
      const site = await serve(hub);
      await use(site.url);
      await site.close();
    },
    { scope: "worker" },
  ],
  signedIn: [
    async ({ hub, site, browser }, use) => {
      const page = await browser.newPage();
      await signIn(page, await hub.link({ url: site }));
      const state = await page.context().storageState();
      await page.close();
      await use(state);
    },
    { scope: "worker" },
  ],
  baseURL: ({ site }, use) => use(site),
  phone: ({ viewport }, use) => use((viewport?.width ?? 0) < 768),
  storageState: ({ signedIn }, use) => use(signedIn),
  page: async ({ page }, use) => {
    const errors: string[] = [];
    page.on("pageerror", (error) => errors.push(error.stack ?? error.message));
    page.on("console", (line) => line.text().includes("Content Security Policy") && errors.push(line.text()));
    await use(page);
    expect(errors).toEqual([]);
  },
});

/** Fails on whatever axe finds serious or critical, and on a page that scrolls sideways. */
export async function expectAccessible(page: Page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const found = await page.evaluate(async () => {
    const { violations } = await (window as unknown as { axe: typeof axe }).axe.run({ resultTypes: ["violations"] });
    return violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 200)} ${node.failureSummary}`));
  });
  expect(found).toEqual([]);
  expect(await page.evaluate(() => document.body.scrollWidth - innerWidth)).toBeLessThanOrEqual(0);
}
