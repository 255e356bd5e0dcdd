import { join } from "node:path";
import type { Page } from "@playwright/test";
import type { Schemas } from "../../src/api/types";
import { expectAccessible } from "../rig";
import type { Hub } from "../rig/hub";

const cart = `import { format } from "./util.js";

/**
 * A cart is a list of lines, each with a price in cents and a quantity.
 * All sums stay in cents until they are shown.
 */
export function subtotal(lines) {
  return lines.reduce((sum, line) => sum + line.price * line.quantity, 0);
}

export function total(lines, coupon) {
  const sum = subtotal(lines);
  if (!coupon) return sum;
  return sum - sum * coupon.percent;
}

export function isEmpty(lines) {
  return lines.every((line) => line.quantity === 0);
}

export function count(lines) {
  return lines.reduce((n, line) => n + line.quantity, 0);
}

export function receipt(lines, coupon) {
  const rows = lines.map((line) => \`\${line.quantity} x \${line.name}\`);
  return [...rows, \`Total: \${format(total(lines, coupon))}\`].join("\\n");
}
`;

const testOf = (name: string, check: string) => `import assert from "node:assert/strict";
import { test } from "node:test";
import { total } from "../src/cart.js";

test("${name}", () => {
  const lines = [{ name: "Tea", price: 450, quantity: 2 }];
  assert.equal(${check});
});
`;

/** A small project whose coupons are wrong. */
export const shop = {
  "package.json": '{ "type": "module", "scripts": { "test": "node --test" } }\n',
  "README.md": "# Shop\n\nA cart, and its receipt.\n",
  "src/cart.js": cart,
  "src/util.js": 'export const format = (cents) => "$" + (cents / 100).toFixed(2);\n',
  "test/cart.test.js": testOf("a cart adds up", "total(lines), 900"),
  "public/logo.svg":
    '<svg xmlns="http://www.w3.org/2000/svg" width="160" height="160"><circle cx="80" cy="80" r="64" fill="#e07a3f"/></svg>\n',
  "public/server.js": `import { createServer } from "node:http";
import { total } from "../src/cart.js";

const due = total([{ price: 450, quantity: 2 }], { percent: 10 }) / 100;
const page = \`<body style="font: 20px sans-serif; margin: 24px"><h2>Your cart</h2>2 x Tea, 10% off<h1>\${due}</h1>\`;
createServer((_, reply) => reply.setHeader("Content-Type", "text/html").end(page)).listen(process.env.PORT, "127.0.0.1");
`,
};

const wrong = "  return sum - sum * coupon.percent;";
const edit = (old: string, now: string) => ({ edit: { path: "src/cart.js", old, new: now } });
const write = (path: string, content: string) => ({ write: { path, content } });
const turn = (input: string, steps: object[], answer: string) => ({
  input,
  replies: [...steps.map((step) => ({ tools: [step] })), answer],
});
const rounding = edit(wrong, "  return sum - Math.round((sum * coupon.percent) / 100);");
const couponTest = write(
  "test/coupon.test.js",
  testOf("a coupon takes its percentage off", "total(lines, { percent: 10 }), 810"),
);

export default [
  { input: "Here is a review of your change", replies: ["I will deal with each comment."] },
  turn(
    "Fix the coupon",
    [{ read: "src/cart.js" }, rounding, edit("line.quantity} x", "line.quantity} ×"), couponTest],
    "Coupons now take a percentage off, rounded to whole cents.",
  ),
  turn("Round the coupon", [rounding, couponTest], "It is rounded."),
  turn(
    "Give the coupon a fixed value",
    [edit(wrong, "  return sum - 100;"), couponTest],
    "A coupon is worth a dollar.",
  ),
  turn(
    "Tidy the shop",
    [
      edit("./util.js", "./money.js"),
      { shell: "mv src/util.js src/money.js; rm README.md; printf 'a\\0b' > public/font.bin" },
      write("<img src=x onerror=alert(1)>.txt", "<b>bold</b>\n"),
    ],
    "Renamed the helpers, and removed the README.",
  ),
  turn("Commit a note", [{ shell: "echo note > note.txt; git add note.txt; git commit -qm Note" }], "Committed it."),
  turn(
    "List every price",
    [
      {
        shell: "seq -f 'price %g of a list that is far too long for one page' 7000 > prices.txt; echo last > zones.txt",
      },
    ],
    "Listed them.",
  ),
];

/** A settled thread in a new copy of the shop, after one run for each prompt. */
export async function shopThread(hub: Hub, prompts: string[], more: Partial<Schemas["NewThread"]> = {}) {
  const cwd = more.cwd ?? (await hub.repo(shop, "shop"));
  const { id } = await hub.thread({ title: "Fix the coupon's discount", mode: "full", cwd, ...more });
  for (const text of prompts) {
    await hub.send(id, text);
    await hub.settled(id);
  }
  return hub.settled(id);
}

export const sidePanel = (page: Page) => page.getByRole("complementary", { name: "Side panel" });

/**
 * Runs axe; on a desktop only where the panel has more in it than on a phone, since it costs a second there.
 * If DROVER_SHOTS names a folder, it always runs, in both themes, and a picture of each is left there.
 */
export async function look(page: Page, name: string, when?: "always") {
  const folder = process.env.DROVER_SHOTS;
  if (!folder) return when || (page.viewportSize()?.width ?? 0) < 768 ? expectAccessible(page) : undefined;
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({
      path: join(folder, `${name}-${page.viewportSize()?.width}-${colorScheme}.png`),
      animations: "disabled",
    });
    await expectAccessible(page);
  }
}
