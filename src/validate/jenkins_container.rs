//! What holds for the Jenkins container alone.

use k8s_openapi::api::core::v1::{ContainerPort, EnvVar};

use super::syntax::{self, text};
use crate::diagnostic::{Code, Place, quoted};
use crate::instance::Instance;
use crate::names::{HOME_VOLUME, PLUGINS_DIGEST_ENV};
use crate::render::pod::{CASC_SECRETS_ENV, COPY_LOG_ENV};
use crate::render::volumes::built_in;
use crate::spec::defaults::REQUIRED_JAVA_OPTIONS;
use crate::spec::{AuthorizationStrategy, Container};

const LONGEST_PREFIX: usize = 1024;

pub(super) fn check(
    jenkins: &Instance,
    container: &Container,
    served: &[ContainerPort],
    at: &Place<'_>,
) {
    let creates_user = jenkins.intent.authorization_strategy == AuthorizationStrategy::CreateUser;
    let own_mounts = built_in(&jenkins.intent, jenkins.names());
    let mounted_at = |path: &str| {
        own_mounts.iter().rev().map(|(_, mount)| mount).find(|own| own.mount_path == path)
    };
    for (variable, at) in at.each("env", &container.env) {
        let is_reserved = match variable.name.as_str() {
            COPY_LOG_ENV | PLUGINS_DIGEST_ENV => true,
            CASC_SECRETS_ENV => !jenkins.intent.casc_secret.is_empty(),
            _ => false,
        };
        match variable.name.as_str() {
            name if is_reserved => drop(
                at.key("name").error(Code::ReservedName, format!("jenkube sets `{name}` itself")),
            ),
            "PRE_CLEAR_INIT_GROOVY_D"
                if creates_user
                    && (variable.value_from.is_some() || !text(&variable.value).is_empty()) =>
            {
                at.key("name").error(
                    Code::Conflict,
                    "this variable deletes the hook that requires a login, \
                     leaving Jenkins open to anyone",
                );
            }
            "JAVA_OPTS" => java_options(variable, &at),
            "JENKINS_OPTS" => jenkins_options(variable, container, &at),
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
                "this port has no effect: Jenkins always has `http` on \
                 8080 and `slavelistener` on 50000",
            );
        }
    }
}

fn java_options(variable: &EnvVar, at: &Place<'_>) {
    if variable.value_from.is_some() {
        return;
    }
    for option in REQUIRED_JAVA_OPTIONS {
        if !text(&variable.value).split_whitespace().any(|word| word == option) {
            at.key("value")
                .error(Code::MissingJavaOption, format!("`JAVA_OPTS` must include `{option}`"));
        }
    }
}

fn jenkins_options(variable: &EnvVar, container: &Container, at: &Place<'_>) {
    if variable.value.is_some() && container.url_prefix().len() > LONGEST_PREFIX {
        at.key("value")
            .error(Code::InvalidValue, format!("`--prefix` may have {LONGEST_PREFIX} characters"));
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
        syntax::ABSOLUTE_PATH.require(path, &at.key("value"));
    }
}
