// A day's work on a small shop, for the screenshots.

export const files = {
  "package.json": '{ "name": "storefront", "type": "module", "scripts": { "test": "node --test" } }\n',
  "src/money.js": "export const format = (cents) => (cents / 100).toFixed(2);\n",
  "src/cart.js": `import { format } from "./money.js";

export function total(lines, percentOff = 0) {
  let sum = 0;
  for (const line of lines) {
    const price = line.cents * line.quantity;
    sum += Math.round(price * (1 - percentOff / 100));
  }
  return sum;
}

export const label = (lines) => format(total(lines));
`,
  "test/cart.test.js": `import assert from "node:assert";
import test from "node:test";
import { total } from "../src/cart.js";

test("adds up lines", () => {
  assert.equal(total([{ cents: 250, quantity: 2 }]), 500);
});
`,
};

const usage = (prompt: number) => ({ prompt, cached: prompt * 0.8, completion: prompt / 40 });
const says = (text: string, prompt = 36_000) => ({ text, usage: usage(prompt) });
const held = (text: string) => ({ chunks: [text, { gate: "never" }] });
const delegate = (task: string) => ({ drover: "delegate_task", args: { task, title: task } });

const fix = {
  path: "src/cart.js",
  old: "    const price = line.cents * line.quantity;\n    sum += Math.round(price * (1 - percentOff / 100));\n  }\n  return sum;",
  new: "    sum += line.cents * line.quantity;\n  }\n  return Math.round(sum * (1 - percentOff / 100));",
};
const newTest = {
  path: "test/cart.test.js",
  old: "500);\n});\n",
  new: `500);\n});\n\ntest("rounds a discount once", () => {\n  const lines = Array(3).fill({ cents: 105, quantity: 1 });\n  assert.equal(total(lines, 10), 284);\n});\n`,
};
const steps = [
  "Index product names and tags",
  "Add the /search route",
  "Rank exact matches first",
  "Test with accents",
];

export const rules = [
  {
    input: "Fix the rounding",
    replies: [
      {
        reasoning: "A cent of drift points at rounding inside a loop.",
        tools: [{ read: "src/cart.js" }, { read: "test/cart.test.js" }, { shell: "git log --oneline -3" }],
      },
      {
        text: "`total` rounds every line by itself, so the errors add up. It should round once.",
        tools: [{ edit: fix }, { edit: newTest }],
      },
      { tools: [{ shell: "node --test" }] },
      says(
        "Discounted totals are now rounded **once**, on the sum.\n\n- Three items at $1.05 with 10% off come to $2.84, where they came to $2.85.\n- A new test covers that case, and the suite passes.",
        62_000,
      ),
    ],
  },
  {
    input: "How are prices",
    replies: [
      says(
        "## Prices\n\nAll amounts are **integer cents**, and become text only in `format`. See [the standard](https://example.com).\n\n```js\n// src/money.js\nexport const format = (cents) => (cents / 100).toFixed(2);\n```\n\n| Place | Unit | Rounded |\n|---|---|---|\n| `line.cents` | cents | never |\n| `total()` | cents | once |\n\n> Currencies without cents would need another divisor.\n\n1. Keep cents in the database.\n2. Format at the edge.",
      ),
    ],
  },
  {
    input: "Upgrade the payment",
    replies: [{ text: "The client is two major versions behind.", tools: [{ shell: "npm install payments-sdk@5" }] }],
  },
  {
    input: "Add gift cards",
    replies: [
      {
        tools: [
          {
            ask: {
              question: "Can a gift card be combined with a discount code?",
              header: "Stacking",
              options: ["Yes, after the discount", "No, one or the other"],
            },
          },
        ],
      },
    ],
  },
  {
    input: "Plan the move",
    replies: [
      {
        tools: [
          {
            plan: "Move sessions without signing anyone out.\n\n1. Write to both stores.\n2. Read from Redis, and fall back to memory.\n3. Remove the old store after a week.",
          },
        ],
      },
    ],
  },
  {
    input: "Add product search",
    replies: [
      { tools: [{ todos: steps.map((text, i) => ({ text, status: ["completed", "in_progress"][i] ?? "pending" })) }] },
      { tools: [{ subagent: { description: "Survey the catalog code", prompt: "Survey the catalog" } }] },
      {
        tools: [
          { shell: "sleep 600", background: true },
          delegate("Build the search index"),
          delegate("Write the results page"),
        ],
      },
      held("Two tasks are under way. Meanwhile I am adding the route"),
    ],
  },
  {
    input: "Survey the catalog",
    replies: [{ tools: [{ read: "src/cart.js" }, { glob: "src/*.js" }] }, "Products have a name and tags."],
  },
  {
    input: "^(Build the search|Write the results|Rate-limit)",
    regexp: true,
    replies: [held("Starting with the tokenizer")],
  },
  {
    input: "Retry failed webhooks",
    replies: [says("Failed deliveries are retried five times, with a growing pause, and then parked.", 48_000)],
  },
  {
    input: "Migrate",
    replies: [
      { error: { status: 400, type: "invalid_request_error", message: "The model is not available to this account." } },
    ],
  },
  { replies: [says("Done. The tests pass.")] },
];
