import { existsSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { defineConfig } from "@playwright/test";

const names = process.env.DROVER_BROWSER
  ? [process.env.DROVER_BROWSER]
  : ["chromium", "chromium-browser", "google-chrome"];
const dirs = process.env.PATH?.split(delimiter) ?? [];
const executablePath = names.flatMap((name) => dirs.map((dir) => resolve(dir, name))).find(existsSync);
if (!executablePath) throw new Error("No Chromium is on PATH. Run tools/install-test-tools, or set DROVER_BROWSER.");

// This list replaces Playwright's own. The last two draw an address bar, at half a second of CPU for each window.
const features = [
  "AimEnabled,DestroyProfileOnBrowserClose,HttpsUpgrades,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints",
  "PaintHolding,PreconnectToSearch,SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup",
];
const args = [
  "--disable-gpu",
  "--disable-software-rasterizer",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  `--disable-features=${features.join()}`,
];

export const desktop = { viewport: { width: 1360, height: 860 } };
export const phone = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };

export default defineConfig({
  testDir: "e2e",
  outputDir: process.env.DROVER_WEB_DIR ? `${process.env.DROVER_WEB_DIR}-results` : "test-results",
  workers: 1,
  // A test that needs its second try is listed as flaky.
  retries: process.env.CI ? 1 : 0,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  reporter: "list",
  use: {
    launchOptions: { executablePath, args },
    serviceWorkers: "block",
    actionTimeout: 30_000,
    screenshot: "only-on-failure",
    // Without a GPU, a turning spinner costs most of a core.
    contextOptions: { reducedMotion: "reduce" },
  },
  projects: [
    { name: "desktop", use: desktop },
    { name: "phone", use: phone, grepInvert: /@desktop/ },
  ],
});
