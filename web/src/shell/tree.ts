import type { ThreadSummary } from "../api/types";
import { baseName } from "../lib/format";
import type { Threads } from "../live/threads";

export interface Node {
  thread: ThreadSummary;
  children: Node[];
}

export const newestFirst = (a: ThreadSummary, b: ThreadSummary) =>
  Date.parse(b.createdAt) - Date.parse(a.createdAt) || a.id.localeCompare(b.id);

/** Projects by name, and their threads by when they began: an order that no activity changes. */
export function projectTree(threads: Threads) {
  const sorted = [...threads.values()].sort(newestFirst);
  const nodes = new Map<string, Node>(sorted.map((thread) => [thread.id, { thread, children: [] }]));
  const projects = new Map<string, Node[]>();
  for (const node of nodes.values()) {
    const { parentId, project } = node.thread;
    const parent = nodes.get(parentId ?? "");
    if (parent) parent.children.unshift(node);
    else projects.set(project, [...(projects.get(project) ?? []), node]);
  }
  return [...projects]
    .map(([path, roots]) => ({ path, name: baseName(path), roots }))
    .sort((a, b) => a.name.localeCompare(b.name) || a.path.localeCompare(b.path));
}

export const flatten = (node: Node): ThreadSummary[] => [node.thread, ...node.children.flatMap(flatten)];
