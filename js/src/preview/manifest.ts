// The parts of rendered objects that the views read. Objects that pass through may have any shape.
import type { Rendered } from "../library/api.js";

export interface Manifest {
  kind: string;
  name: string;
  namespace: string;
  /** Stays the same while the spec is edited. */
  id: string;
  object: unknown;
  yaml: string;
}

/** Every value at a path such as `spec.volumes.name`, through any lists on the way. */
export function valuesAt(value: unknown, path: string): unknown[] {
  const below = (parent: unknown, key: string): unknown =>
    typeof parent === "object" && parent !== null ? (parent as Record<string, unknown>)[key] : undefined;
  return path.split(".").reduce((values, key) => values.flatMap((parent) => below(parent, key) ?? []), [value]);
}

export const textsAt = (value: unknown, path: string): string[] =>
  valuesAt(value, path).filter((found) => typeof found === "string");

export function manifestsOf({ manifests, yaml }: Rendered): Manifest[] {
  const texts = yaml.split(/(?:^|(?<=\n))---\n/).slice(1);
  const seen = new Map<string, number>();
  return manifests.map((object, index) => {
    const [kind = "", name = "", namespace = ""] = ["kind", "metadata.name", "metadata.namespace"].map((path) => textsAt(object, path)[0]);
    const identity = `${kind}/${namespace}/${name}`;
    const repeats = seen.get(identity) ?? 0;
    seen.set(identity, repeats + 1);
    return { kind, name, namespace, id: `${identity}/${String(repeats)}`, object, yaml: texts[index] ?? "" };
  });
}
