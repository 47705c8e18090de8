// Looks fields up in the spec's JSON Schema.
import { schema } from "../../library/api.js";
import type { Path } from "./tree.js";

export interface Schema {
  $ref?: string;
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  type?: string | string[];
  description?: string;
  properties?: Record<string, Schema | undefined>;
  patternProperties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  enum?: (string | null)[];
  examples?: string[];
  const?: string;
  definitions?: Record<string, Schema | undefined>;
}

const ROOT = schema() as Schema;

/** With its reference followed. The field's own description wins. */
function resolved(field: Schema): Schema {
  const { $ref, allOf, anyOf, ...own } = field;
  const inner = $ref ? ROOT.definitions?.[$ref.replace("#/definitions/", "")] : (allOf ?? anyOf)?.[0];
  return inner ? { ...resolved(inner), ...own } : own;
}

export function schemaAt(path: Path): Schema | undefined {
  return path.reduce<Schema | undefined>((parent, key) => {
    const { items, properties = {}, patternProperties = {}, additionalProperties: other } = parent ?? {};
    const named = key !== null && Object.hasOwn(properties, key) ? properties[key] : undefined;
    const matching = Object.entries(patternProperties).find(([pattern]) => new RegExp(pattern).test(key ?? ""));
    const below = key === null ? items : (named ?? matching?.[1] ?? other);
    return typeof below === "object" ? resolved(below) : undefined;
  }, ROOT);
}

/** The values that a field takes, if they are few. */
export function choices(field: Schema): { word: string; description?: string }[] {
  if (field.oneOf) return field.oneOf.flatMap(choices);
  if (field.const !== undefined) return [{ word: field.const, description: field.description }];
  const words = typeOf(field) === "boolean" ? ["true", "false"] : (field.enum ?? field.examples ?? []);
  return words.filter((word) => word !== null).map((word) => ({ word }));
}

export function typeOf({ type = "string" }: Schema): string {
  const names: Record<string, string> = { object: "map", array: "list", string: "text" };
  return [type].flat().filter((name) => name !== "null").map((name) => names[name] ?? name).join(" or ");
}
