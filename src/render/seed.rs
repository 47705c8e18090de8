//! The agent that runs seed jobs. Only an adapter delivers it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{ManifestBuilder, inventory, pod};
use crate::json::{ValueExt, compact, digest, to_json, to_value};
use crate::model::defaults;
use crate::spec::SeedJob;
use crate::spec::layout::OWNER_LABEL;
use crate::validate::ValidJenkins;

/// An agent needs the Java that Jenkins' own classes are built for.
const AGENT_IMAGE: &str = "docker.io/jenkins/inbound-agent:3385.vf1123fb_515da_-1-jdk21";
/// On the Secret: the agent's secret comes from a key in that home.
pub(crate) const HOME_ANNOTATION: &str = "jenkube.io/home";
/// What jenkube's other Pods have as Jenkins' does, so that they can run wherever that can.
pub(super) const INHERITED: [&str; 10] = [
    "nodeSelector",
    "tolerations",
    "imagePullSecrets",
    "hostAliases",
    "priorityClassName",
    "schedulerName",
    "runtimeClassName",
    "dnsPolicy",
    "dnsConfig",
    "securityContext",
];

/// The name of a seed job in Jenkins.
pub(crate) fn job_name(id: &str) -> String {
    format!("{id}-job-dsl-seed")
}

/// By default, other builds do not run beside the seed jobs' checkouts.
pub(crate) fn agent_mode(jenkins: &ValidJenkins) -> &'static str {
    if jenkins.spec.seed_job_restrict_jobs_to_label == Some(false) { "NORMAL" } else { "EXCLUSIVE" }
}

/// Changes when the job has to be set up again. A new key deserves a new run; the UID is a salt.
pub(crate) fn job_digest(job: &SeedJob, credential: Option<&Value>) -> String {
    let credential = credential.map(|it| json!([it.uid(), it["data"]]));
    digest(&to_json(&json!([to_value(job), credential])))
}

pub(crate) fn agent_secret(jenkins: &ValidJenkins, home: &str, secret: &str) -> Value {
    ManifestBuilder::new(jenkins, &inventory::SEED_AGENT_SECRET)
        .annotations(&[(HOME_ANNOTATION.to_owned(), home.to_owned())].into())
        .with("data", json!({ "secret": BASE64_STANDARD.encode(secret) }))
        .build()
}

pub(crate) fn agent(jenkins: &ValidJenkins, home: &str) -> Value {
    let spec = &jenkins.spec;
    let name = jenkins.layout.seed_agent();
    let controller =
        pod::template(&jenkins.intent, &jenkins.layout, jenkins.workload)["spec"].take();
    let variable = |name: &str, value: &str| json!({ "name": name, "value": value });
    let container = json!({
        "name": "jnlp",
        "image": Some(&*spec.seed_job_agent_image).filter(|it| !it.is_empty()).unwrap_or(AGENT_IMAGE),
        "env": [
            variable("JENKINS_WEB_SOCKET", "true"),
            { "name": "JENKINS_SECRET", "valueFrom": { "secretKeyRef": { "name": name, "key": "secret" } } },
            variable("JENKINS_AGENT_NAME", "seed-job-agent"),
            variable("JENKINS_URL", &jenkins.service_url(&jenkins.listeners)),
            variable("JENKINS_AGENT_WORKDIR", "/home/jenkins/agent"),
        ],
        "volumeMounts": [
            { "name": "home", "mountPath": "/home/jenkins/agent" },
            { "name": "workspace", "mountPath": "/home/jenkins/workspace" },
            { "name": "tmp", "mountPath": "/tmp" },
        ],
        "resources": defaults::resources(["100m", "256Mi"], ["1", "1Gi"]),
        "securityContext": controller["containers"][0]["securityContext"],
    });
    let volumes = ["home", "workspace", "tmp"].map(|name| json!({ "name": name, "emptyDir": {} }));
    let mut pod = json!({
        "containers": [compact(container)],
        "volumes": volumes,
        "automountServiceAccountToken": false,
        // Rules about other Pods are written with Jenkins' labels in mind.
        "affinity": compact(json!({ "nodeAffinity": controller["affinity"]["nodeAffinity"] })),
    });
    INHERITED.into_iter().for_each(|field| pod[field] = controller[field].clone());
    // Not Jenkins' own labels, by which its Services select.
    let labels = json!({ "app": "seed-job-agent", OWNER_LABEL: jenkins.name });
    let metadata = json!({ "labels": labels, "annotations": { HOME_ANNOTATION: home } });
    let spec = json!({
        "replicas": 1,
        "strategy": { "type": "Recreate" },
        "selector": { "matchLabels": labels },
        "template": { "metadata": metadata, "spec": compact(pod) },
    });
    ManifestBuilder::new(jenkins, &inventory::SEED_AGENT).with("spec", spec).build()
}
