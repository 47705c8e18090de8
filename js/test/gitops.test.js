// What Argo CD, Flux and GitHub Actions run of ours, without those programs themselves.
import assert from "node:assert/strict";
import { chmodSync, cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";

import { sort } from "jenkube";

import { binaries, root, run, succeed, temporaryFolder } from "./support.js";

const PATH = binaries + delimiter + process.env.PATH;
const SPEC = readFileSync(join(root, "fixtures/demo/jenkins.yaml"), "utf8");

test("the Argo CD component adds the sidecar and the health check, and its plugin protects the data", () => {
  const folder = temporaryFolder();
  cpSync(join(root, "deploy/argocd"), join(folder, "jenkube"), { recursive: true });
  const pod = { containers: [{ name: "argocd-repo-server", image: "argocd" }], volumes: [{ name: "plugins" }] };
  const argo = [
    { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "argocd-cm" }, data: { url: "theirs" } },
    { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "argocd-repo-server" }, spec: { template: { spec: pod } } },
  ];
  writeFileSync(join(folder, "argo.yaml"), argo.map((object) => JSON.stringify(object)).join("\n---\n"));
  writeFileSync(join(folder, "kustomization.yaml"), "{resources: [argo.yaml], components: [jenkube]}");
  const [settings, plugin, server] = sort(succeed("kustomize", ["build", folder])).manifests;
  assert.deepEqual([settings.metadata.name, ...Object.keys(settings.data)], ["argocd-cm", "resource.customizations.health.jenkins.io_Jenkins", "url"]);
  const { containers, volumes } = server.spec.template.spec;
  assert.deepEqual(containers.map(({ image }) => image), ["argocd", "registry.invalid/jenkube"]);
  assert.equal(volumes[0].configMap.name, plugin.metadata.name);

  const [shell, ...words] = sort(plugin.data["plugin.yaml"]).manifests[0].spec.generate.command;
  const source = { cwd: temporaryFolder(), env: { PATH, ARGOCD_APP_NAMESPACE: "build" } };
  assert.equal(run(shell, words, source).status, 1);
  writeFileSync(join(source.cwd, "my jenkins.yml"), SPEC);
  const isKept = ({ metadata: { annotations = {} } }) =>
    annotations["argocd.argoproj.io/sync-options"] === "Prune=false,Delete=false" && annotations["kustomize.toolkit.fluxcd.io/prune"] === "disabled";
  const kept = sort(succeed(shell, words, source)).manifests.filter(isKept);
  assert.deepEqual(kept.map(({ kind }) => kind), ["Secret", "ConfigMap", "PersistentVolumeClaim"]);
});

test("the Argo CD health check follows the conditions of the present spec", () => {
  const condition = (type, status) => `{type = "${type}", status = "${status}", message = "from ${type}"}`;
  for (const [status, expected] of [
    ["nil", "Progressing"],
    [`{observedGeneration = 1, conditions = {${condition("Ready", "True")}}}`, "Progressing"],
    [`{observedGeneration = 2, conditions = {${condition("Ready", "False")}}}`, "Progressing from Ready"],
    [`{observedGeneration = 2, conditions = {${condition("Ready", "True")}}}`, "Healthy from Ready"],
    [`{observedGeneration = 2, conditions = {${condition("Ready", "True")}, ${condition("Stalled", "True")}}}`, "Degraded from Stalled"],
    ['{observedGeneration = 2, conditions = {{type = "Ready", status = "False", reason = "Stopped", message = "m"}}}', "Suspended m"],
  ]) {
    const program = `obj = {metadata = {generation = 2}, status = ${status}}; h = dofile("health.lua"); print(h.status .. " " .. h.message)`;
    assert.ok(succeed("lua", ["-e", program], { cwd: join(root, "deploy/argocd") }).startsWith(expected), status);
  }
});

