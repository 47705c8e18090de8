//! The values that stand in for what a spec leaves out.
//!
//! Each fills a named slot. The intent record lists the slots that held their default, which is how
//! a later release with another default tells its own change from the user's. Slot names are
//! therefore part of the record's format, and a slot is never removed: to retire a default, make it
//! empty.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{EnvVar, HTTPGetAction, Probe, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::Serialize;
use serde_json::{Value, json};

use crate::json::{Gather, to_value};
use crate::pod::normalize::normalized;
use crate::spec::layout::{DEFAULT_IMAGE, HTTP_PORT, JENKINS_CONTAINER};
use crate::spec::{BASE_PLUGINS, Container, Master, Plugin, PullPolicy, is_default};

pub(crate) const COMMAND: [&str; 2] = ["bash", "/var/jenkins/scripts/start.sh"];
pub(crate) const HOME: &str = "/var/lib/jenkins";
pub(crate) const WORKLOAD_SLOT: &str = "workload";
pub(crate) const REQUIRED_JAVA_OPTIONS: [&str; 2] =
    ["-Djenkins.install.runSetupWizard=false", "-Djava.awt.headless=true"];

/// The Jenkins Operator writes its own defaults into the stored spec. Those count as defaults too, so
/// that replacing that spec with the user's file is no edit.
fn operators_default(slot: &str) -> Option<Value> {
    let start =
        "/var/jenkins/scripts/init.sh && exec /usr/bin/tini -s -- /usr/local/bin/jenkins.sh";
    let versions = [
        "2037.v8e5349845172",
        "5.9.0",
        "1.93",
        "4423.vb_59f230b_ce53",
        "1.303.vdfcf47fb_b_fef",
        "608.v67378e9d3db_1",
    ];
    let plugins = BASE_PLUGINS.into_iter().zip(versions);
    Some(match slot {
        "jenkins-master.image" => json!("jenkins/jenkins:2.541.1-lts"),
        "jenkins-master.command" => json!(["bash", "-c", start]),
        "jenkins-master.JAVA_OPTS" => {
            let heap = "-XX:MinRAMPercentage=50.0 -XX:MaxRAMPercentage=80.0";
            let value = format!("{heap} {}", REQUIRED_JAVA_OPTIONS.join(" "));
            json!({ "name": "JAVA_OPTS", "value": value })
        }
        "jenkins-master.readinessProbe" => {
            to_value(&login_probe(Timing { delay: 60, period: 1, timeout: 1, failures: 10 }))
        }
        "jenkins-master.livenessProbe" => {
            to_value(&login_probe(Timing { delay: 80, period: 1, timeout: 5, failures: 12 }))
        }
        _ if slot.ends_with(".imagePullPolicy") => json!(PullPolicy::Always),
        "master.basePlugins" => {
            plugins.map(|(name, version)| json!({ "name": name, "version": version })).collect()
        }
        _ => return None,
    })
}

/// Which slots took their default.
#[derive(Debug, Clone, Default)]
pub(crate) struct DefaultedFields {
    /// The spec leaves these out.
    pub(crate) absent: BTreeSet<String>,
    /// The spec leaves these out or spells out the default.
    pub(crate) at_default: BTreeSet<String>,
}

impl DefaultedFields {
    pub(super) fn note(&mut self, slot: &str, is_absent: bool, equals_default: bool) {
        self.absent.extend(is_absent.then(|| slot.to_owned()));
        self.at_default.extend((is_absent || equals_default).then(|| slot.to_owned()));
    }
}

/// Fills what is absent from `master`, and overwrites the slots named in `reset`.
pub(crate) fn fill(master: &mut Master, reset: &BTreeSet<String>) -> DefaultedFields {
    let mut filler = Filler { reset, slots: DefaultedFields::default() };
    let base_plugins = BASE_PLUGINS.map(|name| Plugin { name: name.into(), ..Plugin::default() });
    filler.fill("master", "basePlugins", &mut master.base_plugins, Some(base_plugins.into()));
    filler.fill("master", "latestPlugins", &mut master.latest_plugins, Some(true));
    if master.containers.is_empty() {
        master
            .containers
            .push(Container { name: JENKINS_CONTAINER.into(), ..Container::default() });
    }
    for container in &mut master.containers {
        filler.fill_container(container);
    }
    for container in master.containers.iter_mut().chain(&mut master.init_containers) {
        let Container { name, image, image_pull_policy, .. } = container;
        filler.fill(name, "imagePullPolicy", image_pull_policy, Some(pull_policy(image)));
    }
    filler.slots
}

