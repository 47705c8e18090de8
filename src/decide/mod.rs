//! The decision on the Pod. `docs/concepts/when-jenkins-restarts.md` has the table that this follows.

mod added_by_kubernetes;
mod causes;
mod change;
mod compare;
mod home_fate;
mod ignore;
mod image;
mod loop_guard;
mod metadata_patch;
mod no_record;

use serde_json::{Value, json};

use self::change::ClassifiedChange;
use self::compare::{Comparison, Recorded};
use self::loop_guard::{GuardResult, RestartRecord};
use crate::diagnostic::{Code, printable};
use crate::json::{ValueExt, sort_by};
use crate::model::volumes::runs_init_script;
use crate::observe::chart::Release;
use crate::observe::context::Context;
use crate::observe::home;
use crate::observe::live::{self, LiveWorkload};
use crate::observe::state::StateStore;
use crate::plan::{
    Decision, Delay, Difference, PluginProblem, PodPlan, Problem, ProblemCode, Rule, Side, Step,
    Verdict,
};
use crate::pod::diff::{Change, Path};
use crate::spec::Workload;

const VETO_RECHECK_SECONDS: u32 = 120;

/// The decision, and what the steps need to know of it.
pub(crate) struct PodDecision {
    pub(crate) remedy: Remedy,
    pub(crate) timing: Timing,
    /// Its `decision` follows from those two.
    pub(crate) pod: PodPlan,
    /// Corrects the Pod's metadata in place.
    pub(crate) patch: Option<Step>,
    pub(crate) template_has_drifted: bool,
    /// What the loop guard notes if the Pod is replaced.
    pub(crate) record: Option<RestartRecord>,
    /// What the start of the spec's Pod does to the home.
    pub(crate) home: home::Change,
    pub(crate) recheck_after_seconds: Option<u32>,
    pub(crate) notes: Vec<String>,
    pub(crate) warnings: Vec<Problem>,
}

/// What the Pod needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Remedy {
    None,
    Create,
    PatchMetadata,
    Restart,
}

/// When the Pod gets it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timing {
    Now,
    /// Later, with nobody's help.
    Deferred,
    /// After a [`Delay`]. Until then the Pod goes on as it is.
    Scheduled,
    /// Never, since it did not help. The rest of the plan goes on.
    GivenUp,
    /// Not until someone acts, and nothing else is changed either.
    Blocked,
}

impl PodDecision {
    /// For the gates before Jenkins is stopped or removed, which has no difference to decide on.
    pub(crate) fn none() -> Self {
        Self::new(Remedy::None, Timing::Now, "")
    }

