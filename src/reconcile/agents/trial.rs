//! The Pod that Jenkins would make from a template, for a dry run.

use serde_json::{Value, json};

use super::LABELS;
use crate::json::{ValueExt, compact, is_blank};
use crate::observe::context::Context;
use crate::render::agents;
use crate::spec::{AGENT_CONTAINER, AgentTemplate, WORKSPACE_VOLUME};

const NAME_VARIABLE: &str = "JENKINS_AGENT_NAME";

/// The template's Pod, with what the Kubernetes plugin and jenkube's scripts add to it.
pub(super) fn pod(context: &Context<'_>, template: &AgentTemplate) -> Value {
    let mut pod = agents::pod(context.jenkins, template);
    let metadata = &mut pod["metadata"];
    metadata["name"] = format!("{}-dry-run", template.name).into();
    metadata["namespace"] = context.jenkins.agent_namespace().unwrap_or(context.namespace).into();
    metadata["labels"]["jenkins"] = "slave".into();
    metadata["labels"][LABELS[0]] = context.jenkins.name.as_str().into();
    metadata["labels"][LABELS[1]] = context.namespace.into();

    let spec = &mut pod["spec"];
    spec["restartPolicy"] = "Never".into();
    if spec["volumes"].item_where("name", WORKSPACE_VOLUME).is_none() {
        let workspace = json!({ "name": WORKSPACE_VOLUME, "emptyDir": {} });
        append(&mut spec["volumes"], workspace);
    }
    let mut containers = spec["containers"].items().to_vec();
    if containers.iter().all(|it| it["name"] != AGENT_CONTAINER) {
        containers.push(json!({ "name": AGENT_CONTAINER }));
    }
    // A policy's patch may count on the lists that every real agent has.
    for container in &mut containers {
        let folder = container["workingDir"].as_str().unwrap_or("/home/jenkins/agent").to_owned();
        if container["volumeMounts"].item_where("mountPath", &folder).is_none() {
            append(
                &mut container["volumeMounts"],
                json!({ "name": WORKSPACE_VOLUME, "mountPath": folder }),
            );
        }
        if container["name"] == AGENT_CONTAINER
            && container["env"].item_where("name", NAME_VARIABLE).is_none()
        {
            append(&mut container["env"], json!({ "name": NAME_VARIABLE, "value": template.name }));
        }
    }
    let defaults = agents::default_container(context.jenkins);
    for agent in containers.iter_mut().filter(|it| it["name"] == AGENT_CONTAINER) {
        if is_blank(&agent["resources"]) {
            agent["resources"] = json!({ "requests": defaults["resources"]["requests"] });
        }
        if agent["image"].is_null() {
            agent["image"] = agents::IMAGE.into();
            complete(agent, spec, &defaults);
        }
    }
    spec["containers"] = containers.into();
    pod
}

fn append(list: &mut Value, item: Value) {
    *list = list.items().iter().cloned().chain([item]).collect();
}

/// Follows the rules of `5-complete-agents.groovy`, for all that admission reads.
fn complete(agent: &mut Value, pod: &Value, defaults: &Value) {
    let resources = &mut agent["resources"];
    for (name, limit) in defaults["resources"]["limits"].fields() {
        let request = &defaults["resources"]["requests"][name];
        let declared = |section: &str| resources.get(section).and_then(|it| it.get(name));
        let is_left_out =
            declared("limits").is_none() && declared("requests").is_none_or(|it| it == request);
        if is_left_out && is_blank(&pod["resources"]) {
            resources["requests"][name] = request.clone();
            resources["limits"][name] = limit.clone();
        }
    }
    let of_the_pod = &pod["securityContext"];
    if agent["securityContext"].is_null() && of_the_pod["runAsUser"] != 0 {
        let mut context = defaults["securityContext"].clone();
        of_the_pod.fields().for_each(|(key, _)| context[key] = Value::Null);
        agent["securityContext"] = compact(context);
    }
}
