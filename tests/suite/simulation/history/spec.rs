//! The fields of a spec that bear on the home, and the edits of them.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::Value;

use crate::backups::with_sidecar;
use crate::support::{edited, resource};

/// The user's own claims.
pub(super) const CLAIMS: [&str; 3] = ["b", "c", "jobs"];
const IMAGE_HOME: &str = "/var/lib/jenkins";

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) enum Home {
    #[default]
    Implied,
    Declared,
    Claim(String),
    Throwaway,
}

/// The volume at `/var/lib/jenkins/jobs`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Jobs {
    #[default]
    None,
    Claim,
    Throwaway,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Sidecar {
    #[default]
    None,
    BacksUp,
    OnlyRestores,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Spec {
    pub(super) home: Home,
    pub(super) sub_path: String,
    pub(super) has_other_path: bool,
    pub(super) jobs: Jobs,
    pub(super) sidecar: Sidecar,
    pub(super) recovery: i64,
    pub(super) allows_an_older_copy: bool,
    workload: Option<&'static str>,
    label: u8,
    rehearses: bool,
}

#[derive(Debug, Clone)]
pub(super) enum Edit {
    Home(Home),
    SubPath(&'static str),
    JenkinsHome,
    Jobs(Jobs),
    Sidecar(Sidecar),
    Recovery(i64),
    Workload(&'static str),
    Label,
    Rehearsal,
}

pub(super) fn edit() -> impl Strategy<Value = Edit> {
    let claim = |name: &str| Home::Claim(name.into());
    let homes =
        vec![Home::Implied, Home::Declared, claim("b"), claim("b"), claim("c"), Home::Throwaway];
    let sidecars = &[Sidecar::None, Sidecar::BacksUp, Sidecar::BacksUp, Sidecar::OnlyRestores];
    prop_oneof![
        9 => select(homes).prop_map(Edit::Home),
        3 => select(&["", "home", "a/b"][..]).prop_map(Edit::SubPath),
        1 => Just(Edit::JenkinsHome),
        2 => select(&[Jobs::None, Jobs::None, Jobs::Claim, Jobs::Throwaway][..]).prop_map(Edit::Jobs),
        4 => select(&sidecars[..]).prop_map(Edit::Sidecar),
        2 => select(&[0, -1, 1][..]).prop_map(Edit::Recovery),
        3 => select(&["Pod", "StatefulSet", "Deployment"][..]).prop_map(Edit::Workload),
        1 => Just(Edit::Label),
        1 => Just(Edit::Rehearsal),
    ]
}

impl Spec {
    pub(super) fn edit(&mut self, edit: &Edit) {
        match edit {
            Edit::Home(home) => self.home = home.clone(),
            Edit::SubPath(path) => self.sub_path = path.to_string(),
            Edit::JenkinsHome => self.has_other_path ^= true,
            Edit::Jobs(jobs) => self.jobs = *jobs,
            Edit::Sidecar(sidecar) => self.sidecar = *sidecar,
            Edit::Recovery(number) => self.recovery = *number,
            Edit::Workload(workload) => self.workload = Some(workload),
            Edit::Label => self.label += 1,
            Edit::Rehearsal => self.rehearses ^= true,
        }
    }

    pub(super) fn resource(&self, name: &str) -> Value {
        let sub_path = format!("subPath: '{}'", self.sub_path);
        let home = match &self.home {
            Home::Implied if self.sub_path.is_empty() => String::new(),
            Home::Implied | Home::Declared => format!("persistence: {{{sub_path}}}"),
            Home::Claim(claim) => format!("persistence: {{existingClaim: {claim}, {sub_path}}}"),
            Home::Throwaway => "master: {homeVolume: {emptyDir: {}}}".into(),
        };
        let path = if self.has_other_path { "/data" } else { IMAGE_HOME };
        let mount = format!("volumeMounts: [{{name: jobs, mountPath: {IMAGE_HOME}/jobs}}]");
        let (mount, volume) = match self.jobs {
            Jobs::None => ("", ""),
            Jobs::Claim => (&*mount, "{name: jobs, persistentVolumeClaim: {claimName: jobs}}"),
            Jobs::Throwaway => (&*mount, "{name: jobs, emptyDir: {}}"),
        };
        let rest = format!(
            "{{workload: {}, lifecycle: {{rehearsal: {}, allowDowngrade: {}}},
              master: {{labels: {{edit: e{}}}, volumes: [{volume}], containers: [{{name: jenkins-master,
                env: [{{name: JENKINS_HOME, value: {path}}}], {mount}}}]}}}}",
            self.workload.unwrap_or("null"),
            if self.rehearses { "null" } else { "Never" },
            self.allows_an_older_copy,
            self.label,
        );
        let mut spec = edited(&edited(&resource("minimal"), &rest), &home);
        if self.sidecar != Sidecar::None {
            let recovery = format!("restore: {{recoveryOnce: {}}}", self.recovery);
            spec = edited(&with_sidecar(&spec), &recovery);
        }
        if self.sidecar == Sidecar::OnlyRestores {
            spec = edited(&spec, "backup: null");
        }
        spec["metadata"] = serde_json::json!({ "name": name, "namespace": "build" });
        spec
    }
}
