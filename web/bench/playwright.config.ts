import { defineConfig } from "@playwright/test";
import base, { desktop } from "../playwright.config";

export default defineConfig({
  ...base,
  testDir: ".",
  outputDir: process.env.DROVER_WEB_DIR ? `${process.env.DROVER_WEB_DIR}-results` : "../test-results",
  timeout: 600_000,
  // With animations, as most people have it.
  projects: [{ name: "bench", use: { ...desktop, contextOptions: {} } }],
});
