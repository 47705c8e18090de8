// Drafts and undo: nothing that the user typed is lost, and a document keeps its verdict.
import { expect } from "@playwright/test";

import { banner, comparedWith, edit, expectNoVerdict, fillBox, fixture, MINIMAL, open, openTab, pasteState, pin, test, undo, write, written } from "./fixtures.js";

const DRAFT = `${MINIMAL}# my draft`;
const NEWER = ["2.568.2-lts", "2.568.3-lts"];
const stored = (page) => page.evaluate(() => Object.values({ ...localStorage, ...sessionStorage }).join());

async function editProduction(page) {
  await open(page, "Production");
  await openTab(page, "Plan");
  await edit(page, ...NEWER);
}

async function draftNames(page) {
  await page.getByRole("button", { name: "Open…" }).click();
  const names = await page.locator("#draft-list li > :first-child").evaluateAll((all) => all.map((one) => one.firstChild.textContent));
  await page.keyboard.press("Escape");
  return names;
}

test("a draft keeps its baseline through an example and a reload", async ({ page }) => {
  await editProduction(page);
  await open(page, "An injected sidecar");
  await page.reload();
  await expect(banner(page)).toContainText("keeps running");
  await open(page, "2.568.3-lts");
  for (const reloads of [false, true]) {
    if (reloads) await page.reload();
    await expect(banner(page)).toContainText(/will restartYou changed .*image.*Lost: builds that do not finish in time/);
    await expect(comparedWith(page)).toHaveText("the example before your edits");
  }
});

test("a reload keeps the verdict of an example and of pasted state, and stores no Secret's value", async ({ page }) => {
  await edit(page, "Oslo", "Rome");
  const secret = "{apiVersion: v1, kind: Secret, metadata: {name: a, annotations: {copy: c2VjcmV0}}, data: {a: c2VjcmV0}}";
  for (const state of [undefined, `${fixture("demo/live.yaml")}\n---\n${secret}`]) {
    if (state) await pasteState(page, state).then(() => write(page, fixture("demo/jenkins.yaml")));
    await expect(banner(page)).toContainText("will restart");
    const shown = await page.locator("#plan-report").textContent();
    await page.reload();
    await expect(page.locator("#plan-report:visible")).toHaveText(shown);
  }
  expect(await stored(page)).toContain("mesh-proxy");
  expect(await stored(page)).not.toContain("c2VjcmV0");
});

test("an imported spec outlasts a reload and an example", async ({ page }) => {
  await page.getByRole("button", { name: "Import…" }).click();
  await fillBox(page, "import-values", "fullnameOverride: imported\ncontroller: {}");
  await page.getByRole("button", { name: "Open the spec" }).click();
  await page.reload();
  await expect.poll(() => written(page)).toContain("name: imported");
  await open(page, "Minimal");
  await open(page, "imported");
  expect(await written(page)).toContain("name: imported");
});

test("a reload while the text has errors keeps the baseline", async ({ page }) => {
  await editProduction(page);
  await edit(page, "workload:", "worklod:");
  await page.reload();
  await expectNoVerdict(page, "once the spec has no errors");
  await edit(page, "worklod:", "workload:");
  await expect(banner(page)).toContainText("will restart");
});

test("drafts have telling names, and can be deleted", async ({ page }) => {
  await editProduction(page);
  await open(page, "Production");
  await edit(page, "size: 50Gi", "size: 60Gi");
  await write(page, DRAFT);
  expect(await draftNames(page)).toEqual(["ci · # my draft", "build/ci · size: 60Gi", "build/ci · image: jenkins/jenkins:2.568.3-lts"]);
  await page.getByRole("button", { name: "Open…" }).click();
  for (const name of ["60Gi", "my draft"]) await page.getByRole("button", { name: new RegExp(`^Delete .*${name}`) }).click();
  await page.reload();
  await expect(banner(page)).toContainText("keeps running");
  expect(await draftNames(page)).toHaveLength(1);
  expect(await stored(page)).not.toMatch(/60Gi|my draft/);
});

test("undo after an example brings back the text, the cluster state and the plan, also for a reload", async ({ page }) => {
  await pasteState(page, fixture("demo/live.yaml"));
  await write(page, fixture("demo/jenkins.yaml"));
  await expect(banner(page)).toContainText("will restart");
  const shown = await page.locator("#plan-report").textContent();
  await open(page, "Production");
  await edit(page, ...NEWER);
  for (let count = 0; count < 2; count++) await undo(page);
  for (const reloads of [false, true]) {
    if (reloads) await page.reload();
    await expect(page.locator("#plan-report:visible")).toHaveText(shown);
    expect(await written(page)).toBe(fixture("demo/jenkins.yaml"));
  }
});

test("two tabs that edit one draft each keep their text", async ({ page, origin }) => {
  await write(page, DRAFT);
  const other = await page.context().newPage();
  await other.goto(origin);
  await expect.poll(() => written(other)).toBe(DRAFT);
  await edit(other, "my draft", "the second tab");
  // The browser takes a moment to pass what one tab stores on to the other.
  await expect.poll(() => stored(page)).toContain("the second tab");
  await edit(page, "my draft", "the first tab");
  await page.reload();
  await expect.poll(() => written(page)).toContain("the first tab");
  expect(await draftNames(page)).toEqual(["ci · # the first tab", "ci · # the second tab"]);
});

test("the page says so when the browser stores nothing", async ({ page }) => {
  await page.evaluate(() => {
    Storage.prototype.setItem = () => {
      throw new DOMException("full", "QuotaExceededError");
    };
  });
  await write(page, DRAFT);
  await pin(page);
  await expect(page.getByRole("alert")).toContainText("does not store the draft");
});

for (const [version, drafts, verdict] of [["v1", 1, undefined], ["v2", 2, "will restart"]]) {
  test(`the drafts of ${version} open, once`, async ({ page }) => {
    const keys = JSON.parse(fixture(`formats/${version}/drafts.json`));
    await page.evaluate((all) => [Object.assign(localStorage, all), sessionStorage.clear()], keys);
    for (let reloads = 0; reloads < 2; reloads++) {
      await page.reload();
      await expect.poll(() => written(page)).toBe(keys["jenkube.v1.draft"]);
    }
    if (verdict) await expect(banner(page)).toContainText(verdict);
    else await expectNoVerdict(page, "There is no earlier spec");
    expect(await draftNames(page)).toHaveLength(drafts);
    for (const [, text] of Object.entries(keys).filter(([key]) => key.includes("earlier-draft"))) {
      await open(page, "my draft");
      expect(await written(page)).toBe(text);
    }
  });
}

test("a pin, a dropped file and a stray key each leave what they replace in a draft", async ({ page }) => {
  await write(page, DRAFT);
  await edit(page, "my draft", "edited");
  await pin(page);
  await pasteState(page, fixture("demo/live.yaml"));
  await page.keyboard.type("x");
  await expectNoVerdict(page, "The cluster state has errors");
  const dataTransfer = await page.evaluateHandle(() => {
    const transfer = new DataTransfer();
    transfer.items.add(new File(["a: b"], "ci.yaml"));
    return transfer;
  });
  await page.dispatchEvent("#plan", "drop", { dataTransfer });
  await expect(page.locator("#live")).toContainText("a: b");
  await page.reload();
  await expectNoVerdict(page, "There is no cluster state");
  expect(await stored(page)).toMatch(/^(?=.*my draft)(?=.*mesh-proxy)/);
});
