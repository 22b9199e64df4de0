// Talking to the service. Paths are relative, so the page also works under a proxy's prefix.

import { PageError } from "./dom.js";
import { REFUSALS } from "./words.js";

const PATIENCE_MS = 40_000;
const LIVE_PATIENCE_MS = 3000;

export function address(path, query = {}) {
  const url = new URL(path, document.baseURI);
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined)).toString().replaceAll("%2C", ",");
  return url;
}

// The reply's JSON, or its file. For a live frame, an answer that comes late is no answer.
export async function request(url, key, photo, isLive) {
  let response, content;
  try {
    const headers = key ? { Authorization: `Bearer ${key}` } : {};
    const signal = AbortSignal.timeout(isLive ? LIVE_PATIENCE_MS : PATIENCE_MS);
    response = await fetch(url, { method: photo ? "POST" : "GET", body: photo, headers, signal });
    content = await (response.headers.get("content-type")?.includes("json") ? response.json() : response.blob());
  } catch {
    throw new PageError("The service cannot be reached, or does not answer. Trying again…", { passes: true });
  }
  if (response.ok) return content;
  const detail = content.detail ?? `The service answered with status ${response.status}.`;
  const [, field, words] = REFUSALS.find(([pattern]) => pattern.test(detail)) ?? [];
  throw new PageError(words ?? detail, { field, passes: response.status > 500 });
}

export function curlLine(url, hasKey, fileName, output) {
  const quoted = (text) => `'${String(text).replaceAll("'", "'\\''")}'`;
  const key = hasKey ? ' -H "Authorization: Bearer $SURFACE_LAYOUT_API_KEY"' : "";
  return `curl --fail-with-body${key} --data-binary ${quoted(`@./${fileName}`)} ${quoted(url)} -o ${output}`;
}
