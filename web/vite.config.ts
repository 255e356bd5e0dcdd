import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import tailwind from "@tailwindcss/vite";
import react from "@vitejs/plugin-react";
import type { Plugin } from "vite";
import { defineConfig } from "vitest/config";

/** Tells the service worker which files make up the app. */
const listFiles: Plugin = {
  name: "list-files",
  enforce: "post",
  generateBundle(_, bundle) {
    const assets = Object.keys(bundle).filter((name) => name.startsWith("assets/"));
    const files = ["", ...assets, ...readdirSync("public")].map((name) => `/${name}`).sort();
    const version = createHash("sha256").update(files.join()).digest("hex").slice(0, 12);
    const worker = bundle["sw.js"];
    if (worker?.type === "chunk") worker.code = `const BUILD=${JSON.stringify({ version, files })};${worker.code}`;
  },
};

export default defineConfig({
  plugins: [react(), tailwind(), listFiles],
  build: {
    outDir: process.env.DROVER_WEB_DIR ?? "dist",
    emptyOutDir: true,
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    chunkSizeWarningLimit: 600,
    rolldownOptions: {
      input: { app: "index.html", sw: "src/worker/sw.ts" },
      output: { entryFileNames: ({ name }) => (name === "sw" ? "sw.js" : "assets/[name]-[hash].js") },
    },
  },
  test: { include: ["src/**/*.test.{ts,tsx}"], isolate: false },
});
