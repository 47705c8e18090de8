//! The driver behind `apply` and the jenkube controller. Unlike the rest of the crate, this module
//! is not stable.
//!
//! Implement [`Backend`], and [`Convergence`] or [`control`] does the rest. A [`Cache`] spares
//! a controller the reads while there is nothing to do.

mod access;
mod agents;
mod backup;
mod blame;
mod cache;
mod carry_over;
mod commands;
mod converge;
mod drift;
mod driver;
mod events;
mod finalizer;
mod follows;
mod identify;
mod keys;
mod lease;
mod maintain;
mod notify;
mod on_call;
mod queries;
mod rehearsal;
mod removal;
mod reported;
mod request;
mod restart;
mod seed_jobs;
mod select;
mod stopped;
mod submit;
mod takeover;
mod watch;
mod way_back;
mod without_spec;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

pub use self::access::{Access, Login};
pub use self::cache::{Cache, CachedJenkins, Check, WatchEvent};
pub use self::commands::Address;
pub use self::drift::TakenIn;
pub use self::driver::{
    Attempts, Backend, Backup, Cause, Command, Consent, Controller, Convergence, Depth, Error,
    Event, Finding, HomeHistory, Installed, ObjectId, Observation, Outcome, Preview, Progress,
    Rating, Restore, Retry, Round, RoundResult, Tasks, Write, control, installed, observe_all,
};
pub use self::lease::{LEASE_OF_A_LIST, lease};
pub use self::queries::{Query, release_history};
pub use self::reported::Reported;
use self::restart::slot::RestartSlots;
pub use self::select::select;
pub use self::watch::{Watch, watches};
pub use self::way_back::edit::Rollback;
use self::way_back::failed_start;
pub use self::way_back::history::HistoryEntry;
use crate::api::audit::{Audit, audit_resources};
use crate::catalog::Catalog;
use crate::diagnostic::{Diagnostic, Source, has_errors};
use crate::input::{Input, LoadedJenkins};
use crate::json::ValueExt;
pub use crate::k8s::selector::Selector;
pub use crate::model::ControllerPolicy;
use crate::model::Options;
pub use crate::observe::context::Flags;
use crate::observe::context::{Context, Index, Surroundings};
pub use crate::observe::home::Checkpoint;
pub use crate::observe::plugins::PluginCheck;
use crate::observe::snapshot::Snapshot;
use crate::observe::{inspection, plugins};
pub use crate::plan::{Answer, PodCommand, Question, WaitFor};
use crate::plan::{Plans, Problem};
pub use crate::render::notice::Delivery;
pub use crate::render::script::Script;
pub use crate::spec::schema::pruned_fields;
use crate::steps::references;

/// The field manager of every write.
pub const FIELD_MANAGER: &str = crate::spec::layout::FIELD_MANAGER;

/// The result of [`targets`].
#[non_exhaustive]
pub struct Targets<'a> {
    /// Empty when any diagnostic is an error.
    pub targets: Vec<Target<'a>>,
    /// Errors and warnings about the input.
    pub diagnostics: Vec<Diagnostic>,
    /// The namespaces in which the input has more than one Jenkins.
    pub shared_namespaces: BTreeSet<String>,
}

/// A valid Jenkins resource, in a known namespace.
pub struct Target<'a> {
    resource: LoadedJenkins<'a>,
    /// The input's objects of other kinds.
    others: Arc<[Value]>,
    /// The first target of an input brings those to the cluster.
    is_first: bool,
    options: Options,
    controller_policy: Option<ControllerPolicy>,
    origin: Origin,
}

/// Where the spec of a [`Target`] is from.
enum Origin {
    File,
    /// The Jenkins resource, or the spec that was applied last.
    Cluster,
    /// It only resembles the spec, which is not stored or has this problem.
    StandIn {
        invalid: Option<Problem>,
    },
}

/// What a plan is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Goal {
    /// Store the input's other objects and update the Jenkins resource; then [`Self::Converge`].
    Apply(Flags),
    /// Bring Jenkins in line with the spec, or watch the controller that holds the Lease do so.
    Converge,
    /// Bring Jenkins in line with the spec, as that controller.
    Control,
    /// Leave the spec aside, and call off a restart that is being prepared. After a failure, the
    /// controller also reports that and makes the backup that is due.
    /// The flags are those of the command whose request is withdrawn.
    Maintain(Flags),
    /// Remove Jenkins, and keep the user's data.
    Delete,
    /// Remove Jenkins and the user's data.
    Purge,
}

