import { expect } from "@playwright/test";

import { banner, comparedWith, edit, expectNoVerdict, fixture, MINIMAL, open, openTab, pasteState, pin, test, undo, write, written } from "./fixtures.js";

test("a plan flips from keep to recreate with an edit, and not with a respelling", async ({ page }) => {
  await expect(banner(page)).toContainText("keeps running");
  await expect(page.locator(".verdict")).toHaveText(["tolerated", "tolerated", "tolerated"]);
  await edit(page, "cpu: 1,", "cpu: 1000m,");
  await expect(banner(page)).toContainText("keeps running");
  await edit(page, "Oslo", "Rome");
  await expect(banner(page)).toContainText("will restartYou changed spec.containers[jenkins-master].env[TZ].value");
  await expect(page.locator(".differences li").first()).toContainText("−Europe/Oslo+Europe/Rome");
});

test("a pinned spec, pasted state and a dropped file are each a baseline", async ({ page }) => {
  await write(page, MINIMAL);
  await pin(page);
  await write(page, `${MINIMAL}spec: {service: {port: 80}}`);
  await expect(banner(page)).toContainText("keeps running");
  await expect(page.locator(".steps")).toContainText("apply Service jenkins-operator-http-ci");

  await page.getByLabel("Compared with").selectOption({ label: "an empty cluster" });
  await expect(banner(page)).toContainText("will be created");
  await pasteState(page, "kind: Pod\nitems: [");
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
  await open(page, "Workload identity, with ignore rules");
  const spec = await written(page);
  const lifecycle = /(?<= {2}lifecycle:)[^]*# set by the webhook/;
  for (const [before, after] of [
    [spec.match(lifecycle)[0], '# set by the webhook\n      volumes: ["azure-identity-token"]\n  serviceAccount'],
    ["\n    foreignChanges: Recreate # strict\n", '# strict\n    ignore:\n      envs: ["AZURE_FEDERATED_TOKEN_FILE"]\n      volumes'],
    ["\n    ignore:\n      envs:\n      - A # mine\n      volumes:\n    foreignChanges: Recreate", '- A # mine\n      - "AZURE_'],
    [" {foreignChanges: Recreate, ignore: {envs: [], volumes: [a]}}", 'volumes: [a, "azure-identity-token"]}}'],
  ]) {
    await open(page, "Workload identity, with ignore rules");
    await edit(page, spec.match(lifecycle)[0].replaceAll("\n", "\\n"), before.replaceAll("\n", "\\n"));
    await expect(banner(page)).toContainText("will restart");
    await page.getByRole("button", { name: "Add the suggested ignore rules" }).click();
    await expect(banner(page)).toContainText("keeps running");
    expect(await written(page)).toContain(after);
  }
});

test("an example has no verdict until it is edited, and then a restart lists its gates", async ({ page }) => {
  await open(page, "Production");
  await openTab(page, "Plan");
  await expectNoVerdict(page, "The spec has no edits yet");
  await edit(page, "2.568.2-lts", "2.568.3-lts");
  await expect(page.locator(".gates code")).toHaveText(["admission", "checkpoint", "rehearsal", "builds"]);
  await edit(page, "workload: StatefulSet", "lifecycle: {follows: {jenkins: dev/ci}, rehearsal: Never, drainTimeoutSeconds: 60}");
  await expect(page.locator(".gates li")).toContainText(["dev/ci has run each new version for 24 h", "admission", "checkpoint", "or 60 s have passed"]);
  await undo(page);
  await expect(page.locator(".gates code")).toHaveCount(4);
});

test("a pin keeps pasted state, and the user chooses between the two", async ({ page }) => {
  await write(page, fixture("demo/jenkins.yaml"));
  await pasteState(page, fixture("demo/live.yaml"));
  await pin(page);
  await expect(comparedWith(page)).toHaveText("the spec that you pinned");
  await page.getByLabel("Compared with").selectOption({ label: "the cluster state that you pasted" });
  await expect(banner(page)).toContainText("will restart");
});

test("a second paste can be compared with the first afterwards", async ({ page }) => {
  const offer = page.getByRole("button", { name: "Compare with the text that this replaced" });
  await write(page, MINIMAL);
  await expect(offer).toBeHidden();
  await write(page, `${MINIMAL}spec: {master: {annotations: {a: b}}}`);
  await offer.click();
  await expect(banner(page)).toContainText("will restart");
});

test("a spec in the box for cluster state gives no verdict, and neither does an empty list", async ({ page }) => {
  await pasteState(page, "apiVersion: v1\nkind: List\nitems: []");
  await expectNoVerdict(page, "has no objects");
  await pasteState(page, MINIMAL);
  await expectNoVerdict(page, "holds a spec, and no Pod");
});

test("a smaller claim, another class and another Jenkins' Pod each draw a warning", async ({ page }) => {
  const warnings = page.locator("#plan-report .warning");
  await edit(page, "  master:", "  persistence: {size: 1Gi, storageClassName: slow}\\n  master:");
  await expect(warnings).toContainText(["cannot change", "cannot shrink"]);

  await pasteState(page, fixture("demo/live.yaml"));
  await write(page, MINIMAL.replace("ci", "other"));
  await expect(warnings).toContainText(["has no Pod of the Jenkins default/other"]);
});
