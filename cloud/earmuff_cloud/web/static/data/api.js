// Calls the cloud. Every failure becomes an error whose message names the cause.

const RUNNING = "Is earmuff cloud running?";

export const address = (path, query = []) => `${path}?${new URLSearchParams(query)}`;

/** The cloud's messages begin in lower case, and have no full stop. */
export const sentence = (text) => `${text.charAt(0).toUpperCase()}${text.slice(1).replace(/\.$/, "")}.`;

const failure = (message, facts) => Object.assign(new Error(message), facts);

export async function api(url, { method, body, seconds = 15 } = {}) {
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), seconds * 1000);
  try {
    const options = { method, body: JSON.stringify(body), headers: { "X-Earmuff": "1" }, cache: "no-store" };
    return await read(await fetch(url, { ...options, signal: patience.signal }));
  } catch (error) {
    if (error.status) throw error;
    if (!patience.signal.aborted) throw failure(`The cloud cannot be reached. ${RUNNING}`);
    throw failure(`The cloud has not answered for ${seconds} s. It may be frozen, or the network down.`);
  } finally {
    clearTimeout(timer);
  }
}

async function read(response) {
  const { status, ok, headers } = response;
  if (!headers.get("Content-Type")?.startsWith("application/json")) {
    const cause = status >= 502 && status <= 504
      ? `The proxy cannot reach the cloud (HTTP ${status}). ${RUNNING}`
      : `A proxy answered in place of the cloud (HTTP ${status}). Reload, or check that it passes on every path under this one.`;
    throw failure(cause, { status });
  }
  const body = await response.json();
  if (ok) return body;
  throw failure(sentence(body.error ?? `HTTP ${status}`), { status, revoked: body.revoked });
}
