// A link holds only what its sender was shown, and gives the sender's verdict or says why not.
import { Buffer } from "node:buffer";
import { gunzipSync } from "node:zlib";

import { expect } from "@playwright/test";

import { banner, comparedWith, edit, expectNoVerdict, fixture, MINIMAL, open, openTab, pasteState, pin, test, write, written } from "./fixtures.js";

const OLD_LINK = fixture("formats/v1/share-link.txt").trim();
const SECRET = "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: c2VjcmV0}}";

/** The link, the text in it, and what the dialog showed. */
async function share(page, { includesAll = false } = {}) {
  await page.getByRole("button", { name: "Share…" }).click();
  if (includesAll) await page.getByRole("checkbox", { name: "Include" }).check();
  await expect(page.getByRole("button", { name: "Copy the link" })).toBeEnabled();
  const [link, dialog] = [await page.getByLabel("Link", { exact: true }).inputValue(), await page.locator("#share").innerText()];
  await page.keyboard.press("Escape");
  return { link, dialog, content: gunzipSync(Buffer.from(link.split("#v3.")[1], "base64url")).toString() };
}

/** As a recipient who has never been here. */
async function visit(page, link) {
  await page.evaluate(() => [localStorage.clear(), sessionStorage.clear()]);
  await page.goto("about:blank");
  await page.goto(link);
}

test("a link to an edited example opens with the same plan", async ({ page }) => {
  for (const example of ["An injected sidecar", "Production"]) {
    await open(page, example);
    await openTab(page, "Plan");
    await edit(page, "cpu: 1,", "cpu: 500m,");
    await expect(banner(page)).toContainText("will restart");
    const shown = await page.locator("#plan-report").textContent();
    await visit(page, (await share(page)).link);
    await expect(page.locator("#plan-report:visible")).toHaveText(shown);
  }
});

test("a password that was removed is in a link only if its sender sees it and agrees", async ({ page }) => {
  await write(page, `${MINIMAL}spec: {master: {annotations: {password: hunter2}}}`);
  await edit(page, "hunter2", "removed");
  const [without, whole] = [await share(page), await share(page, { includesAll: true })];
  expect([without.content.includes("hunter2"), whole.content.includes("hunter2"), whole.dialog.includes("hunter2")]).toEqual([false, true, true]);
  await visit(page, without.link);
  await expectNoVerdict(page, "The sender compared this spec with an earlier spec, and left that out of the link");
  await visit(page, whole.link);
  await expect(banner(page)).toContainText("will restart");
  expect((await share(page)).content).not.toContain("hunter2");
});

test("a link has pasted state only when asked, and never the value of a Secret", async ({ page }) => {
  await write(page, fixture("demo/jenkins.yaml"));
  await pasteState(page, `${fixture("demo/live.yaml")}\n---\n${SECRET}`);
  const shown = await page.locator("#plan-report").textContent();
  const [without, whole] = [await share(page), await share(page, { includesAll: true })];
  expect(without.content).not.toMatch(/mesh-proxy|c2VjcmV0/);
  expect([whole.content.includes("mesh-proxy"), whole.content.includes("c2VjcmV0")]).toEqual([true, false]);
  await visit(page, without.link);
  await expectNoVerdict(page, "with cluster state, and left that out");
  await visit(page, whole.link);
  await expect(page.locator("#plan-report:visible")).toHaveText(shown);
});

test("a Secret stops a link, and a comment about one does not", async ({ page }) => {
  for (const mistake of ["", "a: [\n"]) {
    await write(page, `${MINIMAL}# No object here has kind: Secret.\n${mistake}`);
    expect((await share(page)).content).toContain("No object here");
    await write(page, `${MINIMAL}---\n${SECRET}\n${mistake}`);
    await page.getByRole("button", { name: "Share…" }).click();
    await expect(page.locator("#share-outcome")).toContainText("a link never holds one");
    await expect(page.getByLabel("Link", { exact: true })).toHaveValue("");
    await page.keyboard.press("Escape");
  }
});

test("the link is copied, and the sender's own page stays as it is", async ({ page }) => {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.getByRole("button", { name: "Share…" }).click();
  await page.getByRole("button", { name: "Copy the link" }).click();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toContain("/#v3.");
  expect(page.url()).not.toContain("#");
});

test("a spec that is pasted over an example has no verdict, and neither has its link", async ({ page }) => {
  await write(page, `${MINIMAL}spec: {master: {labels: {mine: "yes"}}}`);
  await expectNoVerdict(page, "The spec has no edits yet");
  await expect(comparedWith(page)).toHaveText("the spec as you pasted it");
  const { link, content } = await share(page);
  expect(content).not.toMatch(/istio|Oslo/);
  await visit(page, link);
  await expectNoVerdict(page, "The spec has no edits yet");
});

test("a reload keeps a pin on an opened link", async ({ page }) => {
  await edit(page, "Oslo", "Rome");
  await visit(page, (await share(page)).link);
  await pin(page);
  await page.reload();
  await expect(comparedWith(page)).toHaveText("the spec that you pinned");
});

test("links of both earlier versions open", async ({ page, origin }) => {
  await visit(page, `${origin}/${OLD_LINK}`);
  await expect.poll(() => written(page)).toBe(`${MINIMAL}# blåbær 🎉`);
  await page.goto(`${origin}/${fixture("formats/v2/share-link.txt").trim()}`);
  await expect(page.locator("#plan-report:visible")).toContainText("jenkins/jenkins:2.568.3-lts");
  expect(await written(page)).toContain("# blåbær 🎉");
});

test("a damaged link shows its error and no verdict, until the user goes on", async ({ page, origin }) => {
  const fragment = (await share(page)).link.split("#")[1];
  const changed = [20, 60, 140, fragment.length - 5].map((at) => fragment.slice(0, at) + (fragment[at] === "A" ? "B" : "A") + fragment.slice(at + 1));
  await page.clock.install();
  for (const [damaged, words] of [...changed.map((one) => [one, "damaged"]), [OLD_LINK.slice(1, 30), "damaged"], ["v4.abc", "newer jenkube"]]) {
    await visit(page, `${origin}/#${damaged}`);
    await expect(page.getByRole("alert")).toContainText(words);
    await page.clock.runFor(60_000);
    await expect(page.getByRole("alert")).toBeVisible();
    await expect(banner(page)).toBeHidden();
  }
  await page.getByRole("button", { name: "Go on without the link" }).click();
  await expect(banner(page)).toContainText("keeps running");
  expect(page.url()).not.toContain("#");
});
