import assert from "node:assert/strict";
import { once } from "node:events";
import { after, test } from "node:test";

import { start } from "../server.js";
import { open, shows } from "./support.js";

const { server, url } = await start("http", "demo", "--http", "127.0.0.1:0");
after(() => server.kill("SIGKILL"));

test("the demo shows an hour of 200 countries, and keeps it coming", async (context) => {
  const page = await open(context, url);
  await shows(page, "#simulated", "Simulated");
  await shows(page, "#summary", /^1,[78]\d\d,\d{3} in all/);
  await page.getByPlaceholder("All 200 groups").waitFor();
  assert.equal(await page.locator("#edges li").count(), 4);
  const before = await page.textContent("#summary");
  await page.locator("#summary", { hasNotText: before }).waitFor();
  const top = async (group) =>
    (await (await fetch(`${url}/v1/charts/plays/top?group=${group}`)).json()).rows.map(
      (row) => row.key,
    );
  assert.notDeepEqual(await top("US"), await top("BR"));
  await page.done();
});

test("Ctrl-C ends the demo", async () => {
  server.kill("SIGINT");
  assert.deepEqual(await once(server, "exit"), [0, null]);
});
