import { readFileSync } from "node:fs";
import { expect, test } from "./rig";
import { writeFiles } from "./rig/hub";
import { button, command, pick } from "./rig/steps";
import { look, shop, shopThread, sidePanel } from "./scripts/panel";

const claim = "claim: A coupon takes its percentage off the total";
const plans = {
  "proofs/slow/plan.yaml": `${claim}
rows:
  - {id: R1, run: sleep 600, after: .due == 810}
`,
  "proofs/tests/plan.yaml": `${claim}
rows:
  - {id: R1, tests: [a coupon takes its percentage off]}
gaps:
  - {id: G1, about: The receipt's wording, reason: Nothing reads it, covers: [src/cart.js#receipt]}
`,
  "proofs/page/plan.yaml": `${claim}
services:
  app: node public/server.js
rows:
  - id: R1
    title: The cart page shows what is due
    level: runtime
    attempts: 1
    browser: {url: $URL_APP/, width: 400, height: 240, steps: [{read: {due: document.querySelector("h1").innerText}}, {shot: cart}]}
    after: .page.due == "8.1"
`,
};

const proving = { timeout: 90_000 };

test("a plan is proven, its gap accepted, its sites shown in the diff, and an edit makes it stale", async ({
  page,
  hub,
}) => {
  const { id, cwd } = await shopThread(hub, ["Fix the coupon"], { cwd: await hub.repo({ ...shop, ...plans }, "shop") });
  await page.goto(`/t/${id}?panel=proof`);
  const panel = sidePanel(page);
  const dialog = page.getByRole("dialog");
  await expect(panel).toContainText("No proof yet");
  async function proveWith(plan: string) {
    await button(panel, "Prove with options…").click();
    await dialog.getByLabel("Plan").fill(plan);
    await button(dialog, "Prove").click();
  }
  await proveWith("proofs/slow/plan.yaml");
  await expect(panel.getByRole("log", { name: "Progress" })).toContainText(/\w/);
  await button(panel, "Stop").click();
  await expect(panel.getByRole("alert")).toContainText("stopped");
  await proveWith("proofs/tests/plan.yaml");
  await expect(panel.getByRole("heading", { name: "Incomplete" })).toBeVisible(proving);
  await expect(panel.getByRole("table").first()).toContainText(/failed.*passed/);
  await look(page, "proof");

  await button(panel, "Accept G1").click();
  await expect(dialog).toContainText("The receipt's wording");
  await button(dialog, "Accept and prove again").click();
  await expect(panel.getByRole("heading", { name: "Sufficient" })).toBeVisible(proving);
  await expect(panel).toContainText("1 accepted by a person");

  for (const [name, start] of [
    ["Download the report", /^<!doctype html/i],
    ["Download the bundle", /^PK/],
  ] as const) {
    const [download] = await Promise.all([page.waitForEvent("download"), pick(page, "Download", name)]);
    expect(readFileSync(await download.path(), "latin1")).toMatch(start);
  }

  await button(panel, /receipt.*Unguarded/).click();
  const diff = page.getByRole("region", { name: "Diff" });
  await expect(diff.getByText("Unguarded")).toBeInViewport();
  await expect(diff.getByText("Guarded", { exact: true })).toBeVisible();
  await look(page, "sites");

  writeFiles(cwd, { "src/util.js": "export const format = String;\n" });
  await command(page, "Refresh the changes");
  await expect(diff.getByText("Unguarded")).toBeHidden();
  await panel.getByRole("tab", { name: "Proof" }).click();
  await expect(panel.getByText("Stale", { exact: true })).toBeVisible();
});

test("competing attempts are ranked by their evidence, and pictures are paired", async ({ page, hub }, { project }) => {
  const more = { cwd: await hub.repo({ ...shop, ...plans }, "shop"), contest: `coupon ${project.name}` };
  const wrong = await shopThread(hub, ["Give the coupon a fixed value"], more);
  const { id } = await shopThread(hub, ["Round the coupon"], more);
  await page.goto(`/t/${wrong.id}?panel=proof`);
  const panel = sidePanel(page);
  await button(panel, "Prove").click();
  await hub.api.POST("/threads/{id}/prove", { params: { path: { id } }, body: { plan: "proofs/page/plan.yaml" } });
  const attempts = panel.getByRole("region", { name: "Attempts" });
  await expect(attempts.getByRole("link")).toHaveText([/Refuted/, /Sufficient/], proving);
  await button(attempts, "Compare").click();
  await expect(attempts.getByRole("link")).toHaveText([/#1scripted 2.*Sufficient/, /#2scripted 1.*Refuted.*fails/]);

  await attempts.getByRole("link").first().click();
  await expect(panel.getByRole("table")).toContainText(/due.*-81.*8\.1/);
  await expect(attempts).toContainText("#1");
  for (const side of ["before", "after"])
    await expect(panel.getByAltText(`cart, ${side}`)).toHaveJSProperty("naturalWidth", 400);
  await look(page, "attempts");
  await button(panel, /pixels differ/).click();
  await expect(page.getByAltText("cart, difference")).toHaveJSProperty("naturalWidth", 400);
});