    fn new(remedy: Remedy, timing: Timing, reason: impl Into<String>) -> Self {
        let decision = match (remedy, timing) {
            (_, Timing::Blocked | Timing::GivenUp) => Decision::Blocked,
            (_, Timing::Deferred | Timing::Scheduled) => Decision::Wait,
            (Remedy::None, Timing::Now) => Decision::Keep,
            (Remedy::Create, Timing::Now) => Decision::Create,
            (Remedy::PatchMetadata, Timing::Now) => Decision::Patch,
            (Remedy::Restart, Timing::Now) => Decision::Recreate,
        };
        Self {
            remedy,
            timing,
            pod: PodPlan::new(decision, reason),
            patch: None,
            template_has_drifted: false,
            record: None,
            home: home::Change::default(),
            recheck_after_seconds: None,
            notes: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn blocked(remedy: Remedy, timing: Timing, problem: Problem) -> Self {
        Self { pod: PodPlan::blocked(problem), ..Self::new(remedy, timing, "") }
    }

    fn rechecked_after(self, recheck_after_seconds: Option<u32>) -> Self {
        Self { recheck_after_seconds, ..self }
    }

    /// Stops a plan that would do harm, or could not succeed.
    pub(crate) fn block(&mut self, mut obstacle: Problem) {
        if self.restarts_now() {
            obstacle.message = format!("{}, but {}", self.pod.reason, obstacle.message);
        }
        self.pod.block(obstacle);
        self.timing = Timing::Blocked;
        self.recheck_after_seconds = Some(VETO_RECHECK_SECONDS);
    }

    /// Puts a restart off.
    pub(crate) fn schedule(&mut self, delay: Delay) {
        self.timing = Timing::Scheduled;
        self.pod.decision = Decision::Wait;
        self.pod.not_before.clone_from(&delay.opens);
        self.pod.delay = Some(delay);
    }

    /// The differences that the next Pod delivers.
    pub(crate) fn arriving(&self) -> impl Iterator<Item = &Difference> {
        self.pod.differences.iter().filter(|found| found.arrives())
    }

    /// Whether the next Pod is the first with this `lifecycle.rollbackTo`.
    pub(crate) fn rolls_back(&self) -> bool {
        self.arriving().any(|found| found.path == "rollbackTo")
    }

    /// Whether the next Pod has another image or other plugins.
    pub(crate) fn brings_versions(&self) -> bool {
        self.arriving().any(Difference::is_of_plugins)
    }

    /// Whether the next Pod's start script makes a checkpoint, or goes back to one.
    pub(crate) fn needs_checkpoint(&self, context: &Context<'_>) -> bool {
        let has_script = context.jenkins.spec.master.jenkins().is_some_and(runs_init_script);
        let keeps_home = self.home.fate == home::Fate::Kept;
        (self.rolls_back() || self.brings_versions()) && has_script && keeps_home
    }

    pub(crate) fn restarts_now(&self) -> bool {
        self.remedy == Remedy::Restart && self.timing == Timing::Now
    }

    /// Whether this plan is on its way to a new Pod, with or without an old one.
    pub(crate) fn starts_now(&self) -> bool {
        matches!(self.remedy, Remedy::Create | Remedy::Restart) && self.timing == Timing::Now
    }

    /// Whether this plan brings about what [`Self::home`] describes.
    pub(crate) fn changes_the_home(&self, context: &Context<'_>) -> bool {
        self.starts_now()
            || (self.timing != Timing::Blocked && self.home.awaits_a_new_claim(context))
    }

    /// Whether the Pod is jenkube's, and goes on running.
    pub(crate) fn leaves_own_pod(&self) -> bool {
        let stays = matches!(self.remedy, Remedy::None | Remedy::PatchMetadata);
        (stays && self.timing == Timing::Now)
            || matches!(self.timing, Timing::GivenUp | Timing::Scheduled)
    }
}

pub(crate) fn pod(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    plugins: &[PluginProblem],
    state: &mut StateStore<'_>,
) -> PodDecision {
    let mut decided = remedy(context, live, plugins, state);
    // A workload that is only scaled up makes its Pod from the template that it has.
    let kept_template = live.template().filter(|_| decided.remedy == Remedy::Create);
    let wanted = home::Place::of(&context.template.value);
    if kept_template.is_none_or(|template| home::Place::of(template) == wanted) {
        decided.home = home::Change::of(context, live);
    }
    decided
}

fn remedy(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    plugins: &[PluginProblem],
    state: &mut StateStore<'_>,
) -> PodDecision {
    let is_name_collision =
        live.pod_or_template().is_some_and(|subject| !live::is_jenkins(context, subject));
    if is_name_collision && let Some(foreign) = live.controller.or(live.pod) {
        let kind = foreign.kind();
        let name = printable(foreign.name());
        let message = format!("the {kind} {name} belongs to something else");
        let problem = Problem::new(ProblemCode::ForeignObject, message).help("choose another name");
        return PodDecision::blocked(Remedy::Create, Timing::Blocked, problem);
    }
    let is_switching = !live.to_delete().is_empty();
    let is_terminating = live.controller.into_iter().chain(live.pod).any(ValueExt::is_terminating);
    if !is_switching && (is_terminating || !live.old_workloads.is_empty()) {
        return PodDecision::new(Remedy::Create, Timing::Deferred, "the old Pod is terminating");
    }
    let own_subject = live.pod_or_template().map(|subject| (live.workload, subject));
    let Some((workload, subject)) = own_subject.or_else(|| live.old_pod_or_template()) else {
        return PodDecision::new(Remedy::Create, Timing::Now, "there is no Jenkins Pod yet");
    };

    if let Some(workload) = live.chart() {
        let release = printable(Release::of(workload).name);
        let reason = format!("jenkube takes Jenkins over from the Helm release {release}");
        return PodDecision::new(Remedy::Restart, Timing::Now, reason);
    }

    let mut comparison = compare::compare(context, workload, subject);
    let mut findings = std::mem::take(&mut comparison.findings);
    findings.extend(workload_finding(context, live, is_switching));
    let mut template_findings = template_findings(context, live);
    let by_hand = changed_by_hand(live, &findings, &template_findings);
    // Labels and annotations are patched on the Pod alone, so there the template may lag.
    template_findings
        .retain(|finding| finding.verdict == Verdict::Recreate && finding.metadata_key().is_none());
    let template_has_drifted = template_findings.iter().any(|finding| finding.rule == Rule::Drift);
    if !findings.iter().any(|finding| finding.rule == Rule::SpecChanged) {
        findings.extend(
            template_findings.into_iter().filter(|finding| finding.rule == Rule::SpecChanged),
        );
    }
    findings.extend(causes::ended(subject));
    findings.extend(causes::requested(context, live));
    let is_readable = !matches!(comparison.recorded, Recorded::Unreadable(_));
    if is_readable && !context.jenkins.spec.master.skip_plugins {
        let failed = causes::failed_plugins(plugins, &findings, &comparison.new_default_plugins);
        findings.extend(failed);
    }
    sort_by(&mut findings, |a, b| {
        (a.verdict, a.rule, &a.change.path).cmp(&(b.verdict, b.rule, &b.change.path))
    });

    let mut outcome = apply_guard(context, live, subject, &comparison, &findings, state);
    outcome.template_has_drifted = template_has_drifted;
    outcome.pod.suggested_ignore = comparison.ignore.suggest(&mut findings);
    let differences = findings.into_iter().map(|it| it.into_difference(context.visibility()));
    outcome.pod.differences = differences.collect();
    add_notes(context, &comparison, &mut outcome);
    if outcome.restarts_now() && !by_hand.is_empty() {
        outcome.notes.push(format!(
            "The restart undoes what was changed outside the spec: {}. Put a value into the spec to keep it.",
            by_hand.join(", ")
        ));
    }
    if outcome.leaves_own_pod() && live.is_stopped() {
        let reason =
            format!("the {} is scaled to 0, and starts Jenkins again", live.workload.kind());
        let start = PodDecision::new(Remedy::Create, Timing::Now, reason);
        let pod = PodPlan { differences: outcome.pod.differences, ..start.pod };
        return PodDecision { pod, notes: outcome.notes, ..start };
    }
    outcome
}

fn workload_finding(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    is_switching: bool,
) -> Option<ClassifiedChange> {
    let from = |old: Workload| Change {
        path: Path::default().field("workload"),
        from: Some(json!(old)),
        to: Some(json!(context.jenkins.workload)),
    };
    if is_switching {
        let (old, _) = live.old_workloads.first()?;
        return Some(ClassifiedChange::new(
            from(*old),
            Verdict::Recreate,
            Rule::SpecChanged,
            Side::Spec,
        ));
    }
    (live.workload != context.jenkins.workload).then(|| {
        ClassifiedChange::new(from(live.workload), Verdict::Pending, Rule::Engine, Side::Live)
    })
}

/// A template that was edited after its Pod was made is about to replace that Pod.
fn template_findings(context: &Context<'_>, live: &LiveWorkload<'_>) -> Vec<ClassifiedChange> {
    let Some(template) =
        live.template().filter(|template| live.pod.is_some() && !live::record(template).is_null())
    else {
        return Vec::new();
    };
    compare::compare(context, context.jenkins.workload, template).findings
}

/// The tolerated changes that a new Pod will not have: those that someone made to a rendered field
/// of the template, and resources that were resized in place. A webhook makes its changes again.
fn changed_by_hand(
    live: &LiveWorkload<'_>,
    findings: &[ClassifiedChange],
    in_template: &[ClassifiedChange],
) -> Vec<String> {
    let managers = live.pod.map(|pod| pod.metadata("managedFields"));
    let is_resized = managers.is_some_and(|it| it.item_where("subresource", "resize").is_some());
    let goes = |finding: &&ClassifiedChange| {
        let Change { path, to, .. } = &finding.change;
        let is_in_template = to.is_some() && in_template.iter().any(|it| it.change.path == *path);
        is_in_template || (is_resized && path.names().contains(&"resources"))
    };
    let tolerated = findings.iter().filter(|finding| finding.verdict == Verdict::Tolerated);
    tolerated.filter(goes).map(|finding| printable(&finding.change.path.to_string())).collect()
}

fn apply_guard(
    context: &Context<'_>,
    live: &LiveWorkload<'_>,
    subject: &Value,
    comparison: &Comparison<'_>,
    findings: &[ClassifiedChange],
    state: &mut StateStore<'_>,
) -> PodDecision {
    // Where admission strips the record, or a rollout is held, a new Pod can still lack the edit.
    let is_delivered = match live.controller {
        Some(_) => live.template_carries(&context.template.record),
        None => matches!(comparison.recorded, Recorded::No),
    };
    let ruling = loop_guard::rule(context, subject, findings, is_delivered, state);
    let cause = causes::cause(findings);
    let patch = live.pod.and_then(|pod| metadata_patch::patch(context, pod, comparison, findings));
    let given_up = |code, message: String| PodDecision {
        patch: patch.clone(),
        ..PodDecision::blocked(Remedy::Restart, Timing::GivenUp, Problem::new(code, message))
    };
    match ruling {
        GuardResult::Recreate(record) => PodDecision {
            record: Some(record),
            ..PodDecision::new(Remedy::Restart, Timing::Now, cause)
        },
        GuardResult::BackOff { seconds } => {
            let reason = format!("{cause}, again; it is replaced in {seconds} s");
            PodDecision::new(Remedy::Restart, Timing::Deferred, reason)
                .rechecked_after(Some(seconds))
        }
        GuardResult::TriedAlready => given_up(
            ProblemCode::RestartDidNotHelp,
            format!("{cause}, and a restart did not fix that"),
        ),
        GuardResult::NoState => given_up(
            ProblemCode::UnreadableState,
            format!(
                "{cause}, but jenkube cannot read its state ConfigMap, and so does not know \
                 whether a restart was tried"
            ),
        ),
        GuardResult::Keep { recheck_after_seconds } => {
            let outcome = if patch.as_ref().is_some_and(|patch| !patch.housekeeping) {
                PodDecision::new(
                    Remedy::PatchMetadata,
                    Timing::Now,
                    "only labels or annotations change",
                )
            } else {
                PodDecision::new(Remedy::None, Timing::Now, "no change needs a restart")
            };
            PodDecision { patch, ..outcome.rechecked_after(recheck_after_seconds) }
        }
    }
}

fn add_notes(context: &Context<'_>, comparison: &Comparison<'_>, outcome: &mut PodDecision) {
    match &comparison.recorded {
        Recorded::Yes(_) => {}
        Recorded::No => outcome.notes.push(
            "The Pod has no intent record, so it was compared with the spec directly. \
             What was removed from the spec cannot be told from what others added."
                .into(),
        ),
        Recorded::Unreadable(cause) => context.report(|root| {
            let cause = printable(&cause.to_string());
            let message = format!("the Pod's intent record cannot be read: {cause}");
            root.key("metadata").key("name").warning(Code::UnreadableRecord, message).help(
                "edits to the spec are held until jenkube is upgraded, \
                 or the annotation `jenkube.io/intent` is removed",
            );
        }),
    }
}
