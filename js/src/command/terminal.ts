// Diagnostics as text, and the exit codes of the native command.
import type { Diagnostic, Format, Operation, Options, Printed } from "../../generated/api.js";
import { call, type Extras, type File } from "../library/engine.js";

export const Exit = { success: 0, failure: 1, usage: 2, changes: 3, restart: 4 } as const;

/** Ends the command with a message. */
export class Failure extends Error {
  constructor(
    message: string,
    readonly exitCode: number = Exit.failure,
  ) {
    super(message);
  }
}

export function runCommand(main: (args: string[]) => number): void {
  // A reader that has seen enough, as `head` does, is no failure.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
  });
  try {
    process.exitCode = main(process.argv.slice(2));
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    process.stderr.write(`error: ${error.message}\n`);
    process.exitCode = error.exitCode;
  }
}

export const hasErrors = (diagnostics: Diagnostic[]): boolean => diagnostics.some(({ severity }) => severity === "error");

export function describe(diagnostics: Diagnostic[]): string {
  const texts = diagnostics.map(({ severity, code, message, file, line, column, endColumn, sourceLine, path, help }) => {
    const lines = [`${severity}[${code}]: ${message}`];
    if (file != null) lines.push(`  --> ${[file, line, column].filter((part) => part != null).join(":")}`);
    if (sourceLine != null && column != null) {
      const underline = "^".repeat(Math.max(1, (endColumn ?? column) - column));
      lines.push(`   | ${sourceLine.replace(/\p{Cc}/gu, " ")}`, `   | ${" ".repeat(column - 1)}${underline} ${path}`);
    } else if (path) {
      lines.push(`   = note: at ${path}`);
    }
    if (help != null) lines.push(`   = help: ${help}`);
    return `${lines.join("\n")}\n\n`;
  });
  return texts.join("");
}

export function printed(operation: Operation, files: File[], options: Options, format: Format, extras: Extras = {}): Printed {
  const { FORCE_COLOR, CLICOLOR_FORCE, NO_COLOR } = process.env;
  const wantsColor = !NO_COLOR && (process.stdout.isTTY || Boolean(CLICOLOR_FORCE ?? FORCE_COLOR));
  const empty = { output: "", summary: "", hasChanges: false, restarts: false, isBlocked: false };
  const shown = format === "text" && wantsColor ? "colored" : format;
  return call<Printed>(operation, files, options, empty, { ...extras, format: shown });
}

/** Prints a result, and returns the exit code. */
export function report({ output, diagnostics, hasChanges, restarts, isBlocked }: Printed, wantsExitCode = false): number {
  process.stderr.write(describe(diagnostics));
  if (hasErrors(diagnostics)) return Exit.failure;
  process.stdout.write(output);
  if (!wantsExitCode || !hasChanges) return Exit.success;
  if (isBlocked) return Exit.failure;
  return restarts ? Exit.restart : Exit.changes;
}

/** JSON goes to standard output, and text to standard error. */
export function reportValidation(diagnostics: Diagnostic[], format: Format): number {
  if (format === "json") process.stdout.write(`${JSON.stringify({ diagnostics }, null, 2)}\n`);
  else process.stderr.write(describe(diagnostics));
  return hasErrors(diagnostics) ? Exit.failure : Exit.success;
}
