import { expect, type Locator, type Page } from "@playwright/test";
import type { Hub } from "./hub";

export const button = (within: Page | Locator, name: string | RegExp) =>
  within.getByRole("button", { name, exact: true });

export const timeline = (page: Page) => page.getByRole("region", { name: "Timeline" });

export const messageBox = (page: Page) => page.getByRole("textbox", { name: "Message", exact: true });

export const threadId = (page: Page) => new URL(page.url()).pathname.slice("/t/".length);

/** Sends with the button, since Enter makes a new line on a phone. */
export async function say(page: Page, text: string) {
  await messageBox(page).fill(text);
  await button(page, /^(Send|Queue)$/).click();
}

export async function pick(page: Page, picker: string, ...choices: string[]) {
  await button(page, new RegExp(`^${picker}`)).click();
  for (const choice of choices) await page.getByRole("menu").getByText(choice, { exact: true }).first().click();
}

/** Runs the palette's first result, by keyboard alone. */
export async function command(page: Page, text: string, keys = "ControlOrMeta+k") {
  await page.keyboard.press(keys);
  await page.getByRole("combobox", { name: "Search and commands" }).fill(text);
  await expect(page.getByRole("option", { selected: true })).toContainText(text);
  await page.keyboard.press("Enter");
}

/** Opens the composer of new threads, for a folder. */
export async function newThreadIn(page: Page, folder: string) {
  await page.goto("/new");
  await pick(page, "Project", "Open a folder…");
  await page.getByLabel("Path").fill(folder);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("dialog")).toBeHidden();
}

/** Makes a thread with a thousand items for each turn, and two more. */
export async function longThread(hub: Hub, turns: number) {
  const { id } = await hub.thread({ title: "A long thread", cwd: hub.env.TMPDIR, here: true });
  for (let turn = 1; turn <= turns; turn++) await hub.send(id, `bulk ${turn}`);
  await hub.settled(id);
  return id;
}
