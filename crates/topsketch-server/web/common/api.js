// Requests to the server that served the page.

export class ServerError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem("token") ?? "",
  /** @param {string} value */
  set: (value) => sessionStorage.setItem("token", value),
};

/**
 * @param {string} _name
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function keepDigits(_name, value, context) {
  const digits = context?.source ?? "";
  return typeof value === "number" && value > Number.MAX_SAFE_INTEGER && /^\d+$/.test(digits)
    ? BigInt(digits)
    : value;
}

/** @typedef {Record<string, string | number | boolean>} Query Empty values are left out. */

/**
 * An error from a proxy, or from the server for a very long URL, is not JSON.
 * @param {Response} reply
 */
async function errorFrom(reply) {
  const answer = await reply.json().catch(() => undefined);
  return new ServerError(
    reply.status,
    answer?.error ?? `${reply.status} ${reply.statusText}`.trim(),
  );
}

/**
 * Throws a `ServerError` if the server replies with an error, and another error if it cannot be
 * reached.
 * @param {string} method
 * @param {string} path
 * @param {Query} [parameters]
 * @param {{body?: Blob | string, bearer?: string, seconds?: number}} [options] No token is sent but `bearer`.
 * @returns {Promise<any>}
 */
export async function request(method, path, parameters = {}, { body, bearer, seconds = 10 } = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value !== "");
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const reply = await fetch(`${path}?${query}`, {
    method,
    headers: bearer ? { authorization: `Bearer ${bearer}` } : {},
    // A reader who has just signed in must not get the public answer from the cache.
    cache: bearer ? "no-store" : "default",
    body,
    signal: AbortSignal.timeout(1000 * seconds),
  });
  if (!reply.ok) throw await errorFrom(reply);
  return reply.status === 204 ? undefined : JSON.parse(await reply.text(), keepDigits);
}

/**
 * A `request` with the tab's token: a GET, or with a body a POST.
 * @param {string} path
 * @param {Query} [parameters]
 * @param {Blob | string} [body]
 */
export function ask(path, parameters = {}, body = undefined) {
  const [method, seconds] = body === undefined ? ["GET", 10] : ["POST", 120];
  return request(method, path, parameters, { body, bearer: token.get(), seconds });
}

/**
 * A GET that the server may work on for 30 seconds. Its timeout is longer, so that it does not look
 * like a lost connection.
 * @param {string} path
 * @param {Query} parameters
 */
export function askWithLongTimeout(path, parameters) {
  return request("GET", path, parameters, { bearer: token.get(), seconds: 35 });
}

/**
 * Makes a function that runs `work`, one run at a time. Calls that come meanwhile make one more.
 * @param {() => Promise<void>} work It must not fail.
 */
export function oneAtATime(work) {
  let wanted = 0;
  return async () => {
    if (wanted++ > 0) return;
    while (wanted > 0) {
      const served = wanted;
      await work();
      wanted -= served;
    }
  };
}
