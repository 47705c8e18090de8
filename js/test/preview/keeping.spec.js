// Drafts, undo and links: nothing that the user typed is lost, and nothing secret is shared.
import { Buffer } from "node:buffer";
import { gunzipSync } from "node:zlib";

import { expect } from "@playwright/test";

import { banner, fixture, MINIMAL, openExample, openTab, test, write, written } from "./fixtures.js";

const DRAFT = `${MINIMAL}# my draft`;
const OLD_LINK = fixture("formats/v1/share-link.txt").trim();
const openDraft = (page) => openExample(page, "Draft: ci, 5 lines");

async function paste(page, state) {
  await page.getByText("Cluster state", { exact: true }).click();
  await page.locator("#live").fill(state);
}

/** The link, and the text in it. */
async function share(page) {
  const before = page.url();
  await page.getByRole("button", { name: "Share" }).click();
  await expect(page).not.toHaveURL(before);
  return { link: page.url(), content: gunzipSync(Buffer.from(page.url().split("#v2.")[1], "base64url")).toString() };
}

async function visit(page, link) {
  await page.goto("about:blank");
  await page.goto(link);
}

test("a draft outlasts an edit of an example or of a link, and a reload", async ({ page, origin }) => {
  await write(page, DRAFT);
  for (const leave of [() => openExample(page, "Production"), () => visit(page, `${origin}/${OLD_LINK}`)]) {
    await leave();
    await expect.poll(() => written(page)).not.toBe(DRAFT);
    await page.locator(".cm-content").press("Enter");
    await page.reload();
    await openDraft(page);
    expect(await written(page)).toBe(DRAFT);
  }
  await expect(page.locator("#examples optgroup option")).toHaveCount(2);
});

test("a second tab does not overwrite the draft of the first", async ({ page, origin }) => {
  const other = await page.context().newPage();
  await other.goto(origin);
  // A tab that started later would open the draft, and then edit that.
  await expect(other.locator("#problems")).toHaveText("No problems");
  // The browser takes a moment to pass what one tab stores on to the other.
  const storedIn = (tab) => tab.evaluate(() => localStorage.getItem("jenkube.v1.draft"));
  await write(page, DRAFT);
  await expect.poll(() => storedIn(other)).toBe(DRAFT);
  await write(other, MINIMAL.replace("ci", "other"));
  await expect.poll(() => storedIn(page)).toContain("other");
  await page.reload();
  await openDraft(page);
  expect(await written(page)).toBe(DRAFT);
});

test("a draft and a link of the first release open", async ({ page, origin }) => {
  await page.evaluate((draft) => localStorage.setItem("jenkube.v1.draft", draft), DRAFT);
  await page.reload();
  await expect.poll(() => written(page)).toBe(DRAFT);
  await expect(banner(page)).toContainText("keeps running");
  await page.goto(`${origin}/${OLD_LINK}`);
  await expect.poll(() => written(page)).toBe(`${MINIMAL}# blåbær 🎉`);
});

test("a link of version 2 opens with its plan", async ({ page, origin }) => {
  await visit(page, `${origin}/${fixture("formats/v2/share-link.txt").trim()}`);
  await expect(page.locator("#plan-report:visible")).toContainText("jenkins/jenkins:2.568.3-lts");
  expect(await written(page)).toContain("# blåbær 🎉");
});

test("undo after an example brings back the text, the cluster state and the plan", async ({ page }) => {
  await paste(page, fixture("demo/live.yaml"));
  await write(page, fixture("demo/jenkins.yaml"));
  await expect(banner(page)).toContainText("will restart");
  const shown = await page.locator("#plan-report").textContent();
  await openExample(page, "Production");
  await page.locator(".cm-content").press("ControlOrMeta+z");
  await expect(page.locator("#plan-report:visible")).toHaveText(shown);
  await expect(page.locator("#live")).toHaveValue(fixture("demo/live.yaml"));
  await expect(page.locator("#share-state")).not.toBeChecked();
});

test("a link opens with the same plan", async ({ page }) => {
  for (const example of ["An injected sidecar", "Production"]) {
    await openExample(page, example);
    await openTab(page, "Plan");
    await write(page, (await written(page)).replace(/memory: \dGi/g, "memory: 9Gi"));
    await expect(banner(page)).toContainText("will restart");
    const shown = await page.locator("#plan-report").textContent();
    const { link } = await share(page);
    await page.evaluate(() => localStorage.clear());
    await visit(page, link);
    await expect(page.locator("#plan-report:visible")).toHaveText(shown);
  }
});

test("a link has pasted state only when asked, and never a Secret", async ({ page }) => {
  const secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: c2VjcmV0}}";
  await paste(page, `${fixture("demo/live.yaml")}\n---\n${secret}`);
  expect((await share(page)).content).not.toMatch(/mesh-proxy|c2VjcmV0/);
  await page.locator("#share-state").check();
  const { content } = await share(page);
  expect([content.includes("mesh-proxy"), content.includes("c2VjcmV0")]).toEqual([true, false]);
  expect(await page.evaluate(() => Object.values(localStorage).join())).not.toContain("mesh-proxy");

  await write(page, `${MINIMAL}---\n${secret}`);
  await page.getByRole("button", { name: "Share" }).click();
  await expect(page.locator("#toast")).toContainText("a link never holds one");
  expect(page.url()).not.toContain("#");
});

test("a link with a changed character says that it is damaged", async ({ page, origin }) => {
  await write(page, DRAFT);
  const fragment = (await share(page)).link.split("#")[1];
  const changed = [20, 60, 100, 140, fragment.length - 5].map((at) => fragment.slice(0, at) + (fragment[at] === "A" ? "B" : "A") + fragment.slice(at + 1));
  for (const [damaged, words] of [...changed.map((one) => [one, "damaged"]), [OLD_LINK.slice(1, 30), "damaged"], ["v3.abc", "newer jenkube"]]) {
    await visit(page, `${origin}/#${damaged}`);
    await expect(page.locator("#toast")).toContainText(words);
    expect(await written(page)).toBe(DRAFT);
  }
});
