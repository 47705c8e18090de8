//! Runs a bound Pod's containers in a sandbox, probes them, and reports on them.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::sandbox::{Objects, Process, Sandbox};
use crate::{items, text, wait_until};

pub(super) struct RunningPod {
    pub(super) sandbox: Arc<Sandbox>,
    containers: Vec<Container>,
}

struct Container {
    declared: Value,
    process: Process,
    restarts: u32,
    has_started: bool,
}

impl RunningPod {
    pub(super) fn start(sandbox: Sandbox, pod: &Value, objects: Objects<'_>) -> Self {
        for name in items(&pod["spec"]["initContainers"]).map(|it| text(&it["name"])) {
            let mut process = sandbox.start(name, objects);
            wait_until("the init container has ended", || process.exit_code().is_some());
            assert_eq!(process.exit_code(), Some(0), "{}", sandbox.log(name));
        }
        let containers = items(&pod["spec"]["containers"]).map(|declared| Container {
            declared: declared.clone(),
            process: sandbox.start(text(&declared["name"]), objects),
            restarts: 0,
            has_started: false,
        });
        Self { containers: containers.collect(), sandbox: Arc::new(sandbox) }
    }

    /// Asks each container to stop, and says whether all have.
    pub(super) fn stop(&mut self) -> bool {
        self.containers.iter_mut().for_each(|container| container.process.terminate());
        self.containers.iter_mut().all(|container| container.process.exit_code().is_some())
    }

    /// Returns the Pod's status. Probes are answered for real, but at once and without a limit on failures.
    pub(super) fn advance(&mut self, pod: &Value, objects: Objects<'_>) -> Value {
        self.sandbox.refresh_volumes(objects);
        let restarts = pod["spec"]["restartPolicy"] == "Always";
        let statuses =
            self.containers.iter_mut().map(|it| it.advance(&self.sandbox, restarts, objects));
        let statuses: Vec<_> = statuses.collect();
        let has_ended = statuses.iter().all(|it| it["state"]["terminated"].is_object());
        let is_ready = statuses.iter().all(|it| it["ready"] == true);
        let ready = json!({
            "type": "Ready",
            "status": if is_ready { "True" } else { "False" },
            "lastTransitionTime": pod["metadata"]["creationTimestamp"],
        });
        let phase = if has_ended { "Failed" } else { "Running" };
        json!({ "phase": phase, "containerStatuses": statuses, "conditions": [ready] })
    }
}

impl Container {
    fn advance(&mut self, sandbox: &Sandbox, restarts: bool, objects: Objects<'_>) -> Value {
        let name = text(&self.declared["name"]);
        if restarts && self.process.exit_code().is_some() {
            (self.process, self.has_started) = (sandbox.start(name, objects), false);
            self.restarts += 1;
        }
        let exit = self.process.exit_code().filter(|_| !restarts);
        self.has_started = self.has_started || self.passes("startupProbe", sandbox);
        json!({
            "name": name,
            "image": self.declared["image"],
            "ready": exit.is_none() && self.has_started && self.passes("readinessProbe", sandbox),
            "started": exit.is_none() && self.has_started,
            "restartCount": self.restarts,
            "state": match exit {
                Some(code) => json!({ "terminated": { "exitCode": code, "reason": "Error" } }),
                None => json!({ "running": {} }),
            },
        })
    }

    fn passes(&self, probe: &str, sandbox: &Sandbox) -> bool {
        let Some(get) = self.declared[probe].get("httpGet") else { return true };
        let named = items(&self.declared["ports"]).find(|port| port["name"] == get["port"]);
        let port = named.map_or(&get["port"], |port| &port["containerPort"]).as_u64().unwrap();
        let Some(port) = sandbox.port(port as u16) else { return false };
        let client = ureq::Agent::config_builder().proxy(None).max_redirects(0);
        let client: ureq::Agent =
            client.timeout_global(Some(Duration::from_secs(20))).build().into();
        client.get(format!("http://127.0.0.1:{port}{}", text(&get["path"]))).call().is_ok()
    }
}
