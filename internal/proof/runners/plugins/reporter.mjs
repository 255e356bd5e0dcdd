// A reporter for node --test that writes one line of JSON for each test.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const byAssertion = (error) => error?.code === "ERR_ASSERTION" || /^Assertion/.test(error?.name) || Boolean(error?.matcherResult);

export default async function* report(events) {
  const open = new Map(); // by file: the tests that enclose the current one
  const stderr = new Map();
  const line = (value) => `${JSON.stringify(value)}\n`;
  for await (const { type, data } of events) {
    if (!data?.file) continue;
    const file = data.file.startsWith("file:") ? fileURLToPath(data.file) : resolve(data.file);
    const stack = open.get(file) ?? [];
    if (type === "test:stderr") stderr.set(file, (stderr.get(file) ?? "") + data.message);
    if (type === "test:start") open.set(file, [...stack.slice(0, data.nesting), { name: data.name }]);
    if (type !== "test:pass" && type !== "test:fail") continue;

    const error = data.details?.error;
    const message = String(error?.cause?.message ?? error?.message ?? "");
    if (data.nesting === 0 && resolve(data.name) === file) {
      if (error) yield line({ file, status: "broken", message: stderr.get(file)?.match(/^\w*Error.*/m)?.[0] ?? message });
      continue;
    }
    const parents = stack.slice(0, data.nesting);
    let status = "passed";
    if (data.skip !== undefined || data.todo !== undefined) status = "skipped";
    else if (error?.failureType === "subtestsFailed") status = stack[data.nesting]?.failed ? "failed" : "crashed";
    else if (error) status = error.failureType === "testCodeFailure" && byAssertion(error.cause) ? "failed" : "crashed";
    if (status === "failed") for (const parent of parents) parent.failed = true;
    if (data.details?.type !== "suite") yield line({ file, name: [...parents.map((p) => p.name), data.name].join(" > "), status, message });
    else if (error && error.failureType !== "subtestsFailed") yield line({ file, status: "broken", message });
  }
  yield line({ status: "end" });
}
