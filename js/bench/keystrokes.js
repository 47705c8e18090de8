// Types into the built preview, and prints for each view the 95th percentile of the time from a key
// going down until the new output is laid out. The wait for the screen's next frame is left out.
/* global document, MutationObserver, window */
import assert from "node:assert/strict";

import { chromium } from "@playwright/test";
import { preview } from "vite";

const KEYSTROKES = 200;
const server = await preview({ preview: { port: 0 }, logLevel: "silent" });
const browser = await chromium.launch({ executablePath: process.env.JENKUBE_TEST_CHROMIUM });

function startTiming() {
  window.times = [];
  let pressed;
  window.addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
  // Every update rewrites the list of problems, and has ended before observers run.
  new MutationObserver(() => {
    document.body.getBoundingClientRect();
    if (pressed) window.times.push(performance.now() - pressed);
    pressed = undefined;
  }).observe(document.getElementById("problems"), { childList: true });
}

async function measure(view) {
  const page = await browser.newPage();
  await page.goto(server.resolvedUrls.local[0]);
  await page.getByText("No problems").waitFor();
  await page.getByRole("tab", { name: view }).click();
  await page.locator("#editor .cm-line", { hasText: "Europe/Oslo" }).click();
  await page.keyboard.press("End");
  await page.evaluate(startTiming);
  for (let count = 0; count < KEYSTROKES; count++) {
    await page.keyboard.press(count % 20 < 10 ? "x" : "Backspace", { delay: 80 });
    if (count === 9 && view !== "diagram") assert.match(await page.locator(`#${view}`).innerText(), /Oslox{10}/);
  }
  const times = (await page.evaluate(() => window.times)).sort((a, b) => a - b);
  assert.equal(times.length, KEYSTROKES);
  await page.close();
  return times[Math.floor(KEYSTROKES * 0.95)];
}

try {
  const figures = {};
  for (const view of ["manifests", "plan", "diagram"]) figures[view] = await measure(view);
  console.log(JSON.stringify(figures));
} finally {
  await browser.close();
  await server.close();
}
