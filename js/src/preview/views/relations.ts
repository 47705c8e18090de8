// What mounts, selects or binds what, as Kubernetes reads the manifests.
import { type Manifest, textsAt, valuesAt } from "../manifest.js";

export interface Relation {
  from: Manifest;
  verb: string;
  /** With no `yaml` if it is not among the manifests. */
  to: Manifest;
}

/** A verb, the kind that it refers to, and where the name stands. */
type Reference = [verb: string, kind: string, path: string];

const OF_A_POD: Reference[] = [
  ["mounts", "ConfigMap", "volumes.configMap.name"],
  ["mounts", "ConfigMap", "volumes.projected.sources.configMap.name"],
  ["mounts", "Secret", "volumes.secret.secretName"],
  ["mounts", "Secret", "volumes.projected.sources.secret.name"],
  ["mounts", "PersistentVolumeClaim", "volumes.persistentVolumeClaim.claimName"],
  ["reads", "ConfigMap", "containers.envFrom.configMapRef.name"],
  ["reads", "ConfigMap", "containers.env.valueFrom.configMapKeyRef.name"],
  ["reads", "Secret", "containers.envFrom.secretRef.name"],
  ["reads", "Secret", "containers.env.valueFrom.secretKeyRef.name"],
  ["pulls with", "Secret", "imagePullSecrets.name"],
  ["runs as", "ServiceAccount", "serviceAccountName"],
];

const OF_OTHERS: Partial<Record<string, Reference[]>> = {
  Ingress: [
    ["routes to", "Service", "spec.rules.http.paths.backend.service.name"],
    ["serves", "Secret", "spec.tls.secretName"],
  ],
  HTTPRoute: [["routes to", "Service", "spec.rules.backendRefs.name"]],
  Route: [["routes to", "Service", "spec.to.name"]],
};

/** Where an object's selector stands. */
const SELECTORS: Partial<Record<string, string>> = {
  Service: "spec.selector",
  PodDisruptionBudget: "spec.selector.matchLabels",
  NetworkPolicy: "spec.podSelector.matchLabels",
  ServiceMonitor: "spec.selector.matchLabels",
};

/** Where an object has a `kind` with a `name`. */
const TYPED: Partial<Record<string, [verb: string, path: string][]>> = {
  RoleBinding: [["binds", "subjects"], ["grants", "roleRef"]],
  VerticalPodAutoscaler: [["sizes", "spec.targetRef"]],
};

const podOf = ({ kind, object }: Manifest): unknown => (kind === "Pod" ? object : valuesAt(object, "spec.template")[0]);

export function relations(manifests: Manifest[]): Relation[] {
  const all = manifests.flatMap((from) => {
    const neighbours = manifests.filter(({ namespace }) => !namespace || !from.namespace || namespace === from.namespace);
    const named = (verb: string, kind: string, name: string): Relation => {
      const outside = { kind, name, namespace: from.namespace, id: `${kind}/${from.namespace}/${name}`, object: null, yaml: "" };
      return { from, verb, to: neighbours.find((other) => other.kind === kind && other.name === name) ?? outside };
    };
    const follow = (object: unknown, references: Reference[] = []): Relation[] =>
      references.flatMap(([verb, kind, path]) => textsAt(object, path).map((name) => named(verb, kind, name)));
    const typed = (TYPED[from.kind] ?? []).flatMap(([verb, path]) =>
      valuesAt(from.object, path).map((target) => named(verb, textsAt(target, "kind").join(), textsAt(target, "name").join())),
    );
    const selected = neighbours.filter((to) => selects(from, to)).map((to) => ({ from, verb: "selects", to }));
    return [...follow(valuesAt(podOf(from), "spec")[0], OF_A_POD), ...follow(from.object, OF_OTHERS[from.kind]), ...typed, ...selected];
  });
  return [...new Map(all.map((relation) => [`${relation.from.id}\n${relation.to.id}`, relation])).values()];
}

function selects(from: Manifest, to: Manifest): boolean {
  const wanted = Object.entries(valuesAt(from.object, SELECTORS[from.kind] ?? "")[0] ?? {});
  const target = from.kind === "ServiceMonitor" ? to.kind === "Service" && to.object : podOf(to);
  const labels = new Map(Object.entries(valuesAt(target, "metadata.labels")[0] ?? {}));
  return wanted.length > 0 && wanted.every(([key, value]) => labels.get(key) === value);
}
