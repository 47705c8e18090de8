//! Runs a bound Pod's containers in a sandbox, probes them, and reports on them.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::sandbox::{Objects, Process, Sandbox};
use crate::{items, text};

pub(super) struct RunningPod {
    pub(super) sandbox: Arc<Sandbox>,
    /// Those that have been started so far.
    init_containers: Vec<Container>,
    containers: Vec<Container>,
    started_at: String,
    /// Whether the Pod is ready, and since when.
    ready: (bool, String),
}

struct Container {
    declared: Value,
    process: Process,
    restarts: u32,
    last_exit: Option<i32>,
    has_started: bool,
}

fn now() -> String {
    format!("{:.0}", Timestamp::now())
}

impl RunningPod {
    pub(super) fn new(sandbox: Sandbox) -> Self {
        Self {
            sandbox: Arc::new(sandbox),
            init_containers: Vec::new(),
            containers: Vec::new(),
            started_at: now(),
            ready: (false, now()),
        }
    }

    /// Asks each container to stop, and says whether all have.
    pub(super) fn stop(&mut self) -> bool {
        let all = self.init_containers.iter_mut().chain(&mut self.containers);
        let running = all.filter_map(|container| {
            container.process.terminate();
            container.process.exit_code().is_none().then_some(())
        });
        running.count() == 0
    }

    /// Returns the Pod's status. Probes are answered for real, but at once and without a limit on failures.
    pub(super) fn advance(&mut self, pod: &Value, objects: Objects<'_>) -> Value {
        let (sandbox, spec) = (&self.sandbox, &pod["spec"]);
        sandbox.refresh_volumes(objects);
        let restarts = spec["restartPolicy"] == "Always";
        let start = |declared| Container::start(declared, sandbox, objects);
        let mut succeeded =
            self.init_containers.iter_mut().map(|it| it.process.exit_code() == Some(0));
        if succeeded.all(|it| it) && self.containers.is_empty() {
            match items(&spec["initContainers"]).nth(self.init_containers.len()) {
                Some(next) => self.init_containers.push(start(next)),
                None => self.containers.extend(items(&spec["containers"]).map(start)),
            }
        }
        let first = self.init_containers.iter_mut().map(|it| {
            let has_failed = it.process.exit_code().is_some_and(|code| code != 0);
            it.advance(sandbox, restarts && has_failed, objects)
        });
        let first = Vec::from_iter(first);
        let main = Vec::from_iter(
            self.containers.iter_mut().map(|it| it.advance(sandbox, restarts, objects)),
        );
        let exit = |status: &Value| status["state"]["terminated"]["exitCode"].as_i64();
        let phase = match Option::<Vec<_>>::from_iter(main.iter().map(exit)) {
            _ if !restarts && first.iter().filter_map(exit).any(|code| code != 0) => "Failed",
            _ if main.is_empty() => "Pending",
            Some(codes) if codes.iter().all(|code| *code == 0) => "Succeeded",
            Some(_) => "Failed",
            None => "Running",
        };
        let is_ready = !main.is_empty() && main.iter().all(|it| it["ready"] == true);
        if is_ready != self.ready.0 {
            self.ready = (is_ready, now());
        }
        let status = if is_ready { "True" } else { "False" };
        let ready =
            json!({ "type": "Ready", "status": status, "lastTransitionTime": self.ready.1 });
        json!({
            "phase": phase, "startTime": self.started_at, "conditions": [ready],
            "initContainerStatuses": first, "containerStatuses": main,
        })
    }
}

impl Container {
    fn start(declared: &Value, sandbox: &Sandbox, objects: Objects<'_>) -> Self {
        let process = sandbox.start(text(&declared["name"]), objects);
        Self {
            declared: declared.clone(),
            process,
            restarts: 0,
            last_exit: None,
            has_started: false,
        }
    }

    fn advance(&mut self, sandbox: &Sandbox, restarts: bool, objects: Objects<'_>) -> Value {
        let name = text(&self.declared["name"]);
        if restarts && let Some(code) = self.process.exit_code() {
            (self.process, self.has_started) = (sandbox.start(name, objects), false);
            self.restarts += 1;
            self.last_exit = Some(code);
        }
        let exit = self.process.exit_code().filter(|_| !restarts);
        self.has_started = self.has_started || self.passes("startupProbe", sandbox);
        let terminated = |code| {
            let reason = if code == 0 { "Completed" } else { "Error" };
            json!({ "terminated": { "exitCode": code, "reason": reason } })
        };
        json!({
            "name": name,
            "image": self.declared["image"],
            "ready": exit.is_none() && self.has_started && self.passes("readinessProbe", sandbox),
            "started": exit.is_none() && self.has_started,
            "restartCount": self.restarts,
            "state": exit.map_or(json!({ "running": {} }), terminated),
            "lastState": self.last_exit.map_or(json!({}), terminated),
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
