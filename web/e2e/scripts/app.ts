const markup = [
  "<img src=x onerror=\"document.title='ran'\"> <b>bold</b>",
  "![chart](http://127.0.0.1:1/chart.png) [trap](javascript:alert(1)) [docs](https://example.com/docs)",
  "```go\nfunc main() {}\n```",
].join("\n\n");

/** One frame of Claude Code's output that makes a thousand items. */
const thousand = JSON.stringify({
  type: "assistant",
  parent_tool_use_id: null,
  message: {
    id: "msg_{{1}}",
    role: "assistant",
    content: Array.from({ length: 1000 }, (_, i) => ({
      type: "text",
      text: `Note **{{1}}.${i}** on \`file${i}.go\`.`,
    })),
  },
});

const held = (gate: string, before: string, after: string) => ({ chunks: [before, { gate }, after] });

export default [
  { input: "scout for", replies: [{ tools: [{ read: "notes.txt" }] }, held("scout", "All", " clear.")] },
  {
    input: "tidy the notes",
    replies: [
      { reasoning: "First look around.", tools: [{ read: "notes.txt" }, { shell: "echo looked" }] },
      { tools: [{ edit: { path: "notes.txt", old: "one", new: "two" } }] },
      { tools: [{ shell: "touch made.txt" }] },
      { tools: [{ shell: "touch never.txt # \u202e" }] },
      { tools: [{ ask: { question: "Which colour?", header: "Colour", options: ["Red", "Blue"] } }] },
      {
        chunks: [
          "## Outcome\n\n",
          { delayMs: 100, text: "Half **way**" },
          { gate: "{{input}}" },
          ` and the rest.\n\n${markup}`,
        ],
      },
    ],
  },
  {
    input: "propose a plan",
    replies: [{ tools: [{ plan: "1. First draft" }] }, { tools: [{ plan: "1. Second draft" }] }, "Going ahead."],
  },
  {
    input: "lead the team",
    replies: [
      {
        tools: [
          {
            todos: [
              { text: "Survey", status: "completed" },
              { text: "Build", status: "in_progress" },
            ],
          },
        ],
      },
      { tools: [{ subagent: { description: "Scout ahead", prompt: "scout for {{input}}" } }] },
      {
        tools: [
          { shell: "sleep 300", background: true },
          { drover: "delegate_task", args: { task: "hold child", title: "Helper" } },
        ],
      },
      "Team is out.",
    ],
  },
  { input: "^hold ([\\w ]+)", regexp: true, replies: [held("{{1}}", "Holding {{1}}", ", released.")] },
  {
    input: "watch the build",
    replies: [{ tools: [{ shell: "until [ -e done ]; do echo step $((n+=1)); sleep 0.2; done" }] }, "Built."],
  },
  { input: "ask to touch", replies: [{ tools: [{ shell: "touch asked.txt" }] }, "Touched."] },
  { input: "fail now", replies: [{ error: { status: 400, type: "invalid_request_error", message: "No such luck" } }] },
  { input: "^bulk (\\d+)", regexp: true, replies: [{ agent: { emit: [thousand] }, text: "Bulk {{1}} done." }] },
  // For the benchmarks.
  {
    input: "^hundred calls (\\d+)",
    regexp: true,
    replies: [{ tools: Array(100).fill({ read: "notes.txt" }) }, "Turn {{1}} is done."],
  },
  {
    input: "stream on",
    replies: [{ chunks: [{ text: "Paragraph {{n}} **here**.\n\n", delayMs: 20, repeat: 10_000 }] }],
  },
];
