import { expect, test } from "../e2e/rig";
import { writeFiles } from "../e2e/rig/hub";
import { button, pick } from "../e2e/rig/steps";
import { look } from "../e2e/scripts/panel";
import { trace } from "./trace";

/** 40 files of 50 functions, in each of which two lines of three change: 10,000 lines of diff. */
function project(version: string) {
  const code = (n: number) =>
    `export function price${n}(cart: Cart, rate = ${n}): number { // ${version}\n` +
    `\treturn cart.lines.filter((line) => line.kind === "${version}").reduce((sum, line) => sum + line.cents * rate, 0);\n}\n`;
  const text = Array.from({ length: 50 }, (_, n) => code(n)).join("");
  return Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`src/part${n % 4}/prices${n + 10}.ts`, text]));
}

test("a diff of 10,000 lines", async ({ hub, page, browser }) => {
  const { id } = await hub.thread({ title: "Rename the kind", cwd: await hub.repo(project("old")), text: "hello" });
  writeFiles((await hub.settled(id)).cwd, project("new"));
  await page.goto(`/t/${id}?panel=changes`);
  const diff = page.getByRole("region", { name: "Diff" });
  await page.getByText("No changes").waitFor();
  await trace(browser, page, "Opening", async () => {
    await pick(page, "Diff of", "Branch against main");
    await diff.getByText("price0").first().waitFor();
  });
  await expect(page.getByText("+4,000")).toBeVisible();

  /** From the top to the end, by the wheel, a screen at a time. Pages are read and coloured on the way. */
  async function scroll() {
    await expect(button(diff, /^src.*prices10/)).toBeInViewport();
    await diff.hover();
    while (await diff.evaluate((box) => box.scrollTop + box.clientHeight < box.scrollHeight - 1)) {
      for (let step = 0; step < 5; step++) await page.mouse.wheel(0, 800);
      await expect(diff.locator(".lucide-loader-circle")).toHaveCount(0);
    }
    await expect(button(diff, /^src.*prices49/)).toBeInViewport();
    await expect(diff.getByText("price49").last()).toBeInViewport();
  }
  await trace(browser, page, "Scrolling, unified", scroll);
  await button(page, "Widen the side panel").click();
  await button(page, "Split diff").click();
  for (const key of ["Home", "ArrowDown", "ArrowDown", "Enter"]) await page.getByRole("tree").press(key);
  await trace(browser, page, "Scrolling, split", scroll);

  await button(diff, "Comment on line 149").click();
  await expect(diff.getByRole("textbox")).toBeFocused();
  await trace(browser, page, "Typing a comment", () =>
    page.keyboard.type("the quick brown fox ".repeat(4), { delay: 30 }),
  );
  await look(page, "long");
});
