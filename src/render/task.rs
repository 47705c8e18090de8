//! The Pods and the Job that a command starts, waits for and deletes.

use serde_json::{Value, json};

use super::inventory::{BACKUPS, REHEARSAL_POD};
use super::pod::PodTemplate;
use super::restic::{self, DEADLINE_SECONDS, LIST, RESTORE, RESTORE_CONTAINER, Repository};
use super::{ManifestBuilder, rehearsal};
use crate::json::{ValueExt, compact};
use crate::model::defaults;
use crate::spec::layout::{HOOK_FILE, OWNER_LABEL};
use crate::validate::ValidJenkins;

/// On each such Pod: what it is for.
pub(crate) const LABEL: &str = "jenkube.io/task";
/// It has Jenkins' image, and mounts the home.
pub(crate) const HOME_CONTAINER: &str = "home";

/// The repository of the backups, or else the one that the spec restores from.
pub(crate) fn repository(jenkins: &ValidJenkins) -> Option<Repository<'_>> {
    let own = jenkins.spec.scheduled_backup().map(Repository::of_backups);
    own.or(jenkins.spec.restore_from().map(Repository::to_restore_from))
}

pub(crate) fn named(jenkins: &ValidJenkins, task: &str, mut template: Value) -> Value {
    template["apiVersion"] = "v1".into();
    template["kind"] = "Pod".into();
    template["metadata"]["name"] = format!("jenkube-{task}-{}", jenkins.name).into();
    template["metadata"]["labels"][LABEL] = task.into();
    template["spec"]["activeDeadlineSeconds"] = DEADLINE_SECONDS.into();
    template
}

/// The labels of a task's objects, by which `delete` finds what a killed command has left.
pub(crate) fn labels(jenkins: &ValidJenkins, task: &str) -> Value {
    json!({ OWNER_LABEL: jenkins.name, LABEL: task })
}

fn with_restic(
    jenkins: &ValidJenkins,
    repository: &Repository<'_>,
    own: &Value,
    container: Value,
) -> Value {
    let mut pod =
        restic::beside_jenkins(jenkins, own, container, repository.volumes(&jenkins.layout));
    if !repository.service_account.is_empty() {
        pod["spec"]["serviceAccountName"] = repository.service_account.into();
    }
    pod
}

/// It prints the backups. It mounts no home, and so runs before there is a Jenkins.
pub(crate) fn list(
    jenkins: &ValidJenkins,
    template: &PodTemplate,
    repository: &Repository<'_>,
    has_account: bool,
) -> Value {
    let mut own = template.value["spec"].clone();
    own["containers"][0]["volumeMounts"] = json!([]);
    if !has_account {
        own["serviceAccountName"] = Value::Null;
    }
    let container =
        repository.container((&jenkins.intent, &jenkins.layout), &own, LIST, Vec::new());
    named(jenkins, "list", with_restic(jenkins, repository, &own, container))
}

/// It restores a backup beside the home. `request` is the restore's name and its time limit.
pub(crate) fn restore(
    jenkins: &ValidJenkins,
    template: &PodTemplate,
    repository: &Repository<'_>,
    backup: &str,
    request: [String; 2],
) -> Value {
    let own = &template.value["spec"];
    let arguments = [restore_arguments(jenkins, backup), request.into()].concat();
    let container =
        repository.container((&jenkins.intent, &jenkins.layout), own, RESTORE, arguments);
    named(jenkins, "restore", with_restic(jenkins, repository, own, container))
}

fn restore_arguments(jenkins: &ValidJenkins, backup: &str) -> Vec<String> {
    let version = jenkins.intent.version().filter(|_| !jenkins.spec.lifecycle.allow_downgrade);
    vec![backup.into(), version.unwrap_or_default().into()]
}

