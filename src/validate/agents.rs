//! `spec.agents`.

use super::formats::{self, Format};
use super::{Unique, checks, container, pod, volumes};
use crate::catalog::{lts, version_in_tag};
use crate::diagnostic::Code;
use crate::json::to_value;
use crate::model::resolved::Resolved;
use crate::read;
use crate::spec::{AGENT_CONTAINER, AgentPod, Master, WORKSPACE_VOLUME};
use crate::yaml::Place;

const LABEL: Format = Format {
    code: Code::InvalidValue,
    longest: 256,
    shape: "one Jenkins label, without spaces or quotes",
    matches: |label| !label.contains(|it: char| it.is_whitespace() || "\"'".contains(it)),
};

pub(super) fn check(jenkins: &Resolved, at: &Place<'_>) {
    let agents = &jenkins.spec.agents;
    formats::DNS_LABEL.allow(&agents.namespace, &at.key("namespace"));
    formats::DNS_SUBDOMAIN.allow(&agents.service_account, &at.key("serviceAccount"));
    checks::within(agents.container_cap, 1..=i64::MAX, &at.key("containerCap"));
    if agents.web_socket == Some(false) && jenkins.spec.slave_service.create == Some(false) {
        checks::excludes("slaveService.create: false", &at.key("webSocket"));
    }
    let mut names = Unique::new("template");
    for (template, at) in at.each("templates", agents.templates.iter().flatten()) {
        formats::DNS_LABEL.require(&template.name, &at.key("name"));
        names.add(&template.name, &at.key("name"));
        at.each("labels", &template.labels).for_each(|(label, at)| LABEL.require(label, &at));
        if template.exclusive && template.labels.is_empty() {
            at.key("labels").missing().help("no build could ask for this exclusive agent");
        }
        checks::within(Some(template.idle_minutes), 0..=i64::MAX, &at.key("idleMinutes"));
        checks::within(Some(template.instance_cap), 0..=i64::MAX, &at.key("instanceCap"));
        formats::labels(&template.pod_labels, &at.key("podLabels"));
        formats::annotations(&template.pod_annotations, 0, &at.key("podAnnotations"));
        agent_pod(&template.spec, &at.key("spec"));
        for (container, at) in at.key("spec").each("containers", &template.spec.containers) {
            if container.name == AGENT_CONTAINER {
                java(jenkins, &container.image, &at.key("image"));
            }
        }
    }
}

/// Warns of an agent's image whose tag names an older Java than Jenkins' own classes need.
pub(super) fn java(jenkins: &Resolved, image: &str, at: &Place<'_>) {
    let Some(version) = jenkins.spec.master.jenkins().and_then(|it| version_in_tag(&it.image))
    else {
        return;
    };
    let needed = lts::java_for(version);
    if let Some(has) = newest_java_in(image)
        && has < needed
    {
        let message = format!(
            "no agent of this image can connect, because Jenkins {version} needs Java {needed}"
        );
        at.warning(Code::AgentTooOld, message)
            .help(format!("choose a tag that ends in `-jdk{needed}`"));
    }
}

/// The newest Java that the image can have, if its tag tells.
fn newest_java_in(image: &str) -> Option<u32> {
    let (name, tag) = image.split('@').next()?.rsplit_once(':')?;
    let number = |text: &str| text.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok();
    match tag.split_once("jdk") {
        Some((_, rest)) => number(rest.trim_start_matches('-')),
        // Up to this release, an official tag without `jdk` had Java 17 or an older one.
        None => (name.ends_with("jenkins/inbound-agent") && number(tag)? <= 3355).then_some(17),
    }
}

/// Whoever can write a Pipeline can give its Pod any Secret or claim of the agents' namespace.
pub(super) fn isolation(jenkins: &Resolved, at: &Place<'_>) {
    let spec = &jenkins.spec;
    if jenkins.agent_namespace().is_some() || !spec.master.has_plugin("kubernetes") {
        return;
    }
    let casc = &spec.configuration_as_code;
    let has = |text: &str, words: &str| {
        text.lines().any(|line| line.contains(words) && !line.trim_start().starts_with('#'))
    };
    // Everyone who is no administrator needs this permission.
    let grant = casc.inline.iter().find(|(_, text)| has(text, "Overall/Read"));
    let is_out_of_sight = !casc.configurations.is_empty()
        && !casc.inline.values().any(|text| has(text, "authorizationStrategy"))
        && ["matrix-auth", "role-strategy"].iter().any(|it| spec.master.has_plugin(it));
    let at = match grant {
        Some((name, _)) => at.key("configurationAsCode").key("inline").key(name),
        None if is_out_of_sight => at.key("configurationAsCode").key("configurations"),
        None => return,
    };
    let message = "agents run in Jenkins' namespace, so people who are no administrators can read \
        the home and the administrator's password from a Pipeline";
    at.on_key().warning(Code::SharedNamespace, message).help("set `spec.agents.namespace`");
}

fn agent_pod(declared: &AgentPod, at: &Place<'_>) {
    formats::DNS_SUBDOMAIN.allow(&declared.service_account_name, &at.key("serviceAccountName"));
    let deadline = declared.active_deadline_seconds;
    checks::within(deadline, 1..=i32::MAX.into(), &at.key("activeDeadlineSeconds"));
    // What remains are the fields that Jenkins' own Pod has too.
    let shared = AgentPod {
        service_account_name: String::new(),
        active_deadline_seconds: None,
        ..declared.clone()
    };
    let Ok(shared) = read::stored::<Master>(&to_value(&shared)) else { return };
    pod::shared_fields(&shared, at);
    let mut names = volumes::declared(&shared, &Default::default(), at);
    names.insert(WORKSPACE_VOLUME.into());
    container::check_all(&shared, None, &names, at);
}
