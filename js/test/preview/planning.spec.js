import { expect } from "@playwright/test";

import { banner, fixture, MINIMAL, openExample, openTab, test, write, written } from "./fixtures.js";

test("a plan flips from keep to recreate with an edit, and not with a respelling", async ({ page }) => {
  await expect(banner(page)).toContainText("keeps running");
  await expect(page.locator(".verdict")).toHaveText(["tolerated", "tolerated", "tolerated"]);
  const spec = await written(page);
  await write(page, spec.replace("cpu: 1,", "cpu: 1000m,"));
  await expect(banner(page)).toContainText("keeps running");
  await write(page, spec.replace("Oslo", "Rome"));
  await expect(banner(page)).toContainText("will restartYou changed spec.containers[jenkins-master].env[TZ].value");
  await expect(page.locator(".differences li").first()).toContainText("−Europe/Oslo+Europe/Rome");
});

test("a pinned spec, pasted state and a dropped file are each a baseline", async ({ page }) => {
  await write(page, MINIMAL);
  await page.getByRole("button", { name: "Pin this spec" }).click();
  await write(page, `${MINIMAL}spec: {service: {port: 80}}`);
  await expect(banner(page)).toContainText("keeps running");
  await expect(page.locator(".steps")).toContainText("apply Service jenkins-operator-http-ci");

  await page.getByRole("button", { name: "Empty cluster" }).click();
  await page.getByText("Cluster state", { exact: true }).click();
  await expect(banner(page)).toContainText("will be created");
  await page.locator("#live").fill("kind: Pod\nitems: [");
  await expect(page.locator("#plan-report")).toContainText("Cluster state, line 2");
  await write(page, fixture("demo/jenkins.yaml"));
  const dataTransfer = await page.evaluateHandle((text) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], "live.yaml"));
    return transfer;
  }, fixture("demo/live.yaml"));
  await page.dispatchEvent("#plan", "drop", { dataTransfer });
  await expect(page.locator(".verdict")).toHaveText(["recreate", "ignored", ...Array(5).fill("tolerated")]);
});

test("in strict mode one click adds the rules, whatever the layout, and keeps the comments", async ({ page }) => {
  await openExample(page, "Workload identity, with ignore rules");
  const spec = await written(page);
  const lifecycle = /(?<= {2}lifecycle:)[^]*# set by the webhook/;
  for (const [before, after] of [
    [spec.match(lifecycle)[0], '# set by the webhook\n      volumes: ["azure-identity-token"]\n  serviceAccount'],
    ["\n    foreignChanges: Recreate # strict\n", '# strict\n    ignore:\n      envs: ["AZURE_FEDERATED_TOKEN_FILE"]\n      volumes'],
    ["\n    ignore:\n      envs:\n      - A # mine\n      volumes:\n    foreignChanges: Recreate", '- A # mine\n      - "AZURE_'],
    [" {foreignChanges: Recreate, ignore: {envs: [], volumes: [a]}}", 'volumes: [a, "azure-identity-token"]}}'],
  ]) {
    await write(page, spec.replace(lifecycle, before));
    await expect(banner(page)).toContainText("will restart");
    await page.getByRole("button", { name: "Add the suggested ignore rules" }).click();
    await expect(banner(page)).toContainText("keeps running");
    expect(await written(page)).toContain(after);
  }
});

test("an example has a baseline, which outlasts a reload", async ({ page }) => {
  await openExample(page, "Production");
  await openTab(page, "Plan");
  await expect(banner(page)).toContainText("keeps running");
  await write(page, (await written(page)).replace("2.568.2-lts", "2.568.3-lts"));
  for (const reloads of [false, true]) {
    if (reloads) await page.reload();
    await expect(banner(page)).toContainText(/will restartYou changed .*image.*Lost: builds that do not finish in time/);
  }
});

test("a smaller claim, another class and another Jenkins' Pod each draw a warning", async ({ page }) => {
  const warnings = page.locator("#plan-report .warning");
  await write(page, `${(await written(page)).trimEnd()}\n  persistence: {size: 1Gi, storageClassName: slow}`);
  await expect(warnings).toContainText(["cannot change", "cannot shrink"]);

  await page.getByText("Cluster state", { exact: true }).click();
  await page.locator("#live").fill(fixture("demo/live.yaml"));
  await write(page, MINIMAL.replace("ci", "other"));
  await expect(warnings).toContainText(["has no Pod of the Jenkins default/other"]);
});
