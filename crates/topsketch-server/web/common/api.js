// Requests to the server that served the page.

export class Refusal extends Error {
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

/**
 * Throws a `Refusal` if the server says no, and another error if it cannot be reached.
 * @param {string} path
 * @param {Record<string, string | number | boolean>} [parameters]
 * @param {Blob | string} [body]
 * @returns {Promise<any>}
 */
export async function ask(path, parameters = {}, body = undefined) {
  const given = Object.entries(parameters).filter(([, value]) => value !== "");
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const reply = await fetch(`${path}?${query}`, {
    method: body === undefined ? "GET" : "POST",
    headers: token.get() ? { authorization: `Bearer ${token.get()}` } : {},
    body,
    signal: AbortSignal.timeout(body === undefined ? 10_000 : 120_000),
  });
  const answer = JSON.parse(await reply.text(), keepDigits);
  if (!reply.ok) throw new Refusal(reply.status, answer.error);
  return answer;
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
