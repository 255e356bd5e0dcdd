// Takes one turn with OpenCode, and prints its meter and bill, as the thread and as the event log have them.
import { call, settled, start } from "./client.mjs";

const [text, model] = process.argv.slice(2);
const id = await start({ text, model });
const [run] = (await settled(id, 1)).runs;
const { events } = await call(`/log?thread=${id}`);
const usage = ({ tokenUsage: m, turnTokenUsage: b }) => ({
  meter: m ? [m.usedTokens, m.maxTokens, m.inputTokens, m.cachedInputTokens, m.outputTokens] : "absent",
  bill: [b.usageStatus, b.inputTokens, b.cachedInputTokens, b.outputTokens],
});
console.log(JSON.stringify({ status: run.status, shown: usage(run), logged: usage(events.find((event) => event.type === "run.ended").data) }));
