//! The containers and Pods in which restic works on a home, and the CronJob that makes backups.

use k8s_openapi::api::core::v1::ResourceRequirements;
use serde_json::{Value, json};

use super::{ManifestBuilder, inventory, pod, seed};
use crate::json::{ValueExt, compact, digest, to_json};
use crate::model::defaults;
use crate::model::intent::Intent;
use crate::spec::layout::{HOME_VOLUME, Layout, OWNER_LABEL};
use crate::spec::{RestoreFrom, ScheduledBackup};
use crate::validate::ValidJenkins;

const IMAGE: &str = "docker.io/restic/restic:0.18.1";
pub(crate) const CONTAINER: &str = "restic";
/// The init container of `restoreFrom`.
pub(crate) const RESTORE_CONTAINER: &str = "jenkube-restore";
/// Kubernetes ends a backup or a restore after this long.
pub(crate) const DEADLINE_SECONDS: i64 = 6 * 3600;
/// A digest of a Job's template, to which the API server adds its defaults.
pub(crate) const TEMPLATE_ANNOTATION: &str = "jenkube.io/template";
const CACHE_VOLUME: &str = "jenkube-restic-cache";
pub(crate) const REPOSITORY_VOLUME: &str = "jenkube-repository";
const IMAGE_USER: i64 = 1000;

const COMMON: &str = include_str!("scripts/backup/common.sh");
const BACKUP: &str = include_str!("scripts/backup/backup.sh");
pub(crate) const RESTORE: &str = include_str!("scripts/backup/restore.sh");
pub(crate) const LIST: &str = include_str!("scripts/backup/list.sh");

/// Jenkins and its tools fill these again by themselves. `plugins/*/*` is what it has unpacked.
pub(crate) const LEFT_OUT: &str = "workspace jobs/*/workspace caches logs tools tmp updates war \
    lost+found plugins/*/* .cache .m2/repository .gradle/caches .snapshot .snapshots .jenkube-* \
    .jenkube/checkpoints .jenkube/classes .jenkube/next .jenkube/previous .jenkube/staged";

/// A repository, and how restic runs for it.
pub(crate) struct Repository<'a> {
    /// Empty for one on the claim.
    address: &'a str,
    secret: &'a str,
    claim: &'a str,
    image: &'a str,
    resources: Option<&'a ResourceRequirements>,
    pub(crate) service_account: &'a str,
}

impl<'a> Repository<'a> {
    pub(crate) fn of_backups(backup: &'a ScheduledBackup) -> Self {
        Self {
            address: &backup.repository,
            secret: &backup.secret,
            claim: &backup.claim,
            image: &backup.image,
            resources: backup.resources.as_ref(),
            service_account: &backup.service_account,
        }
    }

    pub(crate) fn to_restore_from(from: &'a RestoreFrom) -> Self {
        Self {
            address: &from.repository,
            secret: &from.secret,
            claim: &from.claim,
            image: &from.image,
            resources: from.resources.as_ref(),
            service_account: "",
        }
    }

    pub(crate) fn is_on_a_claim(&self) -> bool {
        self.address.is_empty()
    }

    /// The volumes that [`Self::container`] needs besides those of the home.
    pub(crate) fn volumes(&self, layout: &Layout) -> Vec<Value> {
        let mut volumes = vec![json!({ "name": CACHE_VOLUME, "emptyDir": {} })];
        if self.is_on_a_claim() {
            let claim = or(self.claim, &layout.backup_claim());
            let source = json!({ "claimName": claim });
            volumes.push(json!({ "name": REPOSITORY_VOLUME, "persistentVolumeClaim": source }));
        }
        volumes
    }

