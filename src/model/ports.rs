//! The ports of the Jenkins container.

use k8s_openapi::api::core::v1::ContainerPort;

use crate::spec::Container;
use crate::spec::layout::{AGENT_PORT, HTTP_PORT, HTTPS_PORT_NAME};

/// The ports that Jenkins listens on, then the declared ones that do not clash with them.
pub(crate) fn jenkins_ports(declared: &Container) -> Vec<ContainerPort> {
    let listeners = declared.listeners();
    let mut own = vec![(HTTP_PORT.0, listeners.web), (AGENT_PORT.0, listeners.agent)];
    own.extend(listeners.also_https.map(|number| (HTTPS_PORT_NAME, number)));
    let built_in = own.iter().map(|&(name, number)| {
        let restated =
            declared.ports.iter().find(|port| has_name(port, name) && has_number(port, number));
        ContainerPort {
            name: Some(name.into()),
            container_port: number,
            protocol: Some("TCP".into()),
            ..restated.cloned().unwrap_or_default()
        }
    });
    let clashes = |port: &ContainerPort| {
        own.iter().any(|(name, number)| has_name(port, name) || has_number(port, *number))
    };
    built_in.chain(declared.ports.iter().filter(|port| !clashes(port)).cloned()).collect()
}

fn has_name(port: &ContainerPort, name: &str) -> bool {
    port.name.as_deref() == Some(name)
}

fn has_number(port: &ContainerPort, number: i32) -> bool {
    port.container_port == number && matches!(port.protocol.as_deref(), None | Some("" | "TCP"))
}
