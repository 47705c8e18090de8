// What the diagram shows although no manifest describes it: agents, and a repository of backups.
import { sort } from "../../library/api.js";
import { type Manifest, manifestsOf, textsAt, valuesAt } from "../manifest.js";
import { outside, podOf, type Relation, referencesOf } from "./relations.js";

export function agents(manifests: Manifest[], spec: string): Relation[] {
  const resources = manifestsOf(sort(spec)).filter(({ kind }) => kind === "Jenkins");
  return resources.flatMap(({ name, namespace, object }) => {
    const runsIt = (one: Manifest): boolean =>
      one.kind !== "CronJob" && one.namespace === namespace && textsAt(podOf(one), "metadata.labels.jenkins-cr").includes(name);
    const jenkins = manifests.find(runsIt);
    if (!jenkins) return [];
    const declared = (valuesAt(object, "spec.agents")[0] ?? {}) as { namespace?: string; templates?: unknown[] | null };
    const place = declared.namespace ?? namespace;
    return (declared.templates ?? [{ name: "default" }]).flatMap((template) => {
      const title = textsAt(template, "name").join();
      const agent = outside("Agent", place === namespace ? title : `${place}/${title}`, place);
      return [{ from: jenkins, verb: "starts", to: agent }, ...referencesOf(agent, template, manifests)];
    });
  });
}

/** A repository on a claim has a path, and the claim is in the diagram already. */
export function repositories(manifests: Manifest[]): Relation[] {
  return manifests.flatMap((from) =>
    ([["containers", "writes to"], ["initContainers", "restores from"]] as const).flatMap(([list, verb]) => {
      const variables = valuesAt(podOf(from), `spec.${list}.env`).filter((one) => textsAt(one, "name").includes("RESTIC_REPOSITORY"));
      const addresses = variables.flatMap((one) => textsAt(one, "value")).filter((address) => !address.startsWith("/"));
      return addresses.map((address) => ({ from, verb, to: outside("Repository", address, "") }));
    }),
  );
}
