//! Everything that a plan may know of the world.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::by_hand::ByHand;
use super::inspection::Inspection;
use super::plugins::{self, InstalledPlugins};
use super::reply::{self, Outcome, Reply, Unanswered};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::json::{Timestamp, ValueExt};
use crate::k8s::Kind;
use crate::plan::{Answer, Question};
use crate::read;
use crate::render::inventory::INVENTORY;
use crate::yaml::Place;

/// The live objects, what is known of Jenkins, and the time. The default is an empty cluster.
///
/// Input that cannot be read is reported by [`plan`](crate::plan()).
#[derive(Clone, Default)]
pub struct Snapshot {
    pub(crate) objects: Vec<Value>,
    pub(crate) scope: Scope,
    pub(crate) is_release: bool,
    pub(crate) plugins: Option<InstalledPlugins>,
    pub(crate) inspection: Option<Inspection>,
    /// Plan as if Jenkins had found nothing wrong. The status has [what that was about](super::inspection::subject),
    /// so the plan has a step unless Jenkins did say that of this very Pod and these credentials.
    pub(crate) trusts_last_inspection: bool,
    /// The controller is restarting as many Jenkins as it may.
    pub(crate) has_no_restart_slot: bool,
    pub(crate) now: Option<Timestamp>,
    pub(crate) answers: BTreeMap<Question, Outcome>,
    /// The kind and name of each object that something keeps changing back.
    pub(crate) reverted: BTreeSet<String>,
    /// Why the controller cannot apply the spec.
    pub(crate) failure: Option<String>,
    /// API versions and kinds; `None` when that is not known.
    pub(crate) served: Option<BTreeSet<[String; 2]>>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

/// What the absence of an object means.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Scope {
    /// It does not exist.
    #[default]
    Cluster,
    /// Nothing, unless it is a Pod: the user asked kubectl for workloads only.
    Workloads,
    /// The earlier spec did not render it. Nothing is known of a running Jenkins.
    EarlierSpec,
}

impl Snapshot {
    /// A cluster with these objects and no others.
    pub fn from_objects(objects: Vec<Value>) -> Self {
        Self { objects, ..Self::default() }
    }

    /// Reads the output of `kubectl get -o yaml` or `-o json`. If that holds nothing but Pods and
    /// their controllers, a plan decides on the Pod and leaves other objects out.
    pub fn from_live(live: &Source) -> Self {
        let mut snapshot = Self::of_manifests(live);
        snapshot.diagnostics.extend(no_output(live));
        snapshot
    }

    pub(crate) fn of_manifests(live: &Source) -> Self {
        let mut snapshot = Self::default();
        read::objects(
            live,
            &mut read::Budget::default(),
            &mut snapshot.diagnostics,
            |object, diagnostics| {
                object.inspect(false, diagnostics, check_kind);
                snapshot.objects.extend(unlisted(object.to_value()));
            },
        );
        let is_workload = |object: &Value| {
            matches!(object.kind(), "Pod" | "StatefulSet" | "Deployment" | "ReplicaSet")
        };
        if !snapshot.objects.is_empty() && snapshot.objects.iter().all(is_workload) {
            snapshot.scope = Scope::Workloads;
        }
        snapshot
    }

    /// Adds Jenkins' answer to `GET /pluginManager/api/json?depth=1`.
    #[must_use]
    pub fn with_plugins(mut self, list: &Source) -> Self {
        match plugins::read(list) {
            Ok(installed) => self.plugins = Some(installed),
            Err(diagnostic) => self.diagnostics.push(*diagnostic),
        }
        self
    }

    /// Adds the time, in seconds since 1970. Without it a plan holds no times and does not back off.
    #[must_use]
    pub fn with_time(mut self, unix_seconds: i64) -> Self {
        self.now = Timestamp::from_second(unix_seconds);
        self
    }

    /// Adds what came of a step that [asks](crate::Step::asks) something of the present Pod.
    #[must_use]
    pub fn with_answer(mut self, question: Question, answer: Answer) -> Self {
        if let (Question::Inspection, Answer::Output(text)) = (question, &answer) {
            self.inspection = serde_json::from_str(text).ok();
            return self.with_plugins(&Source::new("Jenkins", text.as_str()));
        }
        self.answers.insert(question, reply::parse(question, answer));
        self
    }

    /// Adds each API version and kind, of those in the queries, that the cluster serves.
    #[must_use]
    pub fn with_served(mut self, kinds: impl IntoIterator<Item = [String; 2]>) -> Self {
        self.served = Some(kinds.into_iter().collect());
        self
    }

    pub(crate) fn by_hand(&self) -> Option<&ByHand> {
        self.inspection.as_ref()?.by_hand.as_ref()
    }

    pub(crate) fn knows_plugins(&self) -> bool {
        self.plugins.is_some() || self.trusts_last_inspection
    }

    pub(crate) fn is_answered(&self, question: Question) -> bool {
        self.answers.contains_key(&question)
    }

    /// `None` if the step has not run.
    pub(crate) fn reply(&self, question: Question) -> Option<Result<&Reply, &Unanswered>> {
        self.answers.get(&question).map(Result::as_ref)
    }

    pub(crate) fn answered(&self) -> impl Iterator<Item = Question> {
        self.answers.keys().copied()
    }

    pub(crate) fn serves(&self, kind: Kind) -> Option<bool> {
        Some(self.served.as_ref()?.contains(&[kind.api_version, kind.name].map(str::to_owned)))
    }
}

/// An object of a misspelt kind would seem absent, and the plan would be that of another cluster.
fn check_kind(root: &Place<'_>) {
    let Some(object) = root.node() else { return };
    let typed = object.text_of("kind");
    let letters = typed.replace(|it: char| !it.is_ascii_alphanumeric(), "");
    let is_meant = |kind: &Kind| {
        kind.api_version == object.text_of("apiVersion") && kind.name.eq_ignore_ascii_case(&letters)
    };
    if let Some(meant) = INVENTORY.iter().map(|owned| owned.kind).find(is_meant)
        && meant.name != typed
    {
        root.key("kind").unknown_value(typed, &[meant.name]);
    }
}

/// A command that fails prints nothing, where one that finds nothing prints an empty list.
pub(crate) fn no_output(baseline: &Source) -> Option<Diagnostic> {
    let message = "the baseline is empty, so the command that made it may have failed";
    baseline.text().ok()?.trim().is_empty().then(|| Diagnostic {
        file: Some(baseline.name().to_owned()),
        help: Some("to plan a first install, give a baseline that holds `[]`".into()),
        ..Diagnostic::error(Code::NotAnObject, message)
    })
}

// The objects can be Secrets.
impl std::fmt::Debug for Snapshot {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut snapshot = formatter.debug_struct("Snapshot");
        snapshot.field("objects", &self.objects.len()).finish_non_exhaustive()
    }
}

/// The items of a typed list such as a `PodList`, which the API server sends without their kind.
fn unlisted(mut object: Value) -> Vec<Value> {
    let Some(kind) = object.kind().strip_suffix("List").map(str::to_owned) else {
        return vec![object];
    };
    let Value::Array(items) = object["items"].take() else { return Vec::new() };
    let typed = items.into_iter().filter(Value::is_object).map(|mut item| {
        item["kind"] = kind.as_str().into();
        item["apiVersion"] = object["apiVersion"].clone();
        item
    });
    typed.collect()
}
