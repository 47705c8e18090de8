//! What holds for the Jenkins container alone.

use k8s_openapi::api::core::v1::{ContainerPort, EnvVar};

use super::formats::{self, text};
use crate::diagnostic::{Code, quoted};
use crate::model::defaults::REQUIRED_JAVA_OPTIONS;
use crate::model::heap;
use crate::model::resolved::Resolved;
use crate::model::volumes;
use crate::spec::layout::{
    CASC_SECRETS_ENV, COPY_LOG_ENV, HOME_VOLUME, HTTP_PORT, PLUGINS_DIGEST_ENV, ROLLBACK_ENV,
};
use crate::spec::{AGENT_PORT_ENV, Container};
use crate::yaml::Place;

const LONGEST_PREFIX: usize = 1024;

pub(super) fn check(
    jenkins: &Resolved,
    container: &Container,
    served: &[ContainerPort],
    at: &Place<'_>,
) {
    let own_mounts = volumes::built_in(&jenkins.intent, &jenkins.layout).into_iter();
    let own_mounts: Vec<_> =
        own_mounts.map(|(_, it)| it).chain(volumes::hook(&jenkins.intent)).collect();
    let mounted_at = |path: &str| own_mounts.iter().rev().find(|own| own.mount_path == path);
    listeners(jenkins, container, at);
    heap_size(container, at);
    if !volumes::runs_init_script(container) && !jenkins.spec.master.skip_plugins {
        at.key("command").warning(Code::MissingPlugin, "this command installs no plugins").help(
            "run `/var/jenkins/scripts/init.sh` first, or set `skipPlugins` if the image has them",
        );
    }
    for (variable, at) in at.each("env", &container.env) {
        let is_reserved = match variable.name.as_str() {
            COPY_LOG_ENV | PLUGINS_DIGEST_ENV | ROLLBACK_ENV => true,
            CASC_SECRETS_ENV => !jenkins.intent.casc_secret.is_empty(),
            _ => false,
        };
        match variable.name.as_str() {
            name if is_reserved => drop(
                at.key("name").error(Code::ReservedName, format!("jenkube sets `{name}` itself")),
            ),
            "JAVA_OPTS" => java_options(variable, &at),
            "JENKINS_HOME" => {
                let is_taken =
                    mounted_at(text(&variable.value)).is_some_and(|own| own.name != HOME_VOLUME);
                home(variable, is_taken, &at);
            }
            _ => {}
        }
    }
    for (mount, at) in at.each("volumeMounts", &container.volume_mounts) {
        if let Some(own) = mounted_at(&mount.mount_path) {
            let message = format!(
                "jenkube mounts the volume {} at {} already",
                quoted(&own.name),
                quoted(&own.mount_path)
            );
            at.key("mountPath").error(Code::ReservedName, message);
        }
    }
    for (port, at) in at.each("ports", &container.ports) {
        let is_served = |served: &ContainerPort| {
            served.container_port == port.container_port
                && (port.name.is_none() || served.name == port.name)
        };
        if !served.iter().any(is_served) {
            at.warning(
                Code::NoEffect,
                format!(
                    "this port has no effect: Jenkins has `http` on {} and `slavelistener` on {}",
                    jenkins.listeners.web, jenkins.listeners.agent
                ),
            )
            .help("to move them, set `--httpPort` in `args`, or `JENKINS_SLAVE_AGENT_PORT`");
        }
    }
}

fn heap_size(container: &Container, at: &Place<'_>) {
    let Some(heap::Misfit { message, help }) = heap::misfit(container) else { return };
    let sets_it = |it: &EnvVar| text(&it.value).split_whitespace().any(heap::is_heap_flag);
    let at = match container.env.iter().rposition(sets_it) {
        Some(index) => at.key("env").index(index).key("value"),
        None => at.key("resources").key("limits").key("memory"),
    };
    at.warning(Code::HeapTooLarge, message).help(help);
}

/// A flag that is left out is added, but one with another value would win over that.
fn java_options(variable: &EnvVar, at: &Place<'_>) {
    for option in REQUIRED_JAVA_OPTIONS {
        let name = option.split_inclusive('=').next().unwrap_or(option);
        let mut words = text(&variable.value).split_whitespace();
        if words.rfind(|word| word.starts_with(name)).is_some_and(|word| word != option) {
            at.key("value")
                .error(Code::MissingJavaOption, format!("Jenkins needs `{option}`"))
                .help("take this flag out of `JAVA_OPTS`, and jenkube adds it");
        }
    }
}

fn listeners(jenkins: &Resolved, container: &Container, at: &Place<'_>) {
    // Where an option is written: in the last variable that holds it, or else in `args`.
    let place_of = |option: &str| {
        let holds = |it: &EnvVar| text(&it.value).contains(option) || it.name == option;
        match container.env.iter().rposition(holds) {
            Some(index) => at.key("env").index(index).key("value"),
            None => at.key("args"),
        }
    };
    let listeners = &jenkins.listeners;
    if listeners.prefix.len() > LONGEST_PREFIX {
        let message = format!("`--prefix` may have {LONGEST_PREFIX} characters");
        place_of("--prefix=").error(Code::InvalidValue, message);
    }
    let has_property = container.env.iter().any(|it| text(&it.value).contains("slaveAgentPort"));
    let agent_option = if has_property { "slaveAgentPort" } else { AGENT_PORT_ENV };
    let http = container.jenkins_option("--httpPort=");
    let https = container.jenkins_option("--httpsPort=");
    let is_off = http.as_deref() == Some("-1") && !listeners.is_tls;
    let mut taken: Vec<(&str, Option<i32>)> = Vec::new();
    for (option, declared, number) in [
        ("--httpPort", http, (!listeners.is_tls).then_some(listeners.web)),
        ("--httpsPort", https, listeners.also_https.or(listeners.is_tls.then_some(listeners.web))),
        (agent_option, container.agent_port(), Some(listeners.agent)),
    ] {
        let is_port = |it: &String| it == "-1" || it.parse::<u16>().is_ok_and(|it| it > 0);
        // The kubelet expands `$(NAME)`, but the Services are made before that.
        if declared.as_ref().is_some_and(|it| !is_port(it)) {
            let message = format!("`{option}` must be a number from 1 to 65535, or -1 for none");
            place_of(option).error(Code::InvalidPort, message);
        } else if let Some((other, _)) =
            taken.iter().find(|(_, it)| number.is_some() && *it == number)
        {
            let message = format!("`{other}` and `{option}` are the same port");
            place_of(if declared.is_some() { option } else { other })
                .error(Code::Conflict, message);
        }
        taken.push((option, number));
    }
    if is_off {
        let message = "with `--httpPort=-1` and no `--httpsPort`, Jenkins has no web interface";
        place_of("--httpPort").error(Code::Conflict, message);
    }
    if listeners.also_https == Some(jenkins.spec.service.port_or(HTTP_PORT)) {
        let message = "the Service has this port for HTTP already: change `spec.service.port`";
        place_of("--httpsPort").error(Code::Conflict, message);
    }
}

fn home(variable: &EnvVar, is_taken: bool, at: &Place<'_>) {
    let path = text(&variable.value);
    if variable.value_from.is_some() || path.contains("$(") {
        at.error(
            Code::InvalidValue,
            "`JENKINS_HOME` must be a literal path, because the home is mounted there",
        );
    } else if is_taken {
        at.key("value").error(
            Code::ReservedName,
            format!("jenkube mounts another volume at {}", quoted(path)),
        );
    } else {
        formats::ABSOLUTE_PATH.require(path, &at.key("value"));
    }
}
