import { expect } from "@playwright/test";

import { fillBox, MINIMAL, test, write, written } from "./fixtures.js";

test("no arrow key opens another document", async ({ page }) => {
  const before = await written(page);
  await page.getByRole("button", { name: "Open…" }).focus();
  for (const key of ["ArrowDown", "Enter", "ArrowDown", "Escape"]) await page.keyboard.press(key);
  expect(await written(page)).toBe(before);
});

test("Tab leaves the editor after F8 and Escape", async ({ page }) => {
  await write(page, `${MINIMAL}sepc: {}`);
  await expect(page.locator(".cm-lintRange")).toHaveCount(1);
  for (const key of ["F8", "Escape", "Tab"]) await page.keyboard.press(key);
  await expect(page.locator("#problems .problem")).toBeFocused();
  expect(await written(page)).toBe(`${MINIMAL}sepc: {}`);
});

test("after a dialog, the focus is on its button, or in the editor if a spec has opened", async ({ page }) => {
  for (const [name, close] of [["Open…", "Close"], ["Import…", "Cancel"], ["Share…", "Close"]]) {
    const opener = page.getByRole("button", { name });
    for (const leave of [() => page.keyboard.press("Escape"), () => page.getByRole("button", { name: close }).press("Enter")]) {
      await opener.press("Enter");
      await leave();
      await expect(opener).toBeFocused();
    }
  }
  await page.getByRole("button", { name: "Open…" }).press("Enter");
  await page.keyboard.press("Enter");
  await expect(page.locator("#editor .cm-content")).toBeFocused();
  await page.getByRole("button", { name: "Import…" }).press("Enter");
  await fillBox(page, "import-values", "controller: {}");
  await page.getByRole("button", { name: "Open the spec" }).press("Enter");
  await expect(page.locator("#editor .cm-content")).toBeFocused();
});
