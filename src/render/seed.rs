//! The agent that runs seed jobs. Only an adapter delivers it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{ManifestBuilder, agents, inventory, pod};
use crate::json::{ValueExt, compact, digest, to_json, to_value};
use crate::model::defaults;
use crate::spec::SeedJob;
use crate::spec::layout::OWNER_LABEL;
use crate::validate::ValidJenkins;

/// On the agent's Pod, which mounts it: the `knownHosts` of all seed jobs.
const KNOWN_HOSTS_ANNOTATION: &str = "jenkube.io/known-hosts";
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
    let controller =
        pod::template(&jenkins.intent, &jenkins.layout, jenkins.workload)["spec"].take();
    let mut volumes = Vec::new();
    let mut mounts = Vec::new();
    for (name, path) in
        [("home", "/home/jenkins/agent"), ("workspace", "/home/jenkins/workspace"), ("tmp", "/tmp")]
    {
        volumes.push(json!({ "name": name, "emptyDir": {} }));
        mounts.push(json!({ "name": name, "mountPath": path }));
    }
    let known_hosts = spec.seed_jobs.iter().flat_map(|job| job.known_hosts.lines());
    let known_hosts = String::from_iter(known_hosts.map(|line| format!("{}\n", line.trim())));
    if !known_hosts.is_empty() {
        let source =
            json!({ "fieldPath": format!("metadata.annotations['{KNOWN_HOSTS_ANNOTATION}']") });
        let files = json!({ "items": [{ "path": "hosts", "fieldRef": source }] });
        volumes.push(json!({ "name": "known-hosts", "downwardAPI": files }));
        mounts.push(json!({ "name": "known-hosts", "mountPath": "/etc/ssh/ssh_known_hosts", "subPath": "hosts" }));
    }
    let mut container = agent_container(jenkins, &controller["containers"][0]);
    container["volumeMounts"] = mounts.into();
    let mut pod = json!({
        "containers": [container],
        "volumes": volumes,
        "automountServiceAccountToken": false,
        // Rules about other Pods are written with Jenkins' labels in mind.
        "affinity": compact(json!({ "nodeAffinity": controller["affinity"]["nodeAffinity"] })),
    });
    INHERITED.into_iter().for_each(|field| pod[field] = controller[field].clone());
    // Not Jenkins' own labels, by which its Services select.
    let labels = json!({ "app": "seed-job-agent", OWNER_LABEL: jenkins.name });
    let mut metadata = json!({ "labels": labels, "annotations": { HOME_ANNOTATION: home } });
    if !known_hosts.is_empty() {
        metadata["annotations"][KNOWN_HOSTS_ANNOTATION] = known_hosts.into();
    }
    let spec = json!({
        "replicas": 1,
        "strategy": { "type": "Recreate" },
        "selector": { "matchLabels": labels },
        "template": { "metadata": metadata, "spec": compact(pod) },
    });
    ManifestBuilder::new(jenkins, &inventory::SEED_AGENT).with("spec", spec).build()
}

fn agent_container(jenkins: &ValidJenkins, controller: &Value) -> Value {
    let spec = &jenkins.spec;
    let variable = |name: &str, value: &str| json!({ "name": name, "value": value });
    let secret =
        json!({ "secretKeyRef": { "name": jenkins.layout.seed_agent(), "key": "secret" } });
    let mut env = vec![
        variable("JENKINS_WEB_SOCKET", "true"),
        json!({ "name": "JENKINS_SECRET", "valueFrom": secret }),
        variable("JENKINS_AGENT_NAME", "seed-job-agent"),
        variable("JENKINS_URL", &jenkins.service_url(&jenkins.listeners)),
        variable("JENKINS_AGENT_WORKDIR", "/home/jenkins/agent"),
    ];
    env.extend(agents::trust_variables(jenkins));
    let is_official = spec.seed_job_agent_image.is_empty();
    let mut container = json!({
        "name": "jnlp",
        "image": if is_official { agents::IMAGE } else { &spec.seed_job_agent_image },
        "env": env,
        "resources": defaults::resources(["100m", "256Mi"], ["1", "1Gi"]),
        "securityContext": controller["securityContext"],
    });
    // ssh refuses to run as a user whom the image does not know.
    let uses_ssh = spec.seed_jobs.iter().any(SeedJob::uses_ssh);
    if is_official && uses_ssh && !jenkins.gets_its_user_assigned() {
        container["securityContext"]["runAsUser"] = agents::IMAGE_USER.into();
    }
    compact(container)
}
