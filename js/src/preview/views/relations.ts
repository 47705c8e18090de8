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

/** What the CronJob of the backups does with the claim of each volume. */
const OF_A_BACKUP = new Map([["jenkins-home", "backs up"], ["jenkube-repository", "writes to"]]);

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

export function podOf({ kind, object }: Manifest): unknown {
  return kind === "Pod" ? object : valuesAt(object, kind === "CronJob" ? "spec.jobTemplate.spec.template" : "spec.template")[0];
}

export function outside(kind: string, name: string, namespace: string): Manifest {
  return { kind, name, namespace, id: `${kind}/${namespace}/${name}`, object: null, yaml: "" };
}

const areNeighbours = (one: Manifest, other: Manifest): boolean => !one.namespace || !other.namespace || one.namespace === other.namespace;

function named(from: Manifest, [verb, kind, name]: [string, string, string], manifests: Manifest[]): Relation {
  const to = manifests.find((other) => other.kind === kind && other.name === name && areNeighbours(from, other));
  return { from, verb, to: to ?? outside(kind, name, from.namespace) };
}

function follow(from: Manifest, object: unknown, references: Reference[], manifests: Manifest[]): Relation[] {
  return references.flatMap(([verb, kind, path]) => textsAt(object, path).map((name) => named(from, [verb, kind, name], manifests)));
}

/** What a Pod, or the template of one, refers to. */
export function referencesOf(from: Manifest, pod: unknown, manifests: Manifest[]): Relation[] {
  const found = follow(from, valuesAt(pod, "spec")[0], OF_A_POD, manifests);
  const ofBackups = valuesAt(pod, "spec.volumes").flatMap((volume) => {
    const verb = from.kind === "CronJob" ? OF_A_BACKUP.get(textsAt(volume, "name").join()) : undefined;
    return verb ? follow(from, volume, [[verb, "PersistentVolumeClaim", "persistentVolumeClaim.claimName"]], manifests) : [];
  });
  return [...found, ...ofBackups];
}

export function relations(manifests: Manifest[]): Relation[] {
  return manifests.flatMap((from) => {
    const typed = (TYPED[from.kind] ?? []).flatMap(([verb, path]) =>
      valuesAt(from.object, path).map((target) => {
        // A RoleBinding may bind a ServiceAccount of another namespace.
        const place = { ...from, namespace: textsAt(target, "namespace")[0] ?? from.namespace };
        return { ...named(place, [verb, textsAt(target, "kind").join(), textsAt(target, "name").join()], manifests), from };
      }),
    );
    const selected = manifests.filter((to) => areNeighbours(from, to) && selects(from, to)).map((to) => ({ from, verb: "selects", to }));
    return [...referencesOf(from, podOf(from), manifests), ...follow(from, from.object, OF_OTHERS[from.kind] ?? [], manifests), ...typed, ...selected];
  });
}

function selects(from: Manifest, to: Manifest): boolean {
  const wanted = Object.entries(valuesAt(from.object, SELECTORS[from.kind] ?? "")[0] ?? {});
  const target = from.kind === "ServiceMonitor" ? to.kind === "Service" && to.object : podOf(to);
  const labels = new Map(Object.entries(valuesAt(target, "metadata.labels")[0] ?? {}));
  return wanted.length > 0 && wanted.every(([key, value]) => labels.get(key) === value);
}
