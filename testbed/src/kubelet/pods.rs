//! Takes a Pod one step further: bound, started, kept up to date, or gone.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::containers::RunningPod;
use super::{NODE, Node, Runs, Started, network, objects};
use crate::control_plane::STORAGE_CLASS;
use crate::jenkins::State;
use crate::sandbox::{Machine, Objects, Sandbox, volume_files};
use crate::{items, text};

/// In place of a resource's name, for the Jenkins of the official chart.
const CHART: &str = "chart";

/// By the Pod's UID.
type Running = BTreeMap<String, RunningPod>;

/// A request that fails is sent again in the next pass.
pub(super) fn advance_all(node: &Arc<Node>, running: &mut Running) {
    let api = &node.api;
    // From the API server's cache, as a real kubelet reads them.
    let selector = if node.only_starts { "status.phase=Pending" } else { "" };
    let pods = api.get(&format!("/api/v1/pods?resourceVersion=0&fieldSelector={selector}"));
    let secrets =
        if node.only_starts { Value::Null } else { api.get("/api/v1/secrets?resourceVersion=0") };
    let secrets: BTreeMap<_, _> = items(&secrets["items"])
        .map(|it| (["namespace", "name"].map(|key| text(&it["metadata"][key]).to_owned()), it))
        .collect();
    for pod in items(&pods["items"]) {
        let metadata = &pod["metadata"];
        let Some(resource) = resource_of(pod) else {
            let real = node.machine.as_ref().filter(|machine| machine.is_real());
            if let Some(machine) = real.filter(|_| is_placed(node, pod, running)) {
                run(node, machine, pod, running);
            }
            continue;
        };
        let secret = |_: &str, name: &str| {
            let namespace = text(&metadata["namespace"]);
            let found = secrets.get(&[namespace.to_owned(), name.to_owned()]);
            found.map_or_else(|| objects(api, namespace)("secrets", name), |it| (*it).clone())
        };
        if is_placed(node, pod, running) {
            match &node.machine {
                Some(machine) => run(node, machine, pod, running),
                None if is_helper(pod) => idle(node, pod, resource),
                None if resource == CHART => pretend_for_the_chart(node, pod, &secret),
                None => pretend(node, pod, resource, &secret),
            }
        }
    }
}

/// The name of the Jenkins resource, if this is its Pod or a helper's.
fn resource_of(pod: &Value) -> Option<&str> {
    let labels = &pod["metadata"]["labels"];
    let label = if is_helper(pod) { "jenkube.io/jenkins" } else { "jenkins-cr" };
    let is_of_the_chart = labels["app.kubernetes.io/component"] == "jenkins-controller";
    labels[label].as_str().or(is_of_the_chart.then_some(CHART))
}

/// The Pod of a copy or of a rehearsal.
fn is_helper(pod: &Value) -> bool {
    text(&pod["metadata"]["name"]).starts_with("jenkube-")
}

fn path(pod: &Value) -> String {
    let metadata = &pod["metadata"];
    format!("/api/v1/namespaces/{}/pods/{}", text(&metadata["namespace"]), text(&metadata["name"]))
}

fn set_status(node: &Node, pod: &Value, status: Value) {
    let patch = json!({ "metadata": { "uid": pod["metadata"]["uid"] }, "status": status });
    let _ = node.api.patch(&format!("{}/status", path(pod)), &patch);
}

