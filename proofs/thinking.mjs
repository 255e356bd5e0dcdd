// Takes a turn for each argument, with Thinking false or true, and prints what Claude Code and its model were given.
import { readFileSync } from "node:fs";
import { call, home, settled, start } from "./client.mjs";

const id = await start({});
let thread;
for (const [i, thinking] of process.argv.slice(2).entries()) {
  await call(`/threads/${id}/messages`, { text: `TURN ${i}`, model: "claude-sonnet-4-5-20250929", options: { effort: "high", thinking } });
  thread = await settled(id, i + 1);
}
// A launch with no model only asks the program about itself.
const launches = readFileSync(`${home}/launches`, "utf8").split("\n").filter((line) => line.includes("--model"));
const journal = await (await fetch(`${process.env.URL_MODEL}/stub/journal`)).json();
const turns = journal.filter((request) => request.rule === "turn");
console.log(JSON.stringify({
  runs: thread.runs.map((run) => run.status),
  processes: launches.length,
  effort: launches[0].match(/--effort (\w+)/)?.[1],
  launchedWith: launches.map((line) => line.match(/"alwaysThinkingEnabled":(\w+)/)?.[1] ?? "unset"),
  modelGot: turns.map((request) => request.body.thinking?.type ?? "unset"),
  promptsInLastTurn: turns.at(-1).messages.filter((message) => message.text?.includes("TURN ")).length,
}));
