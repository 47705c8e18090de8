// Parts the plugin's flags from those that are Helm's.
import { statSync } from "node:fs";

import type { Flags } from "../command/flags.js";
import { Exit, Failure } from "../command/terminal.js";

export type Known = Record<string, { type: "string" | "boolean"; short?: string }>;

/** Helm's flags whose value may be a YAML or JSON file. */
const FILE_FLAG = /^(-f|--values|--set(-[a-z]+)?|--[a-z-]*config|-s|--show-only|--description)$/;

export function split(args: string[], known: Known): { flags: Flags; rest: string[] } {
  const [flags, rest, pending]: [Flags, string[], string[]] = [{}, [], [...args]];
  for (let word = pending.shift(); word !== undefined; word = pending.shift()) {
    const [, long, short, inline] = /^(?:--([^=]+)|-(\w))(?:=?(.+))?$/s.exec(word) ?? [];
    const found = Object.entries(known).find(([name, flag]) => name === long || (short && flag.short === short));
    if (!found) {
      rest.push(word);
      continue;
    }
    const [name, { type }] = found;
    flags[name] = type === "boolean" ? inline !== "false" : (inline ?? pending.shift());
    if (flags[name] === undefined) throw new Failure(`--${name} needs a value`, Exit.usage);
  }
  return { flags, rest };
}

/** The index of a spec file that stands where Helm expects a chart, or -1. */
export function findSpecFile(args: string[]): number {
  return args.findIndex(
    (word, index) =>
      /\.(ya?ml|json)$/.test(word) &&
      !FILE_FLAG.test(args[index - 1] ?? "") &&
      statSync(word, { throwIfNoEntry: false })?.isFile(),
  );
}
