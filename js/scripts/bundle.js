// Bundles the npm package into dist/, and the Helm plugin into helm-plugin/ and its archives.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";

import { build } from "esbuild";

const WASM = "generated/jenkube_bg.wasm";
const common = { bundle: true, target: "es2022", logLevel: "warning" };
const forNode = { ...common, platform: "node", format: "cjs", target: "node20" };
for (const folder of ["dist", "helm-plugin", "generated/jenkube-for-helm4"]) {
  rmSync(folder, { recursive: true, force: true });
}

await Promise.all([
  build({ ...forNode, entryPoints: ["src/library/node.ts"], outfile: "dist/index.cjs" }),
  build({ ...forNode, entryPoints: ["src/command/main.ts"], outfile: "dist/bin.cjs", banner: { js: "#!/usr/bin/env node" } }),
  build({ ...forNode, entryPoints: ["src/helm/main.ts"], outfile: "helm-plugin/plugin.cjs" }),
  build({
    ...common,
    entryPoints: ["src/library/browser.ts"],
    outfile: "dist/browser.js",
    format: "esm",
    define: { WASM_BASE64: JSON.stringify(readFileSync(WASM, "base64")) },
  }),
]);
chmodSync("dist/bin.cjs", 0o755);
// One instance of the module, whether a program imports it or requires it.
writeFileSync("dist/index.js", 'export * from "./index.cjs";\n');

const declarations = readFileSync("generated/declarations/src/library/api.d.ts", "utf8");
for (const [types, code] of [["d.ts", "js"], ["d.cts", "cjs"]]) {
  writeFileSync(`dist/index.${types}`, declarations.replaceAll("../../generated/api.js", `./types.${code}`));
  cpSync("generated/api.d.ts", `dist/types.${types}`);
}

cpSync("helm", "helm-plugin", { recursive: true });
for (const folder of ["dist", "helm-plugin"]) {
  cpSync(WASM, `${folder}/jenkube.wasm`);
  cpSync("../LICENSE", `${folder}/LICENSE`);
}

// Helm 3 installs only a flat archive, and Helm 4 only one with a folder of the archive's name.
execFileSync("tar", ["-czf", "../jenkube-for-helm3.tgz", ...readdirSync("helm-plugin")], { cwd: "helm-plugin" });
cpSync("helm-plugin", "generated/jenkube-for-helm4", { recursive: true });
execFileSync("tar", ["-czf", "../jenkube-for-helm4.tgz", "jenkube-for-helm4"], { cwd: "generated" });
