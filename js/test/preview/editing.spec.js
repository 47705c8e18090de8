import { readFileSync } from "node:fs";

import { expect } from "@playwright/test";
import { render } from "jenkube";

import { edit, fillBox, MINIMAL, open, openTab, test, undo, write, written } from "./fixtures.js";

test("the manifests follow each edit, in either order, and download as the command prints them", async ({ page }) => {
  await openTab(page, "Manifests");
  await write(page, MINIMAL.trimEnd());
  await page.keyboard.type("-east");
  await expect(page.locator("#manifest-list pre:visible")).toContainText("name: jenkins-ci-east\n");
  await expect(page.locator("#manifest-list h2").first()).toHaveText("Secret");
  await page.getByLabel("Order").selectOption("uninstall");
  await expect(page.locator("#manifest-list h2").first()).toHaveText("Service");

  const expected = render(await written(page), { order: "uninstall" }).yaml;
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "Download" }).click()]);
  expect(readFileSync(await download.path(), "utf8")).toBe(expected);
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.getByRole("button", { name: "Copy all" }).click();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(expected);
});

test("a mistake is underlined where it stands, even after an emoji", async ({ page }) => {
  await openTab(page, "Manifests");
  await write(page, `${MINIMAL}spec:\n  master: {labels: {a: b}, annotations: {a: 🎉🎉}, plugins: []}\n`);
  await edit(page, "plugins", "plugns");
  await expect(page.locator("#editor .cm-line").nth(5).locator(".cm-lintRange-error")).toHaveText("plugns");
  await expect(page.locator(".cm-lintRange")).toHaveCount(1);
  await expect(page.locator("#problems")).toContainText("error, line 6unknown field plugnsdid you mean plugins?");
  await expect(page.locator("#stale")).toBeVisible();
  await page.locator("#problems .problem").click();
  for (let moves = 0; moves < 4; moves++) await page.keyboard.press("ArrowRight");
  await page.keyboard.type("i");
  await expect(page.locator("#problems")).toHaveText("No problems");
  await expect(page.locator("#stale")).toBeHidden();
});

test("completion offers the fields and the words of the place", async ({ page }) => {
  const options = page.locator(".cm-completionLabel", { hasNotText: "termination" });
  const container = "spec:\n  master:\n    containers:\n    - name: jenkins-master\n";
  const inline = "spec:\n  configurationAsCode:\n    inline:\n";
  for (const [before, typed, expected] of [
    ["spec:\n  ", "slav", ["slaveService"]],
    [`${container}      image: a\n      `, "imag", ["imagePullPolicy"]],
    [`${container}      env:\n        - name: A\n        - `, "valueF", ["valueFrom"]],
    [`${container}      env:\n      - name: A\n    `, "nodeSel", ["nodeSelector"]],
    ["spec:\n  workload:", " ", ["Deployment", "Pod", "StatefulSet"]],
    ["spec:\n  master:\n    containers:\n    - name:", " ", ["jenkins-master"]],
    [`${container}      resources:\n        limits:\n          cpu: 1\n          `, "m", ["memory"]],
    [`${container}      imagePullPolicy: Always\n      `, "imag", ["image"]],
    ["spec:\n  master:\n    tolerations:\n    - operator:", " ", ["Equal", "Exists"]],
    [`${inline}      a.yaml:\n        `, "uncl", ["unclassified"]],
    [`${inline}      a.yaml:\n        jenkins:\n          securityRealm:\n            `, "oi", ["oic"]],
    [`${inline}      a.yml:\n        unclassified:\n          globalLibraries:\n            libraries:\n            - `, "def", ["defaultVersion"]],
    [`${inline}      a.yaml: {jenkins: {`, "sys", ["systemMessage"]],
    ["spec: {service: {port: 80, ", "nodeP", ["nodePort", "healthCheckNodePort", "allocateLoadBalancerNodePorts"]],
  ]) {
    await write(page, MINIMAL + before);
    await page.keyboard.type(typed);
    await expect(options, before).toHaveText(expected);
  }
  await write(page, MINIMAL);
  await page.keyboard.type("spec:\nrole");
  await options.filter({ hasText: "roles" }).click();
  expect(await written(page)).toBe(`${MINIMAL}spec:\n  roles:\n    - `);
  await expect(options).toHaveText(["apiGroup", "kind", "name"]);
});

