// Starts the binary that `cargo test` built.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const binary =
  process.env.TOPSKETCH ?? fileURLToPath(new URL("../target/debug/topsketch", import.meta.url));

// Gives the process, and its URL for `scheme` once it listens.
export async function start(scheme, ...options) {
  const server = spawn(binary, options, { stdio: ["ignore", "ignore", "pipe"] });
  for await (const line of createInterface({ input: server.stderr })) {
    if (line.startsWith(`listening on ${scheme}://`)) {
      server.stderr.resume();
      return { server, url: line.slice("listening on ".length) };
    }
  }
  throw new Error("the server did not start");
}
