//! What holds for every container: its name, image, ports and mounts.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{ContainerPort, VolumeMount};

use super::formats::{self, text};
use super::image::IMAGE;
use super::{Unique, checks, env, jenkins_container, pod_options, probes, resources, security};
use crate::diagnostic::{Code, quoted};
use crate::model::ports::jenkins_ports;
use crate::model::resolved::Resolved;
use crate::spec::layout::JENKINS_CONTAINER;
use crate::spec::{AGENT_CONTAINER, Container, Master, is_default};
use crate::yaml::Place;

/// Runs before defaults are filled in. A misnamed Jenkins is then taken for what it is, so that
/// the one mistake draws one message.
pub(super) fn first_is_jenkins(master: &mut Master, at: &Place<'_>) {
    let is_elsewhere = master.jenkins().is_some();
    let Some(first) = master.containers.first_mut().filter(|first| !first.is_jenkins()) else {
        return;
    };
    let at = at.key("containers").index(0).key("name");
    let found = if first.name.is_empty() {
        String::new()
    } else {
        format!(", not {}", quoted(&first.name))
    };
    at.error(
        Code::InvalidName,
        format!("the first container must be Jenkins, named `{JENKINS_CONTAINER}`{found}"),
    );
    if !is_elsewhere {
        first.name = JENKINS_CONTAINER.into();
    }
}

/// `jenkins` is `None` for an agent's Pod.
pub(super) fn check_all(
    master: &Master,
    jenkins: Option<&Resolved>,
    volumes: &BTreeSet<String>,
    at: &Place<'_>,
) {
    let at_master = at;
    let mut names = Unique::new("container");
    let mut host_ports = Unique::new("host port");
    for (container, at) in at.each("initContainers", &master.init_containers) {
        for (key, is_set) in [
            ("startupProbe", container.startup_probe.is_some()),
            ("livenessProbe", container.liveness_probe.is_some()),
            ("readinessProbe", container.readiness_probe.is_some()),
            ("lifecycle", !is_default(&container.lifecycle)),
        ] {
            if is_set && container.restart_policy.is_none() {
                at.key(key)
                    .on_key()
                    .error(Code::Conflict, format!("an init container has no `{key}`"))
                    .help("to make it a sidecar, add `restartPolicy: Always`");
            }
        }
    }
    for (container, at) in at.each("containers", &master.containers) {
        if container.restart_policy.is_some() {
            let message = "only an init container has a `restartPolicy`";
            at.key("restartPolicy").on_key().error(Code::Conflict, message);
        }
    }
    let all = at
        .each("containers", &master.containers)
        .chain(at.each("initContainers", &master.init_containers));
    for (container, at) in all {
        formats::DNS_LABEL.require(&container.name, &at.key("name"));
        names.add(&container.name, &at.key("name"));
        if jenkins.is_none() && container.name == AGENT_CONTAINER {
            IMAGE.allow(&container.image, &at.key("image"));
        } else {
            IMAGE.require(&container.image, &at.key("image"));
        }
        pod_options::container(master, container, &at);
        ports(container, &mut host_ports, &at);
        mounts(container, volumes, &at);
        env::check(container, &at);
        resources::check(&container.resources, &at.key("resources"));
        if let Some(context) = &container.security_context {
            security::container(context, &at.key("securityContext"));
        }
        match jenkins {
            Some(jenkins) if container.is_jenkins() => {
                let served = jenkins_ports(container);
                non_root(jenkins, container, &at, at_master);
                probes::check(container, &served, master.grace_period(), &at);
                jenkins_container::check(jenkins, container, &served, &at);
            }
            _ => probes::check(container, &container.ports, master.grace_period(), &at),
        }
    }
}

