// Photographs every screen, in both themes and sizes: [SCALE=2] tsx tools/screens.ts FOLDER [PATTERN]
import { chromium, type Page } from "@playwright/test";
import { Hub } from "../e2e/rig/hub";
import { serve } from "../e2e/rig/site";
import config, { desktop, phone } from "../playwright.config";
import { files, rules } from "./story";

const [folder = "test-results", pattern = ""] = process.argv.slice(2);
const hub = await new Hub().start(rules);
const site = await serve(hub);
const launch = config.use?.launchOptions;
const browser = await chromium.launch({ ...launch, args: [...(launch?.args ?? []), "--font-render-hinting=none"] });

async function photograph(screens: Record<string, [path: string, act?: (page: Page) => Promise<unknown>]>) {
  for (const [size, options] of Object.entries({ desktop, phone })) {
    const wanted = Object.entries(screens).filter(([name]) => new RegExp(pattern).test(`${name}-${size}`));
    const page = await browser.newPage({
      ...options,
      deviceScaleFactor: Number(process.env.SCALE ?? 1),
      reducedMotion: "reduce",
      serviceWorkers: "block",
    });
    await page.goto(await hub.link({ url: site.url }));
    for (const [name, [path, act]] of wanted) {
      await page.goto(site.url + path, { waitUntil: "networkidle" });
      await act?.(page);
      for (const colorScheme of ["light", "dark"] as const) {
        await page.emulateMedia({ colorScheme });
        await page.waitForTimeout(400);
        await page.screenshot({ path: `${folder}/${name}-${size}-${colorScheme}.png` });
      }
    }
    await page.close();
  }
}

const click = (name: RegExp) => (page: Page) => page.getByRole("button", { name }).first().click();

try {
  // The scripted agent stands in under the name of a real one.
  hub.configure({ defaultAgent: "claude", agents: { claude: hub.agents().scripted }, maxAgents: 20 });
  const shop = await hub.repo(files, "storefront");
  const service = await hub.repo(files, "billing-api");
  await photograph({ first: ["/"] });

  const start = async (cwd: string, text: string, more = {}) => (await hub.thread({ cwd, text, ...more })).id;
  const prices = await start(shop, "How are prices stored?");
  const fixed = await start(shop, "Fix the rounding of discounted totals", { mode: "full", prove: true });
  await Promise.all([prices, fixed].map((id) => hub.settled(id)));
  await hub.api.PATCH("/threads/{id}", { params: { path: { id: prices } }, body: { seen: true } });
  await hub.settled(await start(service, "Retry failed webhooks"));
  const failed = await start(service, "Migrate invoices to the new schema");
  const asking = await start(service, "Upgrade the payment client");
  await start(service, "Rate-limit the refund route");
  const search = await start(shop, "Add product search", { mode: "full" });
  await hub.api.POST("/threads/{id}/messages", {
    params: { path: { id: search } },
    body: { text: "Also match on SKUs" },
  });
  await photograph({ home: ["/"] });

  const question = await start(shop, "Add gift cards to checkout");
  const plan = await start(service, "Plan the move to Redis sessions", { mode: "plan" });
  await photograph({
    thread: [`/t/${fixed}`],
    changes: [`/t/${fixed}?panel=changes`],
    proof: [`/t/${fixed}?panel=proof`],
    steps: [`/t/${fixed}`, (page) => click(/^Thought/)(page).then(() => click(/git log/)(page))],
    markdown: [`/t/${prices}`, click(/^Agent and model/)],
    working: [`/t/${search}`],
    approval: [`/t/${asking}`],
    question: [`/t/${question}`],
    plan: [`/t/${plan}`],
    failed: [`/t/${failed}`],
    palette: ["/usage", (page) => click(/^Search/)(page).then(() => page.getByRole("combobox").fill("round"))],
    new: ["/new"],
    browse: ["/browse"],
    threads: ["/threads"],
    usage: ["/usage"],
    settings: ["/settings"],
    models: [
      "/settings?tab=agents",
      async (page) => {
        for (const name of [/^Custom models/, /^Add a model/, /^Add an option/]) await click(name)(page);
        await page.getByRole("menuitem", { name: "Effort" }).click();
      },
    ],
    keys: ["/settings?tab=keys"],
    pair: ["/settings?tab=devices", click(/^Pair/)],
  });
} finally {
  await browser.close();
  await site.close();
  await hub.stop();
}
