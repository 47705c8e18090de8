// Adds a plan's suggested rules to `spec.lifecycle.ignore`. It only inserts, so comments stay.
import type { ChangeSpec, EditorState } from "@codemirror/state";
import type { SyntaxNode } from "@lezer/common";

import { pairOf, rootOf, textOf, valueOf } from "./tree.js";

interface Rules {
  [key: string]: string[] | Rules;
}

export function addIgnoreRules(state: EditorState, name: string, rules: Record<string, string[]>): ChangeSpec[] {
  const at = (node: SyntaxNode | undefined, ...keys: string[]): SyntaxNode | undefined =>
    keys.reduce((mapping, key) => valueOf(pairOf(state, mapping, key)), node);
  const resources = rootOf(state).getChildren("Document").map(valueOf);
  const isMeant = (resource: SyntaxNode | undefined): boolean =>
    textOf(state, at(resource, "kind")) === "Jenkins" && textOf(state, at(resource, "metadata", "name")) === name;
  const lifecycle = at(resources.find(isMeant), "spec", "lifecycle");
  return lifecycle ? merge(state, lifecycle, { ignore: rules }) : [];
}

function merge(state: EditorState, node: SyntaxNode, wanted: string[] | Rules): ChangeSpec[] {
  if (Array.isArray(wanted)) {
    const present = node.getChildren("Item").map((item) => textOf(state, valueOf(item)));
    const dash = node.name === "BlockSequence" ? "- " : "";
    return append(state, node, wanted.filter((rule) => !present.includes(rule)).map((rule) => dash + JSON.stringify(rule)));
  }
  const [changes, absent]: [ChangeSpec[], string[]] = [[], []];
  for (const [key, rules] of Object.entries(wanted)) {
    const pair = pairOf(state, node, key);
    const value = valueOf(pair);
    if (!pair) absent.push(...entry(key, rules, node.name === "BlockMapping"));
    else if (value && !value.name.endsWith("Literal")) changes.push(...merge(state, value, rules));
    // The key is there, with no value or with `null`.
    else changes.push({ from: pair.getChild(":")?.to ?? pair.to, to: value?.to, insert: ` ${flow(rules)}` });
  }
  return [...changes, ...append(state, node, absent)];
}

function entry(key: string, rules: string[] | Rules, isBlock: boolean): string[] {
  if (!isBlock || Array.isArray(rules)) return [`${key}: ${flow(rules)}`];
  return [`${key}:`, ...Object.entries(rules).flatMap(([inner, list]) => entry(inner, list, true).map((line) => `  ${line}`))];
}

function flow(rules: string[] | Rules): string {
  if (Array.isArray(rules)) return `[${rules.map((rule) => JSON.stringify(rule)).join(", ")}]`;
  return `{${Object.entries(rules).flatMap(([key, list]) => entry(key, list, false)).join(", ")}}`;
}

function append(state: EditorState, collection: SyntaxNode, entries: string[]): ChangeSpec[] {
  if (entries.length === 0) return [];
  const last = [...collection.getChildren("Pair"), ...collection.getChildren("Item")].at(-1);
  if (collection.name.startsWith("Flow")) {
    return [{ from: last?.to ?? collection.from + 1, insert: (last ? ", " : "") + entries.join(", ") }];
  }
  const start = (collection.firstChild ?? collection).from;
  const indent = " ".repeat(start - state.doc.lineAt(start).from);
  const end = collection.from + state.sliceDoc(collection.from, last?.to).trimEnd().length;
  return [{ from: state.doc.lineAt(end).to, insert: entries.map((line) => `\n${indent}${line}`).join("") }];
}
