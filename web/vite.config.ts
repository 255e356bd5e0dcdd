import tailwind from "@tailwindcss/vite";
import react from "@vitejs/plugin-react";
import { defineConfig } from "vitest/config";

export default defineConfig({
  plugins: [react(), tailwind()],
  build: {
    outDir: process.env.DROVER_WEB_DIR ?? "dist",
    emptyOutDir: true,
    assetsInlineLimit: 0, // the content security policy allows no font from a data: address
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
  },
  test: { include: ["src/**/*.test.{ts,tsx}"], isolate: false },
});
