import { navigate } from "wouter/use-browser-location";
import { api, byId, ok } from "../api/client";
import type { Schemas } from "../api/types";
import { attempt, toast } from "../ui/toast";

export const stop = (id: string) => attempt(ok(api.POST("/threads/{id}/stop", byId(id))));

export const resume = (id: string, body: Schemas["Resume"] = {}) =>
  attempt(ok(api.POST("/threads/{id}/resume", { ...byId(id), body })));

export const edit = (id: string, body: Schemas["Edit"]) => ok(api.PATCH("/threads/{id}", { ...byId(id), body }));

export const unarchive = (id: string) => attempt(ok(api.POST("/threads/{id}/unarchive", byId(id))));

async function putAway(id: string, call: Promise<unknown>, done: string) {
  if (!(await attempt(call))) return;
  if (location.pathname === `/t/${id}`) navigate("/");
  toast(done, { action: { label: "Undo", run: () => unarchive(id) } });
}

export const archive = (id: string) => putAway(id, ok(api.POST("/threads/{id}/archive", byId(id))), "Archived");

export const remove = (id: string) => putAway(id, ok(api.DELETE("/threads/{id}", byId(id))), "Removed");
