/** Joins class names, leaving out those whose condition failed. */
export const cx = (...names: unknown[]) => names.filter((name) => typeof name === "string" && name).join(" ");
