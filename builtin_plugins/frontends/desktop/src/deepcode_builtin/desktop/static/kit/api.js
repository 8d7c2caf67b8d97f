// The client of the HTTP API. Paths are relative to `api/`, and a cookie carries the token.

import { t } from "../texts.js";

export class ApiError extends Error {
  constructor(message, status = 0, code = "offline") {
    super(message);
    Object.assign(this, { status, code });
  }
}

async function request(method, path, data) {
  const raw = data === undefined || data instanceof Blob;
  const body = raw ? data : JSON.stringify(data);
  const headers = raw ? {} : { "Content-Type": "application/json" };
  let response;
  try {
    response = await fetch(`api/${path}`, { method, body, headers });
  } catch {
    throw new ApiError(t("DeepCode is not answering. Check that it is still running."));
  }
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  const { message = `HTTP ${response.status}`, code = "error" } = answer.error ?? {};
  throw new ApiError(message, response.status, code);
}

function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const api = {
  get: (path, query) => request("GET", withQuery(path, query)),
  post: (path, data = {}) => request("POST", path, data),
  put: (path, data) => request("PUT", path, data),
  patch: (path, data) => request("PATCH", path, data),
  delete: (path, query) => request("DELETE", withQuery(path, query)),
  url: (path, query) => new URL(`api/${withQuery(path, query)}`, document.baseURI),
};
