//! Builds, which the real Kubernetes plugin runs on real agents.

mod real_only {
    mod agents;
    mod git_server;
    mod guides;
    mod on_call;
    mod seed_jobs;
}

use jenkube_testbed::wait_until;
use serde_json::{Value, json};

use crate::installation::*;

/// A Declarative Pipeline with one step.
fn declarative(agent: &str, step: &str) -> String {
    format!("pipeline {{\n agent {agent}\n stages {{ stage('one') {{ steps {{ {step} }} }} }} }}")
}

impl Installation {
    /// Waits for the job's last build, which has to succeed, and returns its log.
    #[track_caller]
    fn log_of_success(&self, job: &str) -> String {
        wait_until("the build has ended", || {
            !matches!(self.build(job).as_str(), None | Some("running"))
        });
        let log = self.build_log(job);
        assert_eq!(self.build(job), "SUCCESS", "{log}");
        log
    }

    fn build_log(&self, job: &str) -> String {
        let log = self.value(&format!(
            "j.getItemByFullName('{job}').lastBuild?.getLog(500)?.join('\\n') ?: ''"
        ));
        log.as_str().unwrap().to_owned()
    }

    /// Runs a new job with `agent any`, and returns the namespace of its agent.
    #[track_caller]
    fn builds(&self, job: &str) -> String {
        let step = "sh 'echo in $(cat /var/run/secrets/kubernetes.io/serviceaccount/namespace).'";
        self.schedule(job, &declarative("any", step));
        let log = self.log_of_success(job);
        let printed = log.lines().find_map(|line| line.strip_prefix("in ")?.strip_suffix('.'));
        printed.unwrap_or_else(|| panic!("{log}")).to_owned()
    }

    /// Starts a build that holds its agent until [`Self::release`], and then runs `last_step` there.
    fn start_waiting(&self, job: &str, agent: &str, last_step: &str) {
        let steps = format!("sh 'echo started'; input id: 'Go', message: 'Go on?'; {last_step}");
        self.schedule(job, &declarative(agent, &steps));
        wait_until("the build waits", || self.build_log(job).contains("Go on?"));
    }

    fn release(&self, job: &str) {
        let action = "actions.find { it.getClass().simpleName == 'InputAction' }";
        self.value(&format!(
            "j.getItem('{job}').lastBuild.{action}.executions[0].proceed((Map) null).with {{ 0 }}"
        ));
    }

    fn agents_in(&self, namespace: &str) -> Vec<Value> {
        let pods = self
            .cluster
            .api
            .get(&format!("/api/v1/namespaces/{namespace}/pods?labelSelector=jenkube.io/agent-of"));
        pods["items"].as_array().unwrap().clone()
    }

    fn may_start_agents_in(&self, namespace: &str) -> bool {
        let account = "--as=system:serviceaccount:build:jenkins-operator-ci";
        self.cluster
            .try_kubectl(&["auth", "can-i", "create", "pods", "-n", namespace, account], "")
            .is_ok()
    }

    pub(crate) fn restrict(&self, namespace: &str) {
        self.kubectl(&format!("label --overwrite namespace {namespace} pod-security.kubernetes.io/enforce=restricted"), "");
        let quota = json!({
            "apiVersion": "v1", "kind": "ResourceQuota", "metadata": { "name": "limits", "namespace": namespace },
            "spec": { "hard": { "limits.memory": "12Gi", "requests.cpu": "4" } },
        });
        self.kubectl("apply -f -", &quota.to_string());
    }
}