    /// It has the home at the path, and as the user, that Jenkins has in the Pod spec `jenkins`.
    pub(crate) fn container(
        &self,
        (intent, layout): (&Intent, &Layout),
        jenkins: &Value,
        script: &str,
        arguments: Vec<String>,
    ) -> Value {
        let namespace =
            json!({ "fieldRef": { "apiVersion": "v1", "fieldPath": "metadata.namespace" } });
        let mut env = vec![
            json!({ "name": "JENKUBE_NAMESPACE", "valueFrom": namespace }),
            variable("JENKUBE_NAME", &layout.name),
            variable("JENKUBE_HOME", intent.home().trim_end_matches('/')),
            variable("HOME", "/tmp"),
            // Go would otherwise let its heap grow to twice what it needs.
            variable("GOGC", "50"),
            variable("RESTIC_REPOSITORY", &or(self.address, "/repository/restic")),
        ];
        env.extend(self.secret.is_empty().then(|| variable("JENKUBE_NO_PASSWORD", "true")));
        let mut mounts = home_mounts(intent, jenkins);
        mounts.push(json!({ "name": CACHE_VOLUME, "mountPath": "/tmp" }));
        if self.is_on_a_claim() {
            mounts.push(json!({ "name": REPOSITORY_VOLUME, "mountPath": "/repository" }));
        }
        // Jenkins has to start after the Secret is gone, and the script says if it lacks a password.
        let secret = json!([{ "secretRef": { "name": self.secret, "optional": true } }]);
        let default_resources = defaults::resources(["100m", "256Mi"], ["2", "1Gi"]);
        let image = or(self.image, IMAGE);
        compact(json!({
            "name": CONTAINER,
            "imagePullPolicy": defaults::pull_policy(&image),
            "image": image,
            "command": ["sh", "-c", ([COMMON, script].concat()), "jenkube"],
            "args": arguments,
            "env": env,
            "envFrom": if self.secret.is_empty() { Value::Null } else { secret },
            "resources": self.resources.unwrap_or(&default_resources),
            "securityContext": security_context(intent, jenkins),
            "volumeMounts": mounts,
        }))
    }
}

fn or(declared: &str, default: &str) -> String {
    if declared.is_empty() { default } else { declared }.to_owned()
}

fn variable(name: &str, value: &str) -> Value {
    json!({ "name": name, "value": value })
}

/// The home, and each volume inside it that outlasts a Pod.
pub(crate) fn home_mounts(intent: &Intent, jenkins: &Value) -> Vec<Value> {
    let inside = format!("{}/", intent.home().trim_end_matches('/'));
    let is_wanted = |mount: &&Value| {
        let volume = jenkins["volumes"].item_where("name", mount["name"].text());
        let lasts = ["persistentVolumeClaim", "nfs", "hostPath"]
            .iter()
            .any(|kind| volume.is_some_and(|it| it[kind].is_object()));
        let path = format!("{}/", mount["mountPath"].text().trim_end_matches('/'));
        path.starts_with(&inside) && (lasts || mount["name"] == HOME_VOLUME)
    };
    jenkins["containers"][0]["volumeMounts"].items().iter().filter(is_wanted).cloned().collect()
}

/// It passes the Pod Security Standard `restricted`, unless Jenkins runs as root.
pub(crate) fn security_context(intent: &Intent, jenkins: &Value) -> Value {
    let contexts = [&jenkins["containers"][0]["securityContext"], &jenkins["securityContext"]];
    let declared = |key: &str| contexts.iter().find_map(|it| it.get(key)).cloned();
    // OpenShift chooses the user itself, and there a Pod with a claim has no security context.
    let is_assigned = intent.master.security_context.is_none()
        || (intent.master.has_official_image() && declared("runAsNonRoot") == Some(true.into()));
    let default = (!is_assigned).then(|| Value::from(IMAGE_USER));
    let user = declared("runAsUser").or(default.clone());
    let mut context = json!({
        "runAsUser": user,
        "runAsGroup": declared("runAsGroup").or(default),
        "seLinuxOptions": declared("seLinuxOptions"),
        "allowPrivilegeEscalation": false,
        "readOnlyRootFilesystem": true,
        "seccompProfile": { "type": "RuntimeDefault" },
    });
    if user != Some(0.into()) {
        context["runAsNonRoot"] = true.into();
        context["capabilities"] = json!({ "drop": ["ALL"] });
    }
    compact(context)
}

