import type { Hub } from "./hub";

/** Where the app is: the hub itself, or with DROVER_WEB_DIR a server that puts that build in front of it. */
export async function serve(hub: Hub) {
  const outDir = process.env.DROVER_WEB_DIR;
  if (!outDir) return { url: hub.url, close: async () => {} };
  const { preview } = await import("vite");
  const policy = (await fetch(hub.url)).headers.get("Content-Security-Policy") ?? "";
  const proxy = { "^/(api|signin)": { target: hub.url, ws: true } };
  const options = { host: "127.0.0.1", port: 0, proxy, headers: { "Content-Security-Policy": policy } };
  const server = await preview({ configFile: false, logLevel: "silent", build: { outDir }, preview: options });
  return { url: new URL(server.resolvedUrls?.local[0] ?? "").origin, close: () => server.close() };
}
