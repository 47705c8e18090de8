// The gallery. A cluster state is made from the spec here, so that it never goes out of date.
import mistakes from "../../../examples/mistakes.yaml?raw";
import minimal from "../../../examples/minimal.yaml?raw";
import production from "../../../examples/production.yaml?raw";
import sidecar from "../../../examples/sidecar.yaml?raw";
import vpa from "../../../examples/vpa.yaml?raw";
import identity from "../../../examples/workload-identity.yaml?raw";
import { render, sort } from "../library/api.js";
import { manifestsOf } from "./manifest.js";
import { type Document, newDocument, type Tab, unedited } from "./state/document.js";

interface Pod {
  metadata: { annotations: Record<string, string> };
  spec: { containers: { name: string; image: string; env?: object[]; volumeMounts?: object[] }[]; volumes: object[] };
}

interface StatefulSet {
  metadata: { name: string; namespace?: string };
  spec: { template: Pod };
}

interface Example {
  title: string;
  spec: string;
  tab: Tab;
  /** What admission did to the Pod. */
  inject?: (pod: Pod) => void;
}

export const EXAMPLES: [Example, ...Example[]] = [
  {
    title: "An injected sidecar",
    spec: sidecar,
    tab: "plan",
    inject({ metadata, spec }): void {
      metadata.annotations["sidecar.istio.io/status"] = "injected";
      spec.containers.push({ name: "istio-proxy", image: "istio/proxyv2:1.28.0" });
      spec.volumes.push({ name: "istio-envoy", emptyDir: { medium: "Memory" } });
    },
  },
  { title: "Minimal", spec: minimal, tab: "manifests" },
  { title: "Production", spec: production, tab: "diagram" },
  {
    title: "Workload identity, with ignore rules",
    spec: identity,
    tab: "plan",
    inject({ spec }): void {
      const [name, mountPath] = ["azure-identity-token", "/var/run/secrets/azure/tokens"];
      spec.containers[0]?.env?.push({ name: "AZURE_FEDERATED_TOKEN_FILE", value: `${mountPath}/token` });
      spec.containers[0]?.volumeMounts?.push({ name, mountPath, readOnly: true });
      spec.volumes.push({ name, projected: { sources: [{ serviceAccountToken: { path: "token" } }] } });
    },
  },
  { title: "Vertical autoscaling", spec: vpa, tab: "diagram" },
  { title: "A file with mistakes", spec: mistakes, tab: "manifests" },
];

export function ofExample({ spec, tab, inject }: Example): Document {
  const content = unedited(spec, "example");
  if (!inject) return newDocument(content, tab);
  return newDocument({ ...content, state: { text: liveState(spec, inject), origin: "example" }, against: "state" }, tab);
}

function liveState(spec: string, inject: (pod: Pod) => void): string {
  const rendered = manifestsOf(render(spec)).find(({ kind }) => kind === "StatefulSet")?.object as StatefulSet;
  const { name, namespace } = rendered.metadata;
  const template = structuredClone(rendered.spec.template);
  const ownerReferences = [{ apiVersion: "apps/v1", kind: "StatefulSet", name, controller: true }];
  const metadata = { ...template.metadata, name: `${name}-0`, namespace, ownerReferences };
  const pod = { apiVersion: "v1", kind: "Pod", metadata, spec: template.spec };
  inject(pod);
  return sort(JSON.stringify([rendered, pod])).yaml;
}