/// Adds the init container of `restoreFrom` to Jenkins' Pod spec. It comes first, so that it
/// finds the home empty whatever the user's own put there.
pub(super) fn add_restore(intent: &Intent, layout: &Layout, spec: &mut Value) {
    let Some(from) = &intent.restore_from else { return };
    let repository = Repository::to_restore_from(from);
    let arguments = vec![from.backup.clone(), intent.version().unwrap_or_default().into()];
    let mut container = repository.container((intent, layout), spec, RESTORE, arguments);
    container["name"] = RESTORE_CONTAINER.into();
    // The start hook then follows `paused`.
    let env = &mut spec["containers"][0]["env"];
    *env = [env.items(), &[variable("JENKUBE_MAY_PAUSE", "true")]].concat().into();
    spec["initContainers"] = [&[container], spec["initContainers"].items()].concat().into();
    spec["volumes"] = [spec["volumes"].items(), &repository.volumes(layout)].concat().into();
}

/// The template of a Pod that runs `container` once, on the node that has the home attached.
///
/// Its affinity matches Jenkins and the Pod itself. The scheduler lets such a Pod go anywhere while
/// no other matches, so it also runs while Jenkins is stopped.
pub(crate) fn beside_jenkins(
    jenkins: &ValidJenkins,
    own: &Value,
    container: Value,
    more_volumes: Vec<Value>,
) -> Value {
    let is_mounted = |volume: &&Value| {
        container["volumeMounts"].item_where("name", volume["name"].text()).is_some()
            && more_volumes.iter().all(|it| it["name"] != volume["name"])
    };
    let volumes = own["volumes"].items().iter().filter(is_mounted).chain(&more_volumes);
    let selector = json!({ "matchLabels": { "jenkins-cr": jenkins.name } });
    let same_node = json!({ "labelSelector": selector, "topologyKey": "kubernetes.io/hostname" });
    let mut spec = json!({
        "volumes": Value::from_iter(volumes.cloned()),
        "containers": [container],
        "restartPolicy": "Never",
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        "affinity": compact(json!({
            "nodeAffinity": own["affinity"]["nodeAffinity"],
            "podAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": [same_node] },
        })),
    });
    for field in seed::INHERITED.into_iter().chain(["serviceAccountName", "hostUsers", "nodeName"])
    {
        spec[field] = own[field].clone();
    }
    // A backup is no reason to evict a build, nor to change the group of each file under Jenkins.
    spec["priorityClassName"] = Value::Null;
    if spec["securityContext"]["fsGroup"].is_number() {
        spec["securityContext"]["fsGroupChangePolicy"] = "OnRootMismatch".into();
    }
    // The user's labels, which a policy may require. Without `app`, no Service of Jenkins selects it.
    let mut labels = json!(jenkins.intent.master.labels);
    labels["jenkins-cr"] = jenkins.name.as_str().into();
    labels[OWNER_LABEL] = jenkins.name.as_str().into();
    // A mesh's sidecar would keep the Pod from ending.
    labels["sidecar.istio.io/inject"] = "false".into();
    let metadata = json!({ "labels": labels, "annotations": { "linkerd.io/inject": "disabled" } });
    json!({ "metadata": metadata, "spec": compact(spec) })
}

/// The address and the claim to which a CronJob's backups go.
pub(crate) fn destination(cron_job: &Value) -> [Option<&Value>; 2] {
    let pod = &cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"];
    let address = pod["containers"][0]["env"].item_where("name", "RESTIC_REPOSITORY");
    [address, pod["volumes"].item_where("name", REPOSITORY_VOLUME)]
}