test("pointing at a field shows its description", async ({ page }) => {
  await page.locator("#editor .cm-content").getByText("resources", { exact: true }).hover();
  await expect(page.locator(".hover-help")).toContainText("Requests and limits.");
});

test("a click in the diagram opens the manifest, and so does the keyboard", async ({ page }) => {
  await open(page, "Vertical autoscaling");
  await expect(page.locator("#diagram").getByRole("button", { name: "VerticalPodAutoscaler" })).toContainText("sizes StatefulSet jenkins-ci");
  await expect(page.locator("#diagram").getByRole("button", { name: "Service jenkins-operator-http-ci" })).toContainText("selects StatefulSet");
  await page.locator("#diagram").getByRole("button", { name: "RoleBinding" }).click();
  await expect(page.locator("pre", { hasText: "kind: RoleBinding" })).toBeInViewport();

  await page.locator("#editor .cm-content").focus();
  for (const key of ["Escape", "Tab", "ArrowLeft"]) await page.keyboard.press(key);
  await expect(page.getByRole("tab", { name: "Diagram" })).toBeFocused();
  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  await expect(page.locator("summary:focus")).toContainText("jenkins-operator-credentials-ci");
});

test("spec text is never HTML", async ({ page }) => {
  const markup = "<img src=x onerror=alert(1)>";
  await openTab(page, "Plan");
  await write(page, MINIMAL);
  await page.getByRole("button", { name: "Pin this spec" }).click();
  await write(page, `${MINIMAL}spec: {master: {annotations: {a: "${markup}"}}}\n---\n{apiVersion: v1, kind: "${markup}", metadata: {name: "${markup}"}}`);
  for (const tab of ["Plan", "Manifests", "Diagram"]) {
    await openTab(page, tab);
    await expect(page.getByRole("tabpanel", { name: tab })).toContainText(markup);
  }
  await write(page, `${MINIMAL}"${markup}": 1`);
  await expect(page.locator("#problems")).toContainText(markup);
  await expect(page.locator('img[src="x"]')).toHaveCount(0);
});

test("every example fits 390 px in every view, and only one has problems", async ({ page }) => {
  await page.setViewportSize({ width: 390, height: 800 });
  const examples = await page.locator("#example-list button").allTextContents();
  expect(examples).toHaveLength(6);
  for (const example of examples) {
    await open(page, example);
    await expect(page.locator("#problems .problem")).toHaveCount(example.includes("mistakes") ? 5 : 0);
    for (const tab of ["Manifests", "Plan", "Diagram"]) {
      await openTab(page, tab);
      expect(await page.evaluate(() => document.documentElement.scrollWidth), `${example}, ${tab}`).toBe(390);
    }
  }
});

test("the theme follows the system until it is chosen", async ({ page }) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(15, 20, 26)");
  await page.getByRole("button", { name: "Light" }).click();
  await page.reload();
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(255, 255, 255)");
});

test("the chart's values are imported, with a word on each key that is left out", async ({ page }) => {
  const before = await written(page);
  await page.getByRole("button", { name: "Import…" }).click();
  const accept = page.getByRole("button", { name: "Open the spec" });
  await fillBox(page, "import-values", "controller: [");
  await expect(accept).toBeDisabled();
  await page.setViewportSize({ width: 390, height: 800 });
  await fillBox(page, "import-values", "controller:\n  image: {tag: lts}\n  <b>agentListenerLoadBalancerSourceRangs</b>: NodePort\n");
  await page.getByLabel("Release", { exact: true }).fill("ci");
  const report = page.locator("#import-report");
  await expect(report).toContainText("line 3 controller.<b>agentListenerLoadBalancerSourceRangs</b> is left out");
  await expect(page.locator("#import-values .cm-gutterElement:visible")).toHaveText(["1", "2", "3", "4"]);
  expect(await report.evaluate((list) => list.scrollWidth - list.clientWidth)).toBe(0);
  await accept.click();
  await expect(page.locator("#manifest-list")).toContainText("ci-jenkins-agent");
  await undo(page);
  expect(await written(page)).toBe(before);
});

