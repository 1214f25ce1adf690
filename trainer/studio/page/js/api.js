// Requests to the studio's server. Each carries the token of the link.

const token = new URLSearchParams(location.search).get("token") ?? "";

export function url(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return `/api/${path}?${new URLSearchParams([...given, ["token", token]])}`;
}

/** The response, or an error whose message is fit to show. */
export async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("The studio has stopped. Start it again with falcn studio, and open its new link.");
  });
  if (response.ok || response.status === 304) return response;
  const told = await response.json().catch(() => ({ error: response.statusText }));
  throw new Error(told.error);
}

const send = async (...parts) => (await request(...parts)).json();

export const get = (path, query) => send(url(path, query));
export const put = (path, query, file) => send(url(path, query), { method: "PUT", body: file });
export const post = (path, value = {}) =>
  send(url(path), { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(value) });
