export default [
  { input: "Nightly report", replies: ["Three tests are <b>flaky</b>."] },
  { input: "Nightly silence", replies: [{ reasoning: "Nothing to say." }] },
];
