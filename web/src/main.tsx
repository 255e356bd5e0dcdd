import { createRoot } from "react-dom/client";
import { takeKey } from "./api/key";
import { startOutbox } from "./composer/outbox";
import { check, startFeed } from "./live/feed";
import { agents, me } from "./live/me";
import { requests, threads } from "./live/threads";
import { App } from "./shell/App";
import { startNotices, startWorker } from "./shell/notices";
import { startTheme } from "./shell/theme";
import "./styles.css";

takeKey();
addEventListener("hashchange", () => {
  takeKey();
  void check();
});
// A file dropped beside the composer would otherwise replace the app.
for (const type of ["dragover", "drop"] as const) {
  addEventListener(type, (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
}

for (const store of [threads, requests, me, agents]) store.start();
startTheme();
startOutbox();
startNotices();
startFeed();
startWorker();
createRoot(document.getElementById("app") as HTMLElement).render(<App />);
