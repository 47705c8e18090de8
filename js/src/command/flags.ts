// Flags that the command and the Helm plugin share, and the files that they name.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";

import type { Options, Role } from "../../generated/api.js";
import type { File } from "../library/engine.js";
import { Exit, Failure } from "./terminal.js";

export const RENDERING_FLAGS = {
  workload: { type: "string" },
  "cluster-domain": { type: "string" },
  lenient: { type: "boolean" },
} as const;

export const PLAN_FLAGS = {
  output: { type: "string", short: "o" },
  live: { type: "string" },
  from: { type: "string" },
  plugins: { type: "string" },
  "exit-code": { type: "boolean" },
  "show-values": { type: "boolean" },
} as const;

export type Flags = Partial<Record<string, string | string[] | boolean>>;

export function text(flags: Flags, name: string): string | undefined {
  const value = flags[name];
  return typeof value === "string" && value !== "" ? value : undefined;
}

export function choice<const T extends string>(flags: Flags, name: string, choices: readonly T[]): T | undefined {
  const given = text(flags, name);
  const chosen = choices.find((word) => word.toLowerCase() === given?.toLowerCase());
  if (given === undefined || chosen !== undefined) return chosen;
  throw new Failure(`--${name} must be one of ${choices.join(", ")}`, Exit.usage);
}

export function renderingOptions(flags: Flags): Options {
  return {
    workload: choice(flags, "workload", ["Pod", "StatefulSet", "Deployment"]),
    clusterDomain: text(flags, "cluster-domain"),
    lenient: flags.lenient === true,
  };
}

/** The files of `--live`, `--from` and `--plugins`. */
export function baselines(flags: Flags): File[] {
  if (flags.live && flags.from) throw new Failure("give --live or --from, not both", Exit.usage);
  return (["live", "from", "plugins"] as const).flatMap((role) => {
    const path = text(flags, role);
    return path === undefined ? [] : [read(path, role)];
  });
}

let hasReadStdin = false;

export function read(path: string, role: Role = "input"): File {
  const isStdin = path === "-";
  if (isStdin && hasReadStdin) throw new Failure("`-` can be given only once", Exit.usage);
  hasReadStdin ||= isStdin;
  const name = isStdin ? "<stdin>" : path;
  try {
    return { role, name, content: readFileSync(isStdin ? 0 : path) };
  } catch (error) {
    throw new Failure(`cannot read ${name}: ${(error as Error).message}`);
  }
}

/** A file, or the YAML and JSON files in a folder and below it, as the native command reads them. */
export function readAll(path: string): File[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [read(path)];
  const files = manifestsIn(path);
  const kustomization = files.find((file) => basename(file).startsWith("kustomization."));
  if (kustomization) {
    throw new Failure(
      `${kustomization} belongs to Kustomize: pipe what \`kubectl kustomize ${dirname(kustomization)}\` prints into jenkube, with \`-\` as the file`,
    );
  }
  if (files.length === 0) throw new Failure(`the folder ${path} has no .yaml, .yml or .json file`);
  return files.map((file) => read(file));
}

function manifestsIn(folder: string): string[] {
  const entries = readdirSync(folder, { withFileTypes: true }).filter((entry) => !entry.name.startsWith("."));
  entries.sort((one, other) => (one.name < other.name ? -1 : 1));
  return entries.flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return manifestsIn(path);
    return /\.(ya?ml|json)$/i.test(entry.name) ? [path] : [];
  });
}
