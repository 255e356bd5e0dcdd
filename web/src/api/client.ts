import createClient from "openapi-fetch";
import { signInKey } from "./key";
import type { paths } from "./schema";

export const apiRoot = "/api/v1";

/** The hub's API, typed from its OpenAPI description. Wrap a call in `ok`. */
export const api = createClient<paths>({
  baseUrl: apiRoot,
  querySerializer: { array: { style: "form", explode: false } },
});

let link = new AbortController();

/** Fails the calls under way. One that went into a dead link would never end. */
export function abandonCalls() {
  link.abort();
  link = new AbortController();
}

api.use({
  onRequest({ request }) {
    const key = signInKey();
    if (key) request.headers.set("Drover-Key", key);
    return new Request(request, { signal: AbortSignal.any([request.signal, link.signal]) });
  },
});

/** A refusal by the hub. Status 0 means that it did not answer. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }

  /** The hub is away, so the same call may work later. */
  get passing() {
    return [0, 502, 503, 504].includes(this.status);
  }
}

/** Gives a call's reply, or throws an ApiError. */
export async function ok<T>(call: Promise<{ data?: T; error?: { message: string }; response: Response }>): Promise<T> {
  const { data, error, response } = await call.catch(() => {
    throw new ApiError(0, "Drover cannot be reached. Try again when it is back.");
  });
  if (!response.ok) throw new ApiError(response.status, error?.message ?? `Drover answered ${response.status}.`);
  return data as T;
}

/** The options of a call to a route with an {id}. */
export const byId = (id: string) => ({ params: { path: { id } } });

/** The signed-in address of a route, such as "/blobs/ID", for a picture or a download. */
export function routeUrl(route: string) {
  const url = new URL(apiRoot + route, location.origin);
  const key = signInKey();
  if (key) url.searchParams.set("key", key);
  return url.href;
}

/** The address of a WebSocket route, such as "/events". */
export const socketUrl = (route: string) => routeUrl(route).replace("http", "ws");

export const blobUrl = (id: string) => routeUrl(`/blobs/${encodeURIComponent(id)}`);

export const readBlob = (id: string) => ok(api.GET("/blobs/{id}", { ...byId(id), parseAs: "text" }));

/** Not randomUUID, which a page served over plain HTTP lacks. */
export const newId = () => crypto.getRandomValues(new BigUint64Array(2)).reduce((id, n) => id + n.toString(36), "");