/// The kubelet can tell that a user is not root only from a number.
fn non_root(jenkins: &Resolved, container: &Container, at: &Place<'_>, at_master: &Place<'_>) {
    let own = container.security_context.as_ref();
    let pods = jenkins.spec.master.security_context.as_ref();
    let has_user =
        own.and_then(|it| it.run_as_user).or(pods.and_then(|it| it.run_as_user)).is_some();
    let (is_asked, at) = match own.and_then(|it| it.run_as_non_root) {
        Some(is_asked) => (is_asked, at),
        None => (pods.is_some_and(|it| it.run_as_non_root == Some(true)), at_master),
    };
    if is_asked && !has_user && jenkins.spec.route.is_none() {
        let message = "the kubelet will not start Jenkins: the official images name their user, and \
                       `runAsNonRoot` needs a number";
        at.key("securityContext")
            .key("runAsNonRoot")
            .warning(Code::ClusterDependent, message)
            .help("add `runAsUser: 1000`, unless the cluster assigns a user as OpenShift does");
    }
}

fn ports(container: &Container, host_ports: &mut Unique, at: &Place<'_>) {
    let mut names = Unique::new("port name");
    let mut numbers = Unique::new("port");
    for (port, at) in at.each("ports", &container.ports) {
        formats::PORT_NAME.allow(text(&port.name), &at.key("name"));
        names.add(text(&port.name), &at.key("name"));
        checks::one_of(port.protocol.as_ref(), &["TCP", "UDP", "SCTP"], &at.key("protocol"));
        checks::port(port.container_port, &at.key("containerPort"));
        numbers
            .add(format!("{}/{}", port.container_port, protocol(port)), &at.key("containerPort"));
        formats::IP_ADDRESS.allow(text(&port.host_ip), &at.key("hostIP"));
        if let Some(host_port) = port.host_port.filter(|number| *number != 0) {
            checks::port(host_port, &at.key("hostPort"));
            host_ports.add(
                format!("{}:{host_port}/{}", text(&port.host_ip), protocol(port)),
                &at.key("hostPort"),
            );
        }
    }
}

fn protocol(port: &ContainerPort) -> &str {
    port.protocol.as_deref().filter(|protocol| !protocol.is_empty()).unwrap_or("TCP")
}

fn mounts(container: &Container, volumes: &BTreeSet<String>, at: &Place<'_>) {
    let mut paths = Unique::new("mount path");
    let is_privileged =
        container.security_context.as_ref().is_some_and(|context| context.privileged == Some(true));
    for (mount, at) in at.each("volumeMounts", &container.volume_mounts) {
        if mount.name.is_empty() {
            at.key("name").missing();
        } else if !volumes.contains(&mount.name) {
            checks::unknown_reference(
                "volume",
                &mount.name,
                volumes.iter().map(String::as_str),
                &at.key("name"),
            );
        }
        checks::require(&mount.mount_path, &at.key("mountPath"));
        paths.add(&mount.mount_path, &at.key("mountPath"));
        formats::RELATIVE_PATH.allow(text(&mount.sub_path), &at.key("subPath"));
        formats::RELATIVE_PATH.allow(text(&mount.sub_path_expr), &at.key("subPathExpr"));
        if !text(&mount.sub_path).is_empty() && !text(&mount.sub_path_expr).is_empty() {
            checks::excludes("subPath", &at.key("subPathExpr"));
        }
        mount_modes(mount, is_privileged, &at);
    }
}

fn mount_modes(mount: &VolumeMount, is_privileged: bool, at: &Place<'_>) {
    let at_propagation = at.key("mountPropagation");
    let at_recursive = at.key("recursiveReadOnly");
    checks::strictly_one_of(
        mount.mount_propagation.as_ref(),
        &["None", "HostToContainer", "Bidirectional"],
        &at_propagation,
    );
    checks::strictly_one_of(
        mount.recursive_read_only.as_ref(),
        &["Disabled", "IfPossible", "Enabled"],
        &at_recursive,
    );
    let propagation = text(&mount.mount_propagation);
    if propagation == "Bidirectional" && !is_privileged {
        at_propagation.error(Code::Conflict, "`Bidirectional` needs a privileged container");
    }
    let can_be_recursive = mount.read_only == Some(true) && matches!(propagation, "" | "None");
    if matches!(text(&mount.recursive_read_only), "IfPossible" | "Enabled") && !can_be_recursive {
        at_recursive.error(
            Code::Conflict,
            "`recursiveReadOnly` needs `readOnly: true` and no mount propagation",
        );
    }
}