/// It lets commands work on the home while Jenkins is down.
pub(crate) fn home(jenkins: &ValidJenkins, template: &PodTemplate) -> Value {
    let own = &template.value["spec"];
    let mut mounts = restic::home_mounts(&jenkins.intent, own);
    mounts.push(json!({ "name": "jenkube-tmp", "mountPath": "/tmp" }));
    let container = compact(json!({
        "name": HOME_CONTAINER,
        "image": own["containers"][0]["image"],
        "command": ["sleep", DEADLINE_SECONDS.to_string()],
        "resources": defaults::resources(["100m", "64Mi"], ["1", "256Mi"]),
        "securityContext": restic::security_context(&jenkins.intent, own),
        "volumeMounts": mounts,
    }));
    let tmp = json!({ "name": "jenkube-tmp", "emptyDir": {} });
    let mut pod = restic::beside_jenkins(jenkins, own, container, vec![tmp]);
    pod["spec"]["terminationGracePeriodSeconds"] = 1.into();
    named(jenkins, "home", pod)
}

/// A rehearsal on a restored home, with its files. Its hook counts the jobs, and ends Jenkins.
pub(crate) fn verification(
    jenkins: &ValidJenkins,
    template: &PodTemplate,
    repository: &Repository<'_>,
    backup: &str,
) -> [Value; 2] {
    let mut pod = named(jenkins, "verify", rehearsal::pod(jenkins, template, false));
    let name = pod.name().to_owned();
    let mut files = rehearsal::files(jenkins, false);
    files["metadata"]["name"] = name.as_str().into();
    files["data"][HOOK_FILE] = include_str!("scripts/rehearsal/verify.groovy").into();
    let own = &template.value["spec"];
    let arguments = restore_arguments(jenkins, backup);
    let mut restore =
        repository.container((&jenkins.intent, &jenkins.layout), own, RESTORE, arguments);
    restore["name"] = RESTORE_CONTAINER.into();

    let spec = &mut pod["spec"];
    let own_volumes = repository.volumes(&jenkins.layout);
    let mut volumes = spec["volumes"].items().to_vec();
    volumes.retain(|volume| own_volumes.iter().all(|it| it["name"] != volume["name"]));
    let rehearsed = (REHEARSAL_POD.name)(&jenkins.layout);
    for volume in volumes.iter_mut().filter(|it| it["configMap"]["name"] == rehearsed) {
        volume["configMap"]["name"] = name.as_str().into();
    }
    spec["volumes"] = [volumes, own_volumes].concat().into();
    spec["initContainers"] = [&[restore.clone()], spec["initContainers"].items()].concat().into();
    if !repository.service_account.is_empty() {
        spec["serviceAccountName"] = repository.service_account.into();
    }
    if repository.is_on_a_claim() {
        let mut beside = restic::beside_jenkins(jenkins, own, restore, Vec::new());
        spec["affinity"] = beside["spec"]["affinity"].take();
        pod["metadata"]["labels"]["jenkins-cr"] = jenkins.name.as_str().into();
    }
    [pod, files]
}

/// A Job of the CronJob's, so that Kubernetes counts it as the last backup and cleans it up.
pub(crate) fn backup(jenkins: &ValidJenkins, cron_job: &Value, unix_seconds: i64) -> Value {
    let template = &cron_job["spec"]["jobTemplate"];
    let mut job =
        ManifestBuilder::new(jenkins, &BACKUPS).with("spec", template["spec"].clone()).build();
    job["kind"] = "Job".into();
    let owner = json!({
        "apiVersion": cron_job.api_version(), "kind": cron_job.kind(), "name": cron_job.name(),
        "uid": cron_job.uid(), "controller": true,
    });
    job["metadata"] = json!({
        "name": format!("{}-{unix_seconds}", cron_job.name()),
        "namespace": cron_job.namespace(),
        "labels": template.metadata("labels"),
        "annotations": { "cronjob.kubernetes.io/instantiate": "manual" },
        "ownerReferences": [owner],
    });
    job
}

/// The label selector of a Jenkins' Pods of this kind.
pub(crate) fn selector(name: &str) -> String {
    format!("{OWNER_LABEL}={name},{LABEL}")
}
