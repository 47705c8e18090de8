import { readFileSync } from "node:fs";

import { test as base, expect } from "@playwright/test";
import { preview } from "vite";

/** Every test also holds that the page raises no error, and asks no other origin for anything. */
export const test = base.extend({
  origin: [
    // eslint-disable-next-line no-empty-pattern
    async ({}, use) => {
      const server = await preview({ preview: { port: 0 }, logLevel: "silent" });
      await use(new URL(server.resolvedUrls.local[0]).origin);
      await server.close();
    },
    { scope: "worker" },
  ],
  page: async ({ page, origin }, use) => {
    const [requests, errors] = [[], []];
    page.context().on("request", (request) => requests.push(`${request.method()} ${request.url()}`));
    page.on("pageerror", (error) => errors.push(error.message));
    // A request that the Content Security Policy stops shows up only here.
    page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    await page.goto(origin);
    await expect(page.locator("#problems")).toHaveText("No problems");
    await use(page);
    expect(requests.length).toBeGreaterThan(2);
    const ownFile = new RegExp(`^GET ${origin}/(assets/[\\w.-]+)?$`);
    expect(requests.filter((request) => !ownFile.test(request))).toEqual([]);
    expect(errors).toEqual([]);
  },
});

export const MINIMAL = "apiVersion: jenkins.io/v1alpha2\nkind: Jenkins\nmetadata:\n  name: ci\n";

export const fixture = (name) => readFileSync(new URL(`../../../fixtures/${name}`, import.meta.url), "utf8");

export async function write(page, text) {
  await page.locator("#editor .cm-content").focus();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.insertText(text);
}

/** Replaces a part of the text, as an edit by hand does. */
export async function edit(page, old, text) {
  await page.locator("#editor .cm-content").press("ControlOrMeta+f");
  for (const [name, value] of [["Find", old], ["Replace", text]]) {
    await page.getByRole("textbox", { name, exact: true }).fill(value);
    await page.keyboard.press("End");
  }
  await page.getByRole("button", { name: "replace all" }).click();
  await page.keyboard.press("Escape");
}

export const written = async (page) => (await page.locator("#editor .cm-line").allTextContents()).join("\n");
export const openTab = (page, name) => page.getByRole("tab", { name }).click();
export const pin = (page) => page.getByRole("button", { name: "Pin this spec" }).click();
export const undo = (page) => page.locator("#editor .cm-content").press("ControlOrMeta+z");
export const banner = (page) => page.locator(".banner");
export const comparedWith = (page) => page.locator("#against option:checked");

/** Opens an example, or the draft whose name starts so. */
export async function open(page, name) {
  await page.getByRole("button", { name: "Open…" }).click();
  await page.locator("#documents li > button:first-child").filter({ hasText: name }).click();
}

export async function fillBox(page, id, text) {
  await page.locator(`#${id} .cm-content`).press("ControlOrMeta+a");
  await page.keyboard.insertText(text);
}

export async function pasteState(page, text) {
  await page.locator("#live-box").evaluate((box) => (box.open = true));
  await fillBox(page, "live", text);
}

export async function expectNoVerdict(page, reason) {
  await expect(page.locator(".no-verdict:visible")).toContainText(reason);
  await expect(banner(page)).toHaveCount(0);
}
