//! The fields of a spec that bear on the home, and the edits of them.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::backups::with_sidecar;
use crate::support::{edited, resource};

/// The user's own claims.
pub(super) const CLAIMS: [&str; 3] = ["b", "c", "jobs"];
/// Jenkins passes its rehearsal with this image, and exits on the real home.
pub(super) const FAILING_IMAGE: &str = "jenkins/jenkins:2.568.2-failing";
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
    pub(super) fails_to_start: bool,
    pub(super) rollback_to: Option<String>,
    has_restic: bool,
    restores_from_restic: bool,
    plugin: u8,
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
    Restic,
    RestoreFrom,
    Upgrade { fails: bool },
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
        1 => Just(Edit::Restic),
        2 => Just(Edit::RestoreFrom),
        4 => any::<bool>().prop_map(|fails| Edit::Upgrade { fails }),
    ]
}

impl Spec {
    pub(super) fn with_restic() -> Self {
        Self { has_restic: true, ..Self::default() }
    }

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
            Edit::Restic => self.has_restic ^= true,
            Edit::RestoreFrom => self.restores_from_restic ^= true,
            Edit::Upgrade { fails } => {
                (self.plugin, self.fails_to_start) = (self.plugin + 1, *fails)
            }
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
        self.add_the_way_back(&mut spec["spec"]);
        spec["metadata"] = json!({ "name": name, "namespace": "build" });
        spec
    }

    fn add_the_way_back(&self, spec: &mut Value) {
        spec["master"]["plugins"] = json!([format!("extra:{}", self.plugin)]);
        if self.fails_to_start {
            spec["master"]["containers"][0]["image"] = FAILING_IMAGE.into();
        }
        if self.home == Home::Throwaway {
            return;
        }
        if let Some(checkpoint) = &self.rollback_to {
            spec["lifecycle"]["rollbackTo"] = checkpoint.as_str().into();
        }
        let repository = json!({ "repository": "s3:https://s3.example.com/a", "secret": "restic" });
        if self.has_restic {
            spec["persistence"]["backup"] = repository.clone();
        }
        if self.restores_from_restic && self.sidecar == Sidecar::None {
            spec["persistence"]["restoreFrom"] = repository;
        }
    }
}
