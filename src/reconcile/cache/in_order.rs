//! The objects about which a plan from the cache has found nothing to do.
//!
//! A reconcile leaves those out of its plan, and so need not read them. Nothing of their cached
//! content goes into that plan. If the cache was behind, its watch will wake the Jenkins again.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::json::ValueExt;
use crate::plan::{Decision, Plan, Stage, Step};
use crate::reconcile::queries::Purpose;
use crate::reconcile::{Observation, Query, Target};

/// What the cache has for one query.
pub(super) struct Answer {
    pub(super) query: Query,
    pub(super) purpose: Purpose,
    /// Of the objects that it found.
    pub(super) names: Vec<String>,
}

/// What a reconcile need not read. The default is nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct InOrder {
    queries: BTreeSet<Query>,
    /// The kind and name of each object that those found.
    objects: BTreeSet<[String; 2]>,
    /// The kind and name that each query for one object has, whether it is left out or not.
    named: BTreeSet<[String; 2]>,
    served: BTreeSet<[String; 2]>,
    /// The UID and generation of the resource that the plan was made for.
    edition: [Value; 2],
    is_first_start: bool,
}

impl InOrder {
    /// `plan` is the one that was made of the `answers`.
    pub(super) fn of(
        target: &Target<'_>,
        resource: &Value,
        answers: Vec<Answer>,
        served: BTreeSet<[String; 2]>,
        plan: &Plan,
    ) -> Self {
        let layout = &target.resource.jenkins.layout;
        let exists = |name: String| answers.iter().any(|it| it.names.contains(&name));
        // The operator's objects may lack the labels by which they are watched.
        let was_the_operators = resource["status"]["operatorVersion"].is_string();
        let is_stuck = plan.health.as_ref().is_none_or(|health| health.stage == Stage::Stuck);
        let is_first_start = plan.pod.decision == Decision::Create;
        if was_the_operators || is_stuck || !(is_first_start || plan.pod.decision == Decision::Keep)
        {
            return Self::default();
        }
        // One of these is stored before any helper Pod is made.
        let may_have_helpers = exists(layout.state()) || exists(layout.rehearsal());
        let queries = answers.iter().map(|it| &it.query);
        let named = queries.filter_map(|it| Some([it.kind.clone(), it.name.clone()?])).collect();
        let mut in_order =
            Self { named, served, edition: edition(resource), is_first_start, ..Self::default() };
        for Answer { query, purpose, mut names } in answers {
            names.retain(|name| in_order.covers(&query, name));
            let adds_nothing = names.is_empty();
            let is_spare = match purpose {
                Purpose::Decision => false,
                Purpose::Helper => !may_have_helpers,
                Purpose::Leftover => adds_nothing,
                // A new Pod must not start beside, or with, an object that nobody has looked at.
                Purpose::OtherWorkload => adds_nothing && !is_first_start,
                Purpose::Upkeep => adds_nothing || !is_first_start,
            };
            let has_step = plan.steps.iter().any(|step| in_order.is_for(step, &query));
            if is_spare && !has_step {
                in_order.objects.extend(names.into_iter().map(|name| [query.kind.clone(), name]));
                in_order.queries.insert(query);
            }
        }
        in_order
    }

    pub(in crate::reconcile) fn is_about(&self, resource: &Value) -> bool {
        self.edition == edition(resource)
    }

    /// Whether a plan that was made without these objects may run.
    pub(in crate::reconcile) fn allows(&self, plan: &Plan) -> bool {
        if self.queries.is_empty() {
            return true;
        }
        let is_foreseen = match plan.pod.decision {
            Decision::Keep => true,
            Decision::Create => self.is_first_start,
            _ => false,
        };
        let is_unread = |step: &Step| self.queries.iter().any(|query| self.is_for(step, query));
        is_foreseen && !plan.steps.iter().any(is_unread)
    }

    pub(in crate::reconcile) fn has(&self, query: &Query) -> bool {
        self.queries.contains(query)
    }

    /// Discovery says nothing of a kind that was not asked for.
    pub(in crate::reconcile) fn add_served(&self, found: &mut Observation) {
        let is_left_out = |[_, kind]: &&[String; 2]| self.queries.iter().any(|it| it.kind == *kind);
        found.served.extend(self.served.iter().filter(is_left_out).cloned());
    }

    pub(in crate::reconcile) fn objects(&self) -> &BTreeSet<[String; 2]> {
        &self.objects
    }

    fn is_for(&self, step: &Step, query: &Query) -> bool {
        step.kind == query.kind && self.covers(query, &step.name)
    }

    /// A list is there for the objects that no query names.
    fn covers(&self, query: &Query, name: &str) -> bool {
        match &query.name {
            Some(own) => own == name,
            None => !self.named.contains(&[query.kind.clone(), name.to_owned()]),
        }
    }
}

fn edition(resource: &Value) -> [Value; 2] {
    ["uid", "generation"].map(|key| resource.metadata(key).clone())
}