/// Binds a new Pod, and removes one that is deleted.
fn is_placed(node: &Node, pod: &Value, running: &mut Running) -> bool {
    let (api, metadata, spec) = (&node.api, &pod["metadata"], &pod["spec"]);
    let (namespace, name) = (text(&metadata["namespace"]), text(&metadata["name"]));
    if metadata["deletionTimestamp"].is_string() {
        if running.get_mut(text(&metadata["uid"])).is_none_or(RunningPod::stop) {
            running.remove(text(&metadata["uid"]));
            let now =
                json!({ "gracePeriodSeconds": 0, "preconditions": { "uid": metadata["uid"] } });
            let _ = api.request("DELETE", &path(pod), "application/json", &now);
        }
        return false;
    }
    if spec["nodeName"].is_string() {
        return true;
    }
    let claims =
        items(&spec["volumes"]).filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str());
    let claims =
        claims.map(|it| format!("/api/v1/namespaces/{namespace}/persistentvolumeclaims/{it}"));
    match claims.map(|path| (api.get(&path), path)).find(|(it, _)| it["status"]["phase"] != "Bound")
    {
        // As a provisioner that waits for the first consumer.
        Some((claim, path)) if claim["spec"]["storageClassName"] == STORAGE_CLASS => {
            let status =
                json!({ "phase": "Bound", "capacity": claim["spec"]["resources"]["requests"] });
            let _ = api.patch(&format!("{path}/status"), &json!({ "status": status }));
        }
        Some(_) => {
            let message =
                "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims.";
            let refusal = json!({ "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message });
            set_status(node, pod, json!({ "conditions": [refusal] }));
        }
        None => {
            let binding = json!({ "metadata": { "name": name }, "target": { "name": NODE } });
            let _ = api.request(
                "POST",
                &format!("{}/binding", path(pod)),
                "application/json",
                &binding,
            );
        }
    }
    false
}

fn note_start(node: &Node, pod: &Value, runs: Runs, log: String) {
    let metadata = &pod["metadata"];
    let key = (text(&metadata["namespace"]).into(), text(&metadata["name"]).into());
    node.pods.lock().unwrap().insert(key, Started { pod: pod.clone(), runs, log });
    // An API server that is killed may or may not have stored the status.
    let mut history = node.history.lock().unwrap();
    if !is_helper(pod)
        && resource_of(pod).is_some()
        && history.iter().all(|earlier| earlier["metadata"]["uid"] != metadata["uid"])
    {
        history.push(pod.clone());
    }
}

fn run(node: &Arc<Node>, machine: &Arc<Machine>, pod: &Value, running: &mut Running) {
    let image = text(&pod["spec"]["containers"][0]["image"]);
    if image.ends_with(":missing") {
        return set_status(node, pod, status(pod, image));
    }
    let objects = objects(&node.api, text(&pod["metadata"]["namespace"]));
    let running = running.entry(text(&pod["metadata"]["uid"]).into()).or_insert_with(|| {
        let mut sandbox = Sandbox::new(machine, pod, &objects);
        if machine.is_real() {
            network::connect(node, pod, &mut sandbox);
            sandbox.refresh_volumes(&objects);
        }
        let running = RunningPod::new(sandbox);
        note_start(node, pod, Runs::Containers(running.sandbox.clone()), String::new());
        running
    });
    set_status(node, pod, running.advance(pod, &objects));
}

/// A helper's Pod only has its volumes. A rehearsal passes at once.
fn idle(node: &Node, pod: &Value, resource: &str) {
    if pod["status"]["containerStatuses"].is_null() {
        if items(&pod["spec"]["containers"]).any(|it| it["name"] == "rehearsal") {
            let work = node.volume(pod, "jenkins-home").join(".jenkube-rehearsal");
            std::fs::create_dir_all(&work).unwrap();
            for file in ["verdict", "ended"] {
                std::fs::write(work.join(file), "passed\n").unwrap();
            }
        }
        let jenkins = node.jenkins(text(&pod["metadata"]["namespace"]), resource);
        note_start(node, pod, Runs::StandIn(jenkins), String::new());
        set_status(node, pod, status(pod, text(&pod["spec"]["containers"][0]["image"])));
    }
}

/// It has the account in the chart's Secret, and no hook of jenkube's.
fn pretend_for_the_chart(node: &Node, pod: &Value, secrets: Objects<'_>) {
    if pod["status"]["containerStatuses"].is_null() {
        let secret = json!({ "secret": { "name": pod["spec"]["serviceAccountName"] } });
        let files = volume_files(&secret, secrets);
        let [user, password] = ["jenkins-admin-user", "jenkins-admin-password"]
            .map(|key| String::from_utf8(files[key].clone()).unwrap());
        let jenkins = node.jenkins(text(&pod["metadata"]["namespace"]), CHART);
        let passwords = [(user, password)].into();
        *jenkins.state() = State { passwords, lacks_inbox: true, ..State::default() };
        prepare_home(&node.home(pod), &Value::Null, CHART);
        note_start(node, pod, Runs::StandIn(jenkins), String::new());
        set_status(node, pod, status(pod, text(&pod["spec"]["containers"][0]["image"])));
    }
}

fn pretend(node: &Node, pod: &Value, resource: &str, secrets: Objects<'_>) {
    let (spec, namespace) = (&pod["spec"], text(&pod["metadata"]["namespace"]));
    let (get, jenkins) = (objects(&node.api, namespace), node.jenkins(namespace, resource));
    let container = items(&spec["containers"]).find(|it| it["name"] == "jenkins-master").unwrap();

    let volume = items(&spec["volumes"]).find(|it| it["name"] == "operator-credentials").unwrap();
    let credentials = volume_files(volume, secrets);
    let decoded =
        |key| String::from_utf8(credentials.get(key).cloned().unwrap_or_default()).unwrap();
    let is_new = pod["status"]["containerStatuses"].is_null();
    if is_new {
        let list = get("configmaps", &format!("jenkins-operator-scripts-{resource}"));
        let pins = text(&list["data"]["plugins.txt"]).lines().filter_map(|line| {
            let mut parts = line.split(':');
            Some((parts.next()?, parts.next()?))
        });
        let options = items(&container["env"]).find(|it| it["name"] == "JENKINS_OPTS");
        let prefix = options.and_then(|it| text(&it["value"]).strip_prefix("--prefix="));
        let mut state = jenkins.state();
        *state = State {
            prefix: prefix.unwrap_or_default().into(),
            plugins: pins
                .map(|(name, version)| (name.into(), version.replace("latest", "99")))
                .collect(),
            service_account: Some(format!(
                "system:serviceaccount:{namespace}:{}",
                text(&spec["serviceAccountName"])
            )),
            fault: state.fault,
            lacks_inbox: state.lacks_inbox || list["data"]["run-script.sh"].is_null(),
            ..State::default()
        };
    }
    // As the start-up hook does.
    let (user, password) = (decoded("user"), decoded("password"));
    if !password.is_empty() && jenkins.state().passwords.get(&user) != Some(&password) {
        let hooks = get("configmaps", &format!("jenkins-operator-init-configuration-{resource}"));
        if ["create-user", "createOperatorUser.groovy"]
            .iter()
            .any(|it| hooks["data"][it].is_string())
        {
            jenkins.state().passwords.insert(user, password);
        }
    }
    if is_new {
        let log = format!(
            "Installing plugins\nThe password is {}\nPlugin git not found\n",
            decoded("password")
        );
        let scripts = get("configmaps", &format!("jenkins-operator-scripts-{resource}"));
        prepare_home(&node.home(pod), &scripts["data"], resource);
        note_start(node, pod, Runs::StandIn(jenkins), log);
        set_status(node, pod, status(pod, text(&container["image"])));
    }
}

/// Does what `init.sh` does to the identity, with the release's own functions if it has them, and
/// leaves the files by which a used home is known.
fn prepare_home(home: &Path, scripts: &Value, resource: &str) {
    let script = match scripts["home.sh"].as_str() {
        Some(functions) => format!("{functions}\nnote_the_start \"$2\" 2.0"),
        None => "rm -rf -- \"$home/.jenkube-copy\"".into(),
    };
    let script = format!("set -eu; home=$1\n{script}");
    let mut bash = std::process::Command::new("bash");
    assert!(bash.args(["-c", &script, "-"]).arg(home).arg(resource).status().unwrap().success());
    std::fs::create_dir_all(home.join("plugins")).unwrap();
    std::fs::File::options().create(true).append(true).open(home.join("config.xml")).unwrap();
}

fn status(pod: &Value, image: &str) -> Value {
    let (phase, state) = match image.rsplit(':').next() {
        Some("missing") => {
            let message = format!("Back-off pulling image \"{image}\"");
            ("Pending", json!({ "waiting": { "reason": "ImagePullBackOff", "message": message } }))
        }
        Some("crashing") => {
            ("Failed", json!({ "terminated": { "exitCode": 1, "reason": "Error" } }))
        }
        _ => ("Running", json!({ "running": {} })),
    };
    let is_ready = phase == "Running";
    let containers = items(&pod["spec"]["containers"]).map(|container| {
        json!({ "name": container["name"], "ready": is_ready, "state": state, "image": container["image"] })
    });
    let ready = json!({
        "type": "Ready",
        "status": if is_ready { "True" } else { "False" },
        "lastTransitionTime": pod["metadata"]["creationTimestamp"],
    });
    json!({ "phase": phase, "containerStatuses": containers.collect::<Value>(), "conditions": [ready] })
}
