// Lets a child's two reviewers answer, and only then its background shell end. Prints what the parent heard.
import { call, settled, start, until } from "./client.mjs";

const root = await start({ text: "Be the root", mode: "full" });
const child = (await until(root, (t) => t.tasks.length > 0)).tasks[0].childThreadId;
let beforeShell;
for (const [i, gate] of ["a", "b", "shell"].entries()) {
  beforeShell = await until(child, (t) => t.runs[i]?.endedAt && t.status === "waiting");
  await fetch(`${process.env.URL_MODEL}/stub/gates/${gate}/reached`);
  await fetch(`${process.env.URL_MODEL}/stub/gates/${gate}/open`, { method: "POST" });
}
const done = await settled(child, 4);
const parent = await settled(root, 2);
const { items } = await call(`/threads/${root}/items`);
console.log(JSON.stringify({
  saidBeforeShellEnded: beforeShell.runs.map((run) => run.result),
  lastWord: done.result,
  result: parent.tasks[0].result,
  heard: items.filter((item) => item.from === "task").map((item) => item.text.split("\n").at(-1)),
  jobs: done.jobs.length,
}));
