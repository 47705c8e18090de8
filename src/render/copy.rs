//! The Pods that mount the claims while a home is copied.

use serde_json::{Value, json};

use super::inventory::{self, Owned};
use super::pod::PodTemplate;
use super::{ManifestBuilder, seed};
use crate::json::{ValueExt, compact, digest, to_json};
use crate::model::defaults;
use crate::spec::layout::{HOME_VOLUME, OWNER_LABEL};
use crate::validate::ValidJenkins;

/// It mounts the next home.
pub(crate) const CONTAINER: &str = "copy";
/// It mounts the old home, once Jenkins has stopped.
pub(crate) const SOURCE_CONTAINER: &str = "source";
/// A digest of what the Pod mounts and runs, which admission may change. Its placement is left out.
pub(crate) const SPEC_ANNOTATION: &str = "jenkube.io/copy";
pub(crate) const MOUNT_PATH: &str = "/var/jenkins/home";
const TMP_VOLUME: &str = "tmp";
/// It ends by itself if nothing is left to delete it.
const LIFETIME_SECONDS: u32 = 7 * 24 * 3600;

/// The home that is copied from.
pub(crate) struct Source<'a> {
    pub(crate) claim: &'a str,
    pub(crate) folder: &'a str,
    /// The owner of its files, if that is not the new Jenkins' user.
    pub(crate) user: Option<i64>,
    /// Those of the old Pod, if they are known.
    pub(crate) tolerations: Option<&'a Value>,
}

/// Where a Pod goes, among the nodes that the spec allows.
pub(crate) enum Placement<'a> {
    /// On this node, which has the claim attached.
    On(&'a str),
    /// On this node if that is possible.
    Near(&'a str),
    /// On a node with room for Jenkins, since a local volume stays where its first Pod ran.
    WithRoomForJenkins,
}

/// It has the new Pod's image, user and placement, so that Jenkins can use what it writes. A
/// `source` is on the same claim, which a second Pod might not be able to mount.
pub(crate) fn pod(
    jenkins: &ValidJenkins,
    template: &PodTemplate,
    source: Option<&Source<'_>>,
    placement: Placement<'_>,
) -> Value {
    let new = &template.value["spec"];
    let mut spec = base(new, &jenkins.intent.home_claim);
    let own = container(new, CONTAINER, &jenkins.intent.home_sub_path);
    let reader = source.map(|source| source_container(new, source));
    spec["containers"] = [own].into_iter().chain(reader).collect();
    spec["nodeName"] = new["nodeName"].clone();
    spec["affinity"] = compact(json!({ "nodeAffinity": new["affinity"]["nodeAffinity"] }));
    placed(manifest(jenkins, &inventory::COPY_POD, spec), new, placement)
}

/// It runs wherever the old volume is, which the new Pod's placement may rule out.
pub(crate) fn source_pod(
    jenkins: &ValidJenkins,
    template: &PodTemplate,
    source: &Source<'_>,
    last_node: &str,
) -> Value {
    let new = &template.value["spec"];
    let mut spec = base(new, source.claim);
    spec["containers"] = json!([source_container(new, source)]);
    spec["nodeSelector"] = Value::Null;
    spec["tolerations"] = source.tolerations.unwrap_or(&new["tolerations"]).clone();
    placed(manifest(jenkins, &inventory::SOURCE_POD, spec), new, Placement::Near(last_node))
}

fn base(new: &Value, claim: &str) -> Value {
    let mut spec = json!({
        "volumes": [
            { "name": HOME_VOLUME, "persistentVolumeClaim": { "claimName": claim } },
            { "name": TMP_VOLUME, "emptyDir": {} },
        ],
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 1,
        // OpenShift admits a Pod by its account.
        "serviceAccountName": new["serviceAccountName"],
        "automountServiceAccountToken": false,
        "hostUsers": new["hostUsers"],
    });
    seed::INHERITED.into_iter().for_each(|field| spec[field] = new[field].clone());
    spec
}

fn idle_container(new: &Value, name: &str, resources: Value) -> Value {
    let original = &new["containers"][0];
    compact(json!({
        "name": name,
        "image": original["image"],
        "imagePullPolicy": original["imagePullPolicy"],
        "command": ["sleep", LIFETIME_SECONDS.to_string()],
        "resources": resources,
        "securityContext": original["securityContext"],
    }))
}

fn container(new: &Value, name: &str, folder: &str) -> Value {
    let resources = json!(defaults::resources(["100m", "64Mi"], ["1", "256Mi"]));
    let mut container = idle_container(new, name, resources);
    container["volumeMounts"] = json!([
        compact(json!({ "name": HOME_VOLUME, "mountPath": MOUNT_PATH, "subPath": folder })),
        { "name": TMP_VOLUME, "mountPath": "/tmp" },
    ]);
    container
}

fn source_container(new: &Value, source: &Source<'_>) -> Value {
    let mut container = container(new, SOURCE_CONTAINER, source.folder);
    if let Some(user) = source.user {
        container["securityContext"]["runAsUser"] = user.into();
        container["securityContext"]["runAsNonRoot"] = (user != 0).into();
    }
    container
}

fn manifest(jenkins: &ValidJenkins, owned: &Owned, spec: Value) -> Value {
    let spec = compact(spec);
    let mut pod = ManifestBuilder::new(jenkins, owned).build();
    // The user's, which a policy may require; not those by which Jenkins' Services select.
    pod["metadata"]["labels"] = json!(jenkins.intent.master.labels);
    pod["metadata"]["labels"][OWNER_LABEL] = jenkins.name.as_str().into();
    pod["metadata"]["annotations"] = json!({ SPEC_ANNOTATION: digest(&to_json(&spec)) });
    pod["spec"] = spec;
    pod
}

fn placed(mut pod: Value, new: &Value, placement: Placement<'_>) -> Value {
    let mut spec = pod["spec"].take();
    match placement {
        Placement::On("") | Placement::Near("") => {}
        Placement::On(node) => {
            spec["nodeName"] = node.into();
            spec["nodeSelector"] = Value::Null;
            spec["affinity"] = Value::Null;
        }
        Placement::Near(node) => {
            let is_it = json!({ "key": "metadata.name", "operator": "In", "values": [node] });
            spec["affinity"]["nodeAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"] =
                json!([{ "weight": 100, "preference": { "matchFields": [is_it] } }]);
        }
        Placement::WithRoomForJenkins => {
            let wanted = new["containers"].items();
            let sidecars = wanted.iter().enumerate().skip(1).map(|(index, sidecar)| {
                idle_container(new, &format!("room-{index}"), sidecar["resources"].clone())
            });
            if let Some(resources) = wanted[0].get("resources") {
                spec["containers"][0]["resources"] = resources.clone();
            }
            spec["containers"] =
                spec["containers"].items().iter().cloned().chain(sidecars).collect();
        }
    }
    pod["spec"] = compact(spec);
    pod
}