/** A repository with `files` on main, a stand-in for GitHub's command, and a way to run the action on a pull request. */
function repository(files) {
  const folder = temporaryFolder();
  const git = (...words) => succeed("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...words], { cwd: folder }).trim();
  const commit = (changed) => {
    for (const [name, text] of Object.entries(changed)) {
      mkdirSync(join(folder, name, ".."), { recursive: true });
      writeFileSync(join(folder, name), text);
      git("add", name);
    }
    git("commit", "-m", "Edit");
    return git("rev-parse", "HEAD");
  };
  git("init", "-b", "main");
  git("remote", "add", "origin", folder);
  const first = commit(files);
  // It keeps one comment, and knows where the pull request began.
  mkdirSync(join(folder, "bin"));
  const gh = `#!/bin/bash
    if [[ $2 == */compare/* ]]; then echo ${first}
    elif [[ $2 == --paginate ]]; then [[ ! -f comment ]] || echo 7; else echo "$4 $5" >request; cp "\${7#body=@}" comment; fi`;
  writeFileSync(join(folder, "bin/gh"), gh);
  chmodSync(join(folder, "bin/gh"), 0o755);
  const env = { PATH: join(folder, "bin") + delimiter + PATH, BASE: first, APPLIED_WITH: "jenkube", PULL_REQUEST: "3" };
  Object.assign(env, { GITHUB_REPOSITORY: "a/b", GITHUB_OUTPUT: "output", GITHUB_STEP_SUMMARY: "summary" });
  const act = (spec, head) => run(join(root, "action/comment.sh"), [], { cwd: folder, env: { ...env, SPEC: spec, PULL_REQUEST_HEAD: head } });
  return { git, commit, act, read: (name) => readFileSync(join(folder, name), "utf8") };
}

test("the action leaves out what others have merged, and plans a Kustomize overlay", () => {
  const labelled = (name) => `${SPEC}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}}}\n`;
  const overlay = (patches) => `resources: [../base]\npatches: [${patches}]\n`;
  const base = { "base/kustomization.yaml": "resources: [ci.yaml]\n", "base/ci.yaml": SPEC, "prod/kustomization.yaml": overlay("") };
  const { git, commit, act, read } = repository(base);
  git("checkout", "-b", "mine");
  const head = commit({ "prod/kustomization.yaml": overlay("{target: {kind: Jenkins}, patch: '- {op: add, path: /spec/master/additionalPlugins, value: [board]}'}") });
  git("checkout", "main");
  commit({ "base/ci.yaml": labelled("theirs").replace("2.568.2", "2.568.3") });
  git("checkout", "--detach");
  git("merge", "--no-ff", "-m", "Merge", "mine");
  for (const checkout of ["HEAD", "mine"]) {
    git("checkout", checkout);
    const ran = act("prod", head);
    assert.equal(ran.status, 0, ran.stderr);
    assert.ok(read("comment").includes("plugins[board]") && !/theirs|2\.568\.3/.test(read("comment")), read("comment"));
  }
});

test("the action comments a plan, edits its comment, and fails on a mistake", () => {
  const { commit, act, read } = repository({ "ci.yaml": SPEC });
  for (const [file, text, status, request, words, restarts] of [
    ["ci.yaml", SPEC.replace("2.568.2", "2.568.3"), 0, "POST repos/a/b/issues/3/comments", "will restart", true],
    ["ci.yaml", SPEC.replace("image:", "imgae:"), 1, "PATCH repos/a/b/issues/comments/7", "\n    error[unknown-field]", false],
    ["new one.yaml", SPEC, 0, "PATCH repos/a/b/issues/comments/7", "will be created", false],
  ]) {
    const ran = act(file, commit({ [file]: text }));
    assert.deepEqual([ran.status, read("request").trim()], [status, request], ran.stderr);
    assert.ok(read("comment").includes(words), read("comment"));
    assert.ok(read("output").endsWith(`restarts=${restarts}\n`));
  }
});