struct Filler<'a> {
    reset: &'a BTreeSet<String>,
    slots: DefaultedFields,
}

impl Filler<'_> {
    fn fill_container(&mut self, container: &mut Container) {
        let name = &container.name.clone();
        // `requests: {}` says as little as no `resources` at all.
        container.resources.requests.take_if(|requests| requests.is_empty());
        container.resources.limits.take_if(|limits| limits.is_empty());
        if !container.is_jenkins() {
            return self.fill(
                name,
                "resources",
                &mut container.resources,
                resources(["50m", "50Mi"], ["100m", "100Mi"]),
            );
        }
        self.fill(name, "image", &mut container.image, DEFAULT_IMAGE.into());
        self.fill(name, "command", &mut container.command, COMMAND.map(String::from).into());
        self.fill(
            name,
            "resources",
            &mut container.resources,
            resources(["1", "500Mi"], ["1500m", "3Gi"]),
        );
        self.fill(name, "readinessProbe", &mut container.readiness_probe, login_probe(READINESS));
        self.fill(name, "livenessProbe", &mut container.liveness_probe, login_probe(LIVENESS));
        self.fill_env(container, "JAVA_OPTS", REQUIRED_JAVA_OPTIONS.join(" "));
        self.fill_env(container, "JENKINS_HOME", HOME.into());
    }

    fn fill_env(&mut self, container: &mut Container, name: &str, value: String) {
        let env = &mut container.env;
        let index = env.iter().position(|variable| variable.name == name).unwrap_or_else(|| {
            env.push(EnvVar::default());
            env.len() - 1
        });
        let default = EnvVar { name: name.into(), value: Some(value), value_from: None };
        self.fill(&container.name, name, &mut env[index], default);
    }

    fn fill<T: Default + PartialEq + Serialize>(
        &mut self,
        owner: &str,
        field: &str,
        value: &mut T,
        default: T,
    ) {
        let slot = [owner, ".", field].concat();
        let meaning = |value: Value| normalized(json!({ field: value }));
        if is_default(value) || self.reset.contains(&slot) {
            *value = default;
            self.slots.absent.insert(slot.clone());
        } else {
            let declared = meaning(to_value(value));
            let mut defaults = [to_value(&default)].into_iter().chain(operators_default(&slot));
            if defaults.all(|default| meaning(default) != declared) {
                return;
            }
        }
        self.slots.at_default.insert(slot);
    }
}

pub(crate) fn resources(requests: [&str; 2], limits: [&str; 2]) -> ResourceRequirements {
    let amounts = |[cpu, memory]: [&str; 2]| {
        let named = [("cpu", cpu), ("memory", memory)];
        Some(
            named
                .map(|(name, amount)| (name.to_owned(), Quantity(amount.into())))
                .into_iter()
                .gather(),
        )
    };
    ResourceRequirements {
        requests: amounts(requests),
        limits: amounts(limits),
        ..ResourceRequirements::default()
    }
}

/// An image with a version or a digest does not change, so a start needs no registry for it.
pub(crate) fn pull_policy(image: &str) -> PullPolicy {
    let name = image.rsplit('/').next().unwrap_or_default();
    let tag = name.split_once(':').map_or("", |(_, tag)| tag);
    let has_version = tag.trim_start_matches('v').starts_with(|it: char| it.is_ascii_digit());
    if has_version || name.contains('@') { PullPolicy::IfNotPresent } else { PullPolicy::Always }
}

/// The times of a probe in seconds, and how many failures in a row it takes.
struct Timing {
    delay: i32,
    period: i32,
    timeout: i32,
    failures: i32,
}

// Neither has a delay, because the startup probe holds both back.
const READINESS: Timing = Timing { delay: 0, period: 2, timeout: 10, failures: 15 };
/// A large Jenkins answers 503 for minutes while it reloads, so this allows 5 minutes.
const LIVENESS: Timing = Timing { delay: 0, period: 10, timeout: 10, failures: 31 };

fn login_probe(Timing { delay, period, timeout, failures }: Timing) -> Option<Probe> {
    Some(Probe {
        http_get: Some(HTTPGetAction {
            path: Some("/login".into()),
            port: IntOrString::String(HTTP_PORT.0.into()),
            scheme: Some("HTTP".into()),
            ..HTTPGetAction::default()
        }),
        initial_delay_seconds: (delay > 0).then_some(delay),
        timeout_seconds: Some(timeout),
        failure_threshold: Some(failures),
        period_seconds: Some(period),
        success_threshold: Some(1),
        ..Probe::default()
    })
}