impl Goal {
    /// A plain `jenkube apply`.
    pub const APPLY: Self = Self::Apply(Flags { restart: false, now: false });

    /// Whether the goal stores the input.
    pub fn is_apply(self) -> bool {
        matches!(self, Self::Apply(_))
    }

    /// Only the first plan has flags. It stores them on the Pod, so that they end with that Pod.
    fn flags(self) -> Flags {
        match self {
            Self::Apply(flags) | Self::Maintain(flags) => flags,
            _ => Flags::default(),
        }
    }
}

impl ControllerPolicy {
    /// Reads the input as [`targets`] does, for plans that keep to this policy.
    pub fn targets<'a>(&self, sources: &'a [Source]) -> Targets<'a> {
        let mut read = targets(sources, &self.options);
        read.targets.iter_mut().for_each(|target| target.controller_policy = Some(self.clone()));
        read
    }
}

/// Reads the input. What neither it nor `options` puts in a namespace is in `default`.
pub fn targets<'a>(sources: &'a [Source], options: &Options) -> Targets<'a> {
    let Input { resources, mut others, mut diagnostics } = Input::require_jenkins(sources, options);
    diagnostics.retain(|found| !crate::validate::asks_for_an_adapter(found));
    let namespace = options.fallback_namespace().unwrap_or("default");
    for other in others.iter_mut().filter(|other| other.namespace().is_empty()) {
        if let Some(metadata) = other.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.insert("namespace".into(), namespace.into());
        }
    }
    crate::k8s::order::Order::Install.sort(&mut others);
    let others = Arc::<[Value]>::from(others);
    let targets = resources.into_iter().enumerate().map(|(index, mut resource)| {
        resource.jenkins.default_namespace_to(namespace);
        Target {
            resource,
            others: others.clone(),
            is_first: index == 0,
            options: options.clone(),
            controller_policy: None,
            origin: Origin::File,
        }
    });
    let targets = if has_errors(&diagnostics) { Vec::new() } else { targets.collect() };
    let mut seen = BTreeSet::new();
    let namespaces = targets.iter().map(Target::namespace);
    let shared_namespaces = namespaces.filter(|it| !seen.insert(*it)).map(str::to_owned).collect();
    Targets { targets, diagnostics, shared_namespaces }
}

