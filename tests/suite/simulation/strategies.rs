//! Random specs and sets of mutators.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::Value;

use crate::support::mutators::{MUTATORS, Mutator};
use crate::support::{edited, typical};

/// Each changes the Pod in a way of its own, so specs have the same Pod only if they have the same
/// ones.
const POD_EDITS: [&str; 12] = [
    "master: {containers: [{name: jenkins-master, image: 'jenkins/jenkins:2.541.1-lts'}]}",
    "master: {containers: [{name: jenkins-master, env: [{name: JAVA_TOOL_OPTIONS, value: -Xss2m}]}]}",
    "master: {containers: [{name: jenkins-master, env: [{name: \
         JENKINS_OPTS, value: --prefix=/ci}]}]}",
    "master: {containers: [{name: jenkins-master, env: [{name: WHERE, value: 'in $(TZ)'}]}]}",
    "master: {containers: [{name: jenkins-master, resources: {limits: {memory: 6Gi}}}]}",
    "master: {containers: [{name: jenkins-master, readinessProbe: {tcpSocket: {port: 8080}}}]}",
    "master: {containers: [{name: logs, image: busybox}]}",
    "master: {labels: {team: null}}",
    "master: {annotations: {prometheus.io/port: '9090'}}",
    "master: {tolerations: [{key: pool, operator: Exists}]}",
    "master: {plugins: [{name: ansicolor, version: '1.0'}]}",
    "master: {volumes: [{name: cache}]}",
];

const OTHER_EDITS: [&str; 7] = [
    "service: {port: 80, annotations: {dns: ci}}",
    "slaveService: {type: NodePort, labels: {exposure: nodes}}",
    "serviceAccount: {annotations: {role: ci}}",
    "roles: [{kind: ClusterRole, name: view}]",
    "master: {disableCSRFProtection: true}",
    "lifecycle: {ignore: {containers: ['istio-*'], envs: ['AWS_*']}}",
    "vpa: {updatePolicy: {updateMode: Recreate, minReplicas: 1}}",
];

#[derive(Debug, Clone)]
pub(super) struct Spec {
    workload: &'static str,
    pod_edits: Vec<&'static str>,
    other_edits: Vec<&'static str>,
}

impl Spec {
    pub(super) fn resource(&self) -> Value {
        let edits = self
            .pod_edits
            .iter()
            .chain(&self.other_edits)
            .filter(|edit| self.workload != "Pod" || !edit.starts_with("vpa"));
        edits.fold(typical(&format!("workload: {}", self.workload)), |resource, edit| {
            edited(&resource, edit)
        })
    }

    pub(super) fn has_the_pod_of(&self, other: &Self) -> bool {
        (self.workload, &self.pod_edits) == (other.workload, &other.pod_edits)
    }
}

/// Few Pod edits at a time, so that two specs often differ in one, or in none.
pub(super) fn spec() -> impl Strategy<Value = Spec> {
    let workload = select(&["Pod", "StatefulSet", "Deployment"][..]);
    let parts =
        (workload, subsequence(&POD_EDITS[..], 0..=2), subsequence(&OTHER_EDITS[..], 0..=4));
    parts.prop_map(|(workload, pod_edits, other_edits)| Spec { workload, pod_edits, other_edits })
}

pub(super) fn mutators() -> impl Strategy<Value = Vec<Mutator>> {
    subsequence(MUTATORS.clone(), 0..=4).prop_shuffle()
}
