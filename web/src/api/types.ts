import type { components } from "./schema";

/** Every type of the API, by its name in Go. */
export type Schemas = components["schemas"];

export type Agent = Schemas["Agent"];
export type Attachment = Schemas["Attachment"];
export type Item = Schemas["Item"];
export type Request = Schemas["Request"];
export type Run = Schemas["Run"];
export type Thread = Schemas["Thread"];
export type ThreadSummary = Schemas["ThreadSummary"];
export type Mode = Thread["mode"];

/** The data of the events whose content the app reads. Of the others it needs only the type. */
interface EventData {
  "thread.created": Partial<ThreadSummary>;
  "thread.updated": Partial<ThreadSummary>;
  "thread.status": Partial<ThreadSummary>;
  "thread.seen": Partial<ThreadSummary>;
  "thread.deleted": unknown;
  "run.started": Run;
  "run.updated": Run;
  "run.ended": Run;
  "item.started": Item;
  "item.delta": { itemId: string; text: string };
  "item.completed": Item;
  "request.opened": Request;
  "request.closed": Request;
  "checkpoint.created": { run: number };
  "operation.ended": { id: string; kind: string; error?: string };
}

export type LogEvent = {
  [Type in keyof EventData]: Omit<Schemas["Event"], "type" | "data"> & { type: Type; data: EventData[Type] };
}[keyof EventData];