test("the diagram has the backups and the agents", async ({ page }) => {
  const node = (name) => page.locator("#diagram").getByLabel(name, { exact: true });
  const cache = "{name: cache, persistentVolumeClaim: {claimName: maven-cache}}";
  await openTab(page, "Diagram");
  await write(page, `${MINIMAL}spec: {persistence: {backup: {}}}`);
  await expect(node("CronJob jenkube-backup-ci")).toContainText(/backs up PersistentVolumeClaim jenkins-operator-home-ci\s+writes to PersistentVolumeClaim jenkins-operator-backup-ci/);
  await expect(node("StatefulSet jenkins-ci")).toContainText("starts Agent default");
  const backup = "{repository: 's3:https://s3.example.com/ci', secret: restic}";
  await write(page, `${MINIMAL}spec: {persistence: {backup: ${backup}}, agents: {namespace: builds, templates: [{name: maven, spec: {volumes: [${cache}]}}]}}`);
  await expect(node("CronJob jenkube-backup-ci")).toContainText(/reads Secret restic.*writes to Repository s3:https:\/\/s3.example.com\/ci/s);
  await expect(node("Agent builds/maven")).toContainText("mounts PersistentVolumeClaim maven-cache");
  await expect(node("Agent default")).toHaveCount(0);
});

test("keys that a list's item has further down are not offered", async ({ page }) => {
  await write(page, `${MINIMAL}spec:\n  master:\n    containers:\n    - \n      image: a`);
  for (const key of ["ArrowUp", "End"]) await page.keyboard.press(key);
  await page.keyboard.type("imag");
  await expect(page.locator(".cm-completionLabel", { hasText: /^image/ })).toHaveText(["imagePullPolicy"]);
});

test("Enter starts a new line unless a completion was chosen", async ({ page }) => {
  for (const [keys, ending] of [[["Enter"], /Stateful\n +$/], [["ArrowDown", "Enter"], /StatefulSet$/]]) {
    await write(page, `${MINIMAL}spec:\n  workload: `);
    await page.keyboard.type("Stateful");
    await expect(page.locator(".cm-completionLabel")).toHaveText(["StatefulSet"]);
    // The list takes no key in its first moments.
    await page.waitForTimeout(200);
    for (const key of keys) await page.keyboard.press(key);
    expect(await written(page)).toMatch(ending);
  }
});

test("one click fixes a key, a word or a quantity", async ({ page }) => {
  const spec = (key, word, size) => `${MINIMAL}spec:\n  ${key}: {size: '${size}'} # 🎉\n  workload: ${word}`;
  await write(page, spec("persistance", "statefulset", "8GB"));
  for (const replacement of ["persistence", "'8Gi'", "StatefulSet"]) {
    await page.getByRole("button", { name: `Fix: write ${replacement}` }).click();
  }
  await expect(page.locator("#problems")).toHaveText("No problems");
  expect(await written(page)).toBe(spec("persistence", "StatefulSet", "8Gi"));
});

test("the manifests of an earlier text cannot be copied or downloaded", async ({ page }) => {
  await openTab(page, "Manifests");
  const offered = page.locator("#manifests button:visible:enabled");
  await expect(offered).toHaveCount(3);
  await edit(page, "spec:", "sepc:");
  await expect(page.locator("#manifest-list summary")).not.toHaveCount(0);
  await expect(offered).toHaveCount(0);
});

for (const width of [1280, 390]) {
  test(`at ${width} px, a click in the diagram scrolls to the top of its manifest`, async ({ page }) => {
    await page.setViewportSize({ width, height: 800 });
    await open(page, "Production");
    for (const name of ["Ingress jenkins-ci", "Role jenkins-operator-ci"]) {
      await openTab(page, "Diagram");
      await page.locator("#diagram").getByRole("button", { name, exact: true }).click();
      const top = Math.max(0, (await page.locator("#manifests").boundingBox()).y);
      expect(Math.abs((await page.locator("summary:focus").boundingBox()).y - top), name).toBeLessThan(4);
    }
  });
}
