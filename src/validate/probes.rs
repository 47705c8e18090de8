//! Probes and lifecycle hooks.

use k8s_openapi::api::core::v1::{
    ContainerPort, ExecAction, HTTPGetAction, LifecycleHandler, Probe, TCPSocketAction,
};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::checks;
use super::formats::{self, Format};
use crate::diagnostic::Code;
use crate::spec::Container;
use crate::yaml::Place;

const HEADER_NAME: Format = Format {
    code: Code::InvalidName,
    longest: usize::MAX,
    shape: "letters, digits and `-`",
    matches: |name| formats::consists_of(name, "-"),
};

/// `served` are the ports of the container as it is rendered.
pub(super) fn check(
    container: &Container,
    served: &[ContainerPort],
    grace_period: i64,
    at: &Place<'_>,
) {
    let probes = [
        ("startupProbe", &container.startup_probe),
        ("livenessProbe", &container.liveness_probe),
        ("readinessProbe", &container.readiness_probe),
    ];
    for (key, probe) in probes.into_iter().filter_map(|(key, probe)| Some((key, probe.as_ref()?))) {
        let at = at.key(key);
        let other = ("grpc", probe.grpc.is_some());
        action(&probe.exec, &probe.http_get, &probe.tcp_socket, other, served, &at);
        if let Some(grpc) = &probe.grpc {
            checks::port(grpc.port, &at.key("grpc").key("port"));
        }
        timing(probe, key == "readinessProbe", &at);
    }
    let hooks = &container.lifecycle;
    let at = at.key("lifecycle");
    for (key, declared) in [("postStart", &hooks.post_start), ("preStop", &hooks.pre_stop)] {
        if let Some(declared) = declared {
            hook(declared, served, grace_period, &at.key(key));
        }
    }
    if hooks.stop_signal.is_some() {
        checks::behind_feature_gate("ContainerStopSignals", &at.key("stopSignal"));
    }
}

fn timing(probe: &Probe, is_readiness: bool, at: &Place<'_>) {
    for (key, value) in [
        ("initialDelaySeconds", probe.initial_delay_seconds),
        ("timeoutSeconds", probe.timeout_seconds),
        ("periodSeconds", probe.period_seconds),
        ("failureThreshold", probe.failure_threshold),
    ] {
        checks::within(value, 0..=i64::MAX, &at.key(key));
    }
    let most_successes = if is_readiness { i64::MAX } else { 1 };
    checks::within(probe.success_threshold, 0..=most_successes, &at.key("successThreshold"));
    let at_grace = at.key("terminationGracePeriodSeconds");
    match probe.termination_grace_period_seconds {
        Some(_) if is_readiness => {
            at_grace.error(
                Code::Conflict,
                "a readiness probe stops nothing, so it has no grace period",
            );
        }
        seconds => checks::within(seconds, 1..=i64::MAX, &at_grace),
    }
}

fn hook(hook: &LifecycleHandler, served: &[ContainerPort], grace_period: i64, at: &Place<'_>) {
    let other = ("sleep", hook.sleep.is_some());
    action(&hook.exec, &hook.http_get, &hook.tcp_socket, other, served, at);
    let seconds = hook.sleep.as_ref().map(|sleep| sleep.seconds);
    checks::within(seconds, 0..=grace_period, &at.key("sleep").key("seconds"));
}

/// The three actions that probes and hooks share, and the `other` one that only one of them has.
fn action(
    exec: &Option<ExecAction>,
    http: &Option<HTTPGetAction>,
    tcp: &Option<TCPSocketAction>,
    other: (&str, bool),
    served: &[ContainerPort],
    at: &Place<'_>,
) {
    checks::exactly_one(
        &[
            ("httpGet", http.is_some()),
            ("exec", exec.is_some()),
            ("tcpSocket", tcp.is_some()),
            other,
        ],
        at,
    );
    if let Some(exec) = exec {
        command(exec, &at.key("exec"));
    }
    if let Some(http) = http {
        let at = at.key("httpGet");
        target(&http.port, served, &at.key("port"));
        checks::one_of(http.scheme.as_ref(), &["HTTP", "HTTPS"], &at.key("scheme"));
        for (header, at) in at.each("httpHeaders", http.http_headers.iter().flatten()) {
            HEADER_NAME.require(&header.name, &at.key("name"));
        }
    }
    if let Some(tcp) = tcp {
        target(&tcp.port, served, &at.key("tcpSocket").key("port"));
    }
}

pub(super) fn command(exec: &ExecAction, at: &Place<'_>) {
    if exec.command.as_ref().is_none_or(Vec::is_empty) {
        at.key("command").missing();
    }
}

fn target(port: &IntOrString, served: &[ContainerPort], at: &Place<'_>) {
    match port {
        IntOrString::Int(number) => checks::port(*number, at),
        IntOrString::String(name) if name.parse::<u16>().is_ok() => {
            at.error(Code::InvalidPort, "a port in quotes is taken for a name")
                .help("remove the quotes");
        }
        IntOrString::String(name) => checks::refers_to(
            "port",
            name,
            served.iter().filter_map(|port| port.name.as_deref()),
            at,
        ),
    }
}
