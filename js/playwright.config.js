import { defineConfig } from "@playwright/test";

export default defineConfig({
  testDir: "test/preview",
  forbidOnly: true,
  reporter: "list",
  timeout: 120_000,
  expect: { timeout: 30_000 },
  // `cargo xtask` names the Chromium on PATH. Without one, Playwright uses its own.
  use: { launchOptions: { executablePath: process.env.JENKUBE_TEST_CHROMIUM } },
});
