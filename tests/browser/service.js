// A server for one test, and events to fill it with.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { start } from "../server.js";

export const WRITE_TOKEN = "open-sesame-to-write";
export const READ_TOKEN = "open-sesame-to-read";

export const daysAgo = (days) => Math.floor(Date.now() / 1000) - days * 86_400;

// Both sides have 500, so a key's expected count is its count in the baseline.
export const BREAKOUT = [
  { key: "steady", group: "DE", weight: 400, time: daysAgo(2) },
  { key: "grower", group: "DE", weight: 100, time: daysAgo(2) },
  { key: "steady", group: "DE", weight: 310 },
  { key: "grower", group: "DE", weight: 150 },
  { key: "newcomer", group: "DE", weight: 40 },
];

export function folder(context) {
  const path = mkdtempSync(join(tmpdir(), "topsketch-"));
  context.after(() => rmSync(path, { recursive: true, maxRetries: 5 }));
  return path;
}

export async function serve(context, { options = ["--in-memory"], address = "127.0.0.1:0" } = {}) {
  const { server, url } = await start("http", "serve", "--http", address, ...options);
  context.after(() => server.kill("SIGKILL"));
  const call = async (method, path, body) => {
    const reply = await fetch(`${url}/v1/charts/${path}`, {
      method,
      headers: options.includes("--token-file") ? { authorization: `Bearer ${WRITE_TOKEN}` } : {},
      body: JSON.stringify(body),
    });
    assert.ok(reply.ok, await reply.text());
  };
  return {
    server,
    url,
    call,
    create: (name, settings) => call("PUT", name, { window: "7d", every: "1d", ...settings }),
    add: (events, chart = "a") => call("POST", `${chart}/events`, events),
  };
}

export function serveWithTokens(context) {
  const [write, read] = [WRITE_TOKEN, READ_TOKEN].map((token) => {
    const path = join(folder(context), "token");
    writeFileSync(path, token);
    return path;
  });
  return serve(context, {
    options: ["--in-memory", "--token-file", write, "--read-token-file", read],
  });
}
