// `helm jenkube`.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import type { Diagnostic, Validation } from "../../generated/api.js";
import { baselines, choice, type Flags, PLAN_FLAGS, read, RENDERING_FLAGS } from "../command/flags.js";
import { describe, Exit, Failure, hasErrors, printed, report, reportValidation, runCommand } from "../command/terminal.js";
import { call, type File } from "../library/engine.js";
import "../library/node.js";
import { findSpecFile, type Known, split } from "./arguments.js";
import { chartOf, helm, type Run, withPostRenderer } from "./helm.js";
import { documents, helmOptions, postRender } from "./post-render.js";

const USAGE = `Helm, with each Jenkins resource of a chart expanded into its manifests

Usage:
  helm jenkube template [NAME] CHART
  helm jenkube install NAME CHART
  helm jenkube upgrade NAME CHART
  helm jenkube validate [NAME] CHART  [-o text|json]
  helm jenkube plan NAME CHART        [-o text|json|markdown] [--exit-code]
                                      [--live FILE | --from OLD_SPEC] [--plugins FILE]

CHART may also be a file with a Jenkins resource. \`plan\` says what \`upgrade\` would do.
Also --workload StatefulSet|Deployment|Pod, --cluster-domain DOMAIN and --lenient. Other flags are Helm's.
`;

const OWN_FLAGS: Partial<Record<string, Known>> = {
  template: {},
  install: {},
  upgrade: {},
  validate: { output: PLAN_FLAGS.output },
  plan: PLAN_FLAGS,
};

/** One command on one chart. */
class Job {
  private readonly rendering: Flags;
  private readonly flags: Flags;
  private readonly args: string[];
  /** A spec file that stands for the chart. Diagnostics then name its own lines. */
  private readonly spec: File | undefined;

  constructor(
    args: string[],
    known: Known,
    private readonly folder: string,
  ) {
    const { flags: rendering, rest } = split(args, RENDERING_FLAGS);
    const { flags, rest: helmArgs } = split(rest, known);
    if (helmArgs.some((word) => word.startsWith("--post-renderer"))) {
      throw new Failure("Helm runs one post-renderer, and here that is jenkube's", Exit.usage);
    }
    const index = findSpecFile(helmArgs);
    const specFile = helmArgs[index];
    this.spec = specFile === undefined ? undefined : read(specFile);
    this.args = helmArgs.map((word, at) => (at === index ? chartOf(word, folder) : word));
    [this.rendering, this.flags] = [rendering, flags];
  }

  private get options(): ReturnType<typeof helmOptions> {
    return helmOptions(this.rendering, process.env.HELM_NAMESPACE);
  }

  private run(command: string[], captures: boolean): Run {
    const checked = this.spec && call<Validation>("validate", [this.spec], this.options, {}).diagnostics;
    if (checked && hasErrors(checked)) return { exitCode: Exit.failure, stdout: "", input: "", diagnostics: checked };
    const run = withPostRenderer([...command, ...this.args], this.rendering, this.folder, captures);
    return { ...run, diagnostics: checked ?? run.diagnostics };
  }

  passOn(command: string): number {
    const { exitCode, diagnostics } = this.run([command], false);
    return failWith(diagnostics, exitCode);
  }

  validate(): number {
    const format = choice(this.flags, "output", ["text", "json"]) ?? "text";
    const { exitCode, diagnostics } = this.run(["template"], true);
    return exitCode === 0 || hasErrors(diagnostics) ? reportValidation(diagnostics, format) : exitCode;
  }

  plan(): number {
    const format = choice(this.flags, "output", ["text", "json", "markdown"]) ?? "text";
    const files = baselines(this.flags);
    const isOffline = files.some(({ role }) => role !== "plugins");
    // A dry run of the upgrade itself honours --reuse-values and `lookup`.
    const run = this.run(isOffline ? ["template"] : ["upgrade", "--install", "--dry-run=server", "--output=json"], true);
    if (run.exitCode !== 0) return failWith(run.diagnostics, run.exitCode);
    if (!isOffline) files.push(deployedManifests(run.stdout));
    files.push(...(this.spec ? [this.spec] : documents(run.input)));
    return report(printed("plan", files, this.options, format), this.flags["exit-code"] === true);
  }
}

function failWith(diagnostics: Diagnostic[], exitCode: number): number {
  process.stderr.write(describe(diagnostics));
  return exitCode;
}

function deployedManifests(dryRun: string): File {
  // Helm may first print what it pulled.
  const { name, version } = JSON.parse(dryRun.slice(dryRun.search(/^\{/m))) as { name: string; version: number };
  if (version === 1) return { role: "release", name, content: "" };
  // The last revision may be one that failed.
  const history = JSON.parse(output(["history", name, "--output=json"])) as { revision: number; status: string }[];
  const deployed = history.filter(({ status }) => status === "deployed").at(-1);
  const content = deployed ? output(["get", "manifest", name, `--revision=${String(deployed.revision)}`]) : "";
  return { role: "release", name: `the release ${name}`, content };
}

function output(args: string[]): string {
  const { status, stdout, stderr } = helm(args);
  if (status !== 0) throw new Failure(`\`helm ${args.join(" ")}\` failed: ${stderr.trim()}`);
  return stdout;
}

runCommand(([command = "help", ...args]) => {
  if (command === "post-render") return postRender(args);
  if ([command, ...args].some((word) => word === "-h" || word === "--help") || command === "help") {
    process.stdout.write(USAGE);
    return Exit.success;
  }
  const known = Object.hasOwn(OWN_FLAGS, command) ? OWN_FLAGS[command] : undefined;
  if (!known) throw new Failure(`there is no command \`${command}\`; see helm jenkube --help`, Exit.usage);
  // Helm gets the signal too, and the folder below, which may hold Secrets, is removed once it has ended.
  process.on("SIGINT", () => undefined);
  const folder = mkdtempSync(join(tmpdir(), "helm-jenkube-"));
  try {
    const job = new Job(args, known, folder);
    if (command === "validate") return job.validate();
    return command === "plan" ? job.plan() : job.passOn(command);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
});
