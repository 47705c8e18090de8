// The `jenkube` command of the npm package: those of the native one that need no cluster.
import { parseArgs, type ParseArgsConfig } from "node:util";

import type { Validation } from "../../generated/api.js";
import crd from "../../generated/crd.json";
import kustomize from "../../generated/kustomize.json";
import schema from "../../generated/schema.json";
import { version } from "../../package.json";
import { call } from "../library/engine.js";
import "../library/node.js";
import { baselines, choice, type Flags, PLAN_FLAGS, readAll, RENDERING_FLAGS, renderingOptions, text } from "./flags.js";
import { catalogs, plugins } from "./plugins.js";
import { Exit, Failure, printed, report, reportValidation, runCommand } from "./terminal.js";

const USAGE = `See what a change will do to Jenkins before it happens

Usage:
  jenkube init [NAME]       [--host HOST]
  jenkube render FILE...    [-o yaml|json] [--order install|uninstall]
  jenkube validate FILE...  [-o text|json]
  jenkube plan FILE         --live FILE | --from OLD_SPEC
                            [--plugins FILE] [-o text|json|markdown] [--exit-code]
                            [--show-values] [--applied-with jenkube|manifests]
  jenkube sort FILE...      [-o yaml|json] [--order install|uninstall]
  jenkube convert FILE      [-o yaml|json]
  jenkube import FILE...    [--release NAME] [-o yaml|json]
  jenkube plugins lock FILE      --catalog FILE [--jenkins-version VERSION] [--write]
                                 [--upgrade[=NAME,...]] [-o text|markdown]
  jenkube plugins audit FILE...  --catalog FILE [--jenkins-version VERSION] [-o text|json]
  jenkube krm | schema [--kustomize] | crd

Also -n NAMESPACE, --lenient, --workload Pod|StatefulSet|Deployment and --cluster-domain DOMAIN.
A FILE of - is standard input. Whatever talks to a cluster needs the native command.
`;

const FLAGS = {
  ...RENDERING_FLAGS,
  ...PLAN_FLAGS,
  "applied-with": { type: "string" },
  order: { type: "string" },
  host: { type: "string" },
  kustomize: { type: "boolean" },
  upgrade: { type: "string" },
  release: { type: "string" },
  catalog: { type: "string", multiple: true },
  "jenkins-version": { type: "string" },
  write: { type: "boolean", short: "w" },
  namespace: { type: "string", short: "n" },
  help: { type: "boolean", short: "h" },
  version: { type: "boolean", short: "V" },
} satisfies ParseArgsConfig["options"];

const RENDERING = ["workload", "cluster-domain"];
const COMMANDS = {
  init: { mostFiles: 1, flags: ["host"] },
  render: { mostFiles: Infinity, flags: [...RENDERING, "output", "order"] },
  validate: { mostFiles: Infinity, flags: [...RENDERING, "output"] },
  plan: { mostFiles: 1, flags: [...RENDERING, ...Object.keys(PLAN_FLAGS), "applied-with"] },
  sort: { mostFiles: Infinity, flags: ["output", "order"] },
  convert: { mostFiles: 1, flags: ["output"] },
  import: { mostFiles: Infinity, flags: ["output", "release"] },
  "plugins lock": { mostFiles: 1, flags: ["jenkins-version", "write", "upgrade", "output"] },
  "plugins audit": { mostFiles: Infinity, flags: ["jenkins-version", "output"] },
  krm: { mostFiles: 0, flags: RENDERING },
  schema: { mostFiles: 0, flags: ["kustomize"] },
  crd: { mostFiles: 0, flags: [] as string[] },
};

const isCommand = (name: string): name is keyof typeof COMMANDS => Object.hasOwn(COMMANDS, name);
const wrongUsage = (message: string): Failure => new Failure(`${message}; see jenkube --help`, Exit.usage);

function parse(args: string[]): { values: Flags; positionals: string[] } {
  try {
    // parseArgs has no flag whose value is optional.
    return parseArgs({ args: args.map((word) => (word === "--upgrade" ? "--upgrade=" : word)), options: FLAGS, allowPositionals: true });
  } catch (error) {
    throw wrongUsage((error as Error).message.split(". ")[0] ?? "");
  }
}

function print(output: string): number {
  process.stdout.write(output);
  return Exit.success;
}

runCommand((args) => {
  const { values: flags, positionals } = parse(args);
  const words = positionals[0] === "plugins" ? 2 : 1;
  const [command, paths] = [positionals.slice(0, words).join(" "), positionals.slice(words)];
  if (flags.help || command === "help") return print(USAGE);
  if (flags.version) return print(`jenkube ${version}\n`);
  if (!isCommand(command)) throw wrongUsage(command ? `this package has no command \`${command}\`` : "name a command");
  const { mostFiles, flags: allowed } = COMMANDS[command];
  const stray = Object.keys(flags).find((flag) => ![...allowed, "namespace", "lenient", "catalog"].includes(flag));
  if (stray) throw wrongUsage(`\`${command}\` takes no --${stray}`);
  if (paths.length > mostFiles) throw wrongUsage(`too many files for \`${command}\``);
  if (command === "init") {
    const extras = { name: paths[0] ?? "ci", host: text(flags, "host") };
    return report(printed(command, [], { namespace: text(flags, "namespace") }, "yaml", extras));
  }
  if (paths.length === 0 && mostFiles > 0) throw wrongUsage("name a file");
  if (command === "schema") return print(flags.kustomize ? kustomize : schema);
  if (command === "crd") return print(crd);
  if (command === "plan" && !flags.live && !flags.from) throw wrongUsage("give --live or --from");

  const order = choice(flags, "order", ["install", "uninstall"]);
  const options = { ...renderingOptions(flags), namespace: text(flags, "namespace"), release: text(flags, "release"), order };
  const files = (command === "krm" ? ["-"] : paths).flatMap(readAll).concat(catalogs(flags));
  if (command === "plugins lock" || command === "plugins audit") {
    return plugins(command === "plugins lock" ? "lock" : "audit", files, flags, options);
  }
  if (command === "validate") {
    const format = choice(flags, "output", ["text", "json"]) ?? "text";
    return reportValidation(call<Validation>(command, files, options, {}).diagnostics, format);
  }
  if (command === "plan") {
    const format = choice(flags, "output", ["text", "json", "markdown"]) ?? "text";
    const appliedWith = choice(flags, "applied-with", ["jenkube", "manifests"]);
    const planning = { ...options, appliedWith, showValues: flags["show-values"] === true };
    return report(printed(command, [...files, ...baselines(flags)], planning, format), flags["exit-code"] === true);
  }
  return report(printed(command, files, options, choice(flags, "output", ["yaml", "json"]) ?? "yaml"));
});
