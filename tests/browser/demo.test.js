import assert from "node:assert/strict";
import { once } from "node:events";
import { after, test } from "node:test";

import { start } from "../server.js";
import { keys, open, shows } from "./support.js";

const { server, url } = await start("http", "demo", "--http", "127.0.0.1:0");
after(() => server.kill("SIGKILL"));

test("the demo opens on a track that is breaking out in Germany", async (context) => {
  const page = await open(context, url);
  await shows(page, "#title", "Rising in Germany (DE)");
  // The past hour arrives oldest first, and the gain reaches 400 only with its last minutes.
  await shows(page, '#rows tr:first-child [data-name="Proved gain"]', /^\+([4-9]\d\d|1,\d{3})$/);
  const [track] = await keys(page);
  const share = async (group) => {
    const query = new URLSearchParams({ key: track, group, window: "2m" });
    const { lower, total } = await (await fetch(`${url}/v1/charts/plays/query?${query}`)).json();
    return lower && lower / total;
  };
  assert.ok((await share("DE")) > 0.1);
  assert.equal(await share("US"), 0);
  await page.done();
});

test("the demo knows each of its countries by name", async (context) => {
  const page = await open(context, `${url}/?chart=plays`);
  await page.getByPlaceholder("All 200 groups").fill("cote d’ivoire");
  await page.keyboard.press("Enter");
  await shows(page, "#title", "in Côte d’Ivoire (CI)");
  const names = await page.locator("#groups option").allTextContents();
  assert.equal(new Set(names.filter((name) => name.length > 2)).size, 200);
  await page.done();
});

test("the demo shows an hour of 200 countries, and keeps it coming", async (context) => {
  const page = await open(context, `${url}/?chart=plays`);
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