pub(crate) fn cron_job(jenkins: &ValidJenkins) -> Option<Value> {
    let backup = jenkins.spec.scheduled_backup()?;
    let (intent, layout) = (&jenkins.intent, &jenkins.layout);
    let own = pod::template(intent, layout, jenkins.workload)["spec"].take();
    let repository = Repository::of_backups(backup);
    let mut container = repository.container((intent, layout), &own, BACKUP, excludes(jenkins));
    let is_of_the_home =
        |mount: &&mut Value| ![CACHE_VOLUME, REPOSITORY_VOLUME].contains(&mount["name"].text());
    for mount in container["volumeMounts"].as_array_mut()?.iter_mut().filter(is_of_the_home) {
        mount["readOnly"] = true.into();
    }
    let keep = format!(
        "--keep-daily {} --keep-weekly {} --keep-monthly {}",
        backup.keep.daily.unwrap_or(7),
        backup.keep.weekly.unwrap_or(4),
        backup.keep.monthly.unwrap_or(6)
    );
    container["env"].as_array_mut()?.push(variable("JENKUBE_KEEP", &keep));
    let mut template = beside_jenkins(jenkins, &own, container, repository.volumes(layout));
    if !backup.service_account.is_empty() {
        template["spec"]["serviceAccountName"] = backup.service_account.as_str().into();
    }
    // Only a Pod that was killed is tried again. The Job's condition then has the exit code.
    let codes = json!({ "operator": "NotIn", "values": [137, 143] });
    let job = json!({
        "activeDeadlineSeconds": DEADLINE_SECONDS,
        "backoffLimit": 2,
        "podFailurePolicy": { "rules": [{ "action": "FailJob", "onExitCodes": codes }] },
        "template": template,
    });
    let annotations = json!({ TEMPLATE_ANNOTATION: digest(&to_json(&job)) });
    let metadata = json!({ "labels": layout.selector(), "annotations": annotations });
    let spec = json!({
        "schedule": backup.schedule(),
        "timeZone": or(&backup.time_zone, "UTC"),
        "concurrencyPolicy": "Forbid",
        "startingDeadlineSeconds": 3600,
        "successfulJobsHistoryLimit": 1,
        "failedJobsHistoryLimit": 1,
        "jobTemplate": { "metadata": metadata, "spec": job },
    });
    Some(
        ManifestBuilder::new(jenkins, &inventory::BACKUPS)
            .with_scripts()
            .with("spec", spec)
            .build(),
    )
}

/// Of restic's patterns the last that matches counts, and one with `!` takes a path back in.
fn excludes(jenkins: &ValidJenkins) -> Vec<String> {
    let home = jenkins.intent.home().trim_end_matches('/');
    let (mut bare_names, mut paths) = (Vec::new(), Vec::new());
    for pattern in jenkins.spec.scheduled_backup().into_iter().flat_map(|it| &it.exclude) {
        // Kubernetes would take `$(NAME)` for a variable, which may be one of the Secret's.
        let pattern = pattern.replace('$', "$$");
        let anywhere = pattern.trim_start_matches("**/").trim_end_matches('/');
        if pattern.starts_with('/') {
            paths.push(format!("--exclude={home}{pattern}"));
        } else if anywhere.contains('/') {
            paths.push(format!("--exclude={home}/**/{anywhere}"));
        } else {
            // `archive` means the artifacts, and never a job or a branch of that name.
            bare_names.push(format!("--exclude={home}/**/{anywhere}"));
            bare_names.extend(
                ["jobs", "branches"].map(|it| format!("--exclude=!{home}/**/{it}/{anywhere}")),
            );
        }
    }
    let own = LEFT_OUT.split_ascii_whitespace().map(|path| format!("--exclude={home}/{path}"));
    bare_names.into_iter().chain(paths).chain(own).collect()
}