impl Target<'_> {
    /// The Jenkins resource's name.
    pub fn name(&self) -> &str {
        &self.resource.jenkins.name
    }

    /// Its namespace.
    pub fn namespace(&self) -> &str {
        self.resource.jenkins.namespace.as_deref().unwrap_or_default()
    }

    /// Whether the spec says `stopped`.
    pub fn is_stopped(&self) -> bool {
        self.resource.jenkins.spec.stopped
    }

    /// False if the spec only stands in for one that is not known. A plan then has no steps.
    pub fn knows_the_spec(&self) -> bool {
        !matches!(self.origin, Origin::StandIn { .. })
    }

    /// What a snapshot for `goal` has to hold, as far as the spec tells.
    pub fn queries(&self, goal: Goal) -> Vec<Query> {
        queries::of(self, goal)
    }

    /// What else it has to hold, given the objects that [those](Self::queries) `found`.
    pub(crate) fn further_queries(&self, goal: Goal, found: &[Value]) -> Vec<Query> {
        queries::after(self, goal, found)
    }

    /// One plan, with its [`health`](Plan::health), or the errors that prevent it.
    pub fn plan(&self, snapshot: &Snapshot, goal: Goal) -> Plans {
        let mut diagnostics = snapshot.diagnostics.clone();
        if has_errors(&diagnostics) {
            return Plans { plans: Vec::new(), diagnostics };
        }
        let mut index = Index::new(&snapshot.objects);
        let submitted = if goal.is_apply() { &self.others[..] } else { &[] };
        let shows_values = self.options.show_values;
        let own = if self.is_first { submitted } else { &[] };
        let other_steps = submit::others(own, &index, shows_values);
        let forecast = submit::after_apply(submitted, &index);
        index.extend(&forecast);
        let plan =
            self.with_context(
                snapshot,
                &index,
                goal.flags(),
                &mut diagnostics,
                |context| match goal {
                    _ if let Origin::StandIn { invalid } = &self.origin => {
                        without_spec::plan(context, invalid.as_ref())
                    }
                    Goal::Delete | Goal::Purge => removal::plan(context, goal),
                    Goal::Maintain(_) => maintain::plan(context),
                    Goal::Apply(_) | Goal::Converge | Goal::Control => {
                        references::check(context, references::Searched::Namespace);
                        let plan = failed_start::in_effect(context, |in_effect, failure| {
                            converge::plan(in_effect, goal, failure)
                        });
                        submit::store_input(
                            plan,
                            other_steps,
                            context,
                            goal,
                            matches!(self.origin, Origin::File),
                        )
                    }
                },
            );
        Plans { plans: vec![plan.with_visible_values(shows_values)], diagnostics }
    }

    /// The controller's plan. A restart for an edit takes one of the `slots`, or else waits.
    fn plan_within(&self, mut snapshot: Snapshot, slots: &RestartSlots, now: i64) -> Plans {
        let planned = self.plan(&snapshot, Goal::Control);
        if planned.plans.iter().all(|plan| slots.admit(plan, now)) {
            return planned;
        }
        snapshot.has_no_restart_slot = true;
        self.plan(&snapshot, Goal::Control)
    }

    /// Each required plugin against the snapshot's plugin list, and then those that were installed by hand.
    pub fn plugins(&self, snapshot: &Snapshot) -> Vec<PluginCheck> {
        let jenkins = &self.resource.jenkins;
        [plugins::check(jenkins, snapshot), plugins::by_hand(jenkins, snapshot)].concat()
    }

    /// The security warnings about the spec, and about all that the snapshot says Jenkins runs.
    pub fn audit(&self, snapshot: &Snapshot, catalog: &Catalog) -> Audit {
        let running = plugins::running(snapshot);
        audit_resources(&[&self.resource], Some(&running), catalog, snapshot.diagnostics.clone())
    }

    /// The same Jenkins in another namespace, with the objects that the input has beside it.
    #[must_use]
    pub fn moved_to(mut self, namespace: &str) -> Self {
        let beside = self.others.iter().filter(|it| it.namespace() == self.namespace());
        let moved = beside.cloned().map(|mut object| {
            object["metadata"]["namespace"] = namespace.into();
            object
        });
        self.others = moved.collect();
        self.resource.jenkins.move_to(namespace);
        self
    }

    /// The way to Jenkins, and the script that answers [`Question::Inspection`] whatever the plan.
    fn question(&self, snapshot: &Snapshot) -> (Access, Script) {
        self.look(snapshot, |context| (Access::of(context), inspection::script(context)))
    }

    /// How to reach Jenkins and log in.
    pub fn access(&self, snapshot: &Snapshot) -> Access {
        self.look(snapshot, Access::of)
    }

    /// `text` from the cluster, without the values of Secrets or those that a plan would hide.
    pub fn redact(&self, snapshot: &Snapshot, text: &str) -> String {
        self.look(snapshot, |context| context.redact(text))
    }

    /// After a failed start, that is with the earlier spec.
    fn look<T>(&self, snapshot: &Snapshot, look: impl FnOnce(&Context<'_>) -> T) -> T {
        self.look_at_the_spec(snapshot, |it| failed_start::in_effect(it, |it, _| look(it)))
    }

    fn look_at_the_spec<T>(&self, snapshot: &Snapshot, look: impl FnOnce(&Context<'_>) -> T) -> T {
        let index = Index::new(&snapshot.objects);
        self.with_context(snapshot, &index, Flags::default(), &mut Vec::new(), look)
    }

    fn with_context<T>(
        &self,
        snapshot: &Snapshot,
        index: &Index<'_>,
        flags: Flags,
        diagnostics: &mut Vec<Diagnostic>,
        look: impl FnOnce(&Context<'_>) -> T,
    ) -> T {
        let accompanying = &Index::new(&self.others);
        let options = &self.options;
        let controller_policy = self.controller_policy.as_ref();
        let surroundings =
            Surroundings { snapshot, index, accompanying, options, flags, controller_policy };
        surroundings.with_context(&self.resource, self.namespace(), diagnostics, look)
    }
}
