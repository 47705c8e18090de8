//! Compares like with like. Three Pods take part: the one that the recorded intent renders (`was`),
//! the one that the spec renders (`wanted`), and the live one. What differs between the first two is
//! the user's doing; what differs between `was` and the live Pod is not.

use std::collections::BTreeSet;

use serde_json::Value;

use super::change::ClassifiedChange;
use super::ignore::Ignore;
use super::{added_by_kubernetes, image, no_record};
use crate::json::versioned::Unreadable;
use crate::json::{Gather, ValueExt, to_value};
use crate::model::defaults;
use crate::model::home::{HOME_SLOT, SECURITY_CONTEXT_SLOT};
use crate::model::intent::{Intent, pod_digest};
use crate::model::record::Record;
use crate::observe::context::Context;
use crate::observe::live;
use crate::plan::{Rule, Side, Verdict};
use crate::pod::diff::{Change, PathSet, diff};
use crate::pod::normalize::normalized;
use crate::render::pod::template;
use crate::spec::layout::{PLUGINS_DIGEST_ENV, ROLLBACK_ENV, SELECTOR_KEYS};
use crate::spec::{FAILED_START, ForeignChanges, Master, Workload};

pub(super) enum Recorded {
    Yes(Record),
    No,
    Unreadable(Unreadable),
}

pub(super) struct Comparison<'a> {
    pub(super) workload: Workload,
    pub(super) recorded: Recorded,
    pub(super) findings: Vec<ClassifiedChange>,
    pub(super) ignore: Ignore<'a>,
    /// Plugins that this release adds by default, and that the Pod was never told to install.
    pub(super) new_default_plugins: BTreeSet<String>,
    /// The live Pod, normalised and without what Kubernetes adds to every Pod.
    pub(super) live: Value,
}

/// `subject` is a live Pod or template of the given `workload`, which need not be the spec's.
pub(super) fn compare<'a>(
    context: &Context<'a>,
    workload: Workload,
    subject: &Value,
) -> Comparison<'a> {
    let jenkins = context.jenkins;
    let render = |intent: &Intent| normalized(template(intent, &jenkins.layout, workload));
    let wanted = if workload == jenkins.workload {
        normalized(context.template.value.clone())
    } else {
        render(&jenkins.intent)
    };
    let (record, mut earlier) = match read_record(&jenkins.intent, subject) {
        Some(Ok(read)) => read,
        other => {
            let recorded = other.and_then(Result::err).map_or(Recorded::No, Recorded::Unreadable);
            let live = added_by_kubernetes::stripped(subject, &wanted);
            let classifier = Classifier::new(context, [&wanted, &live]);
            let findings = no_record::findings(
                &classifier,
                workload,
                diff(&live, &wanted),
                matches!(recorded, Recorded::No),
            );
            return Comparison {
                workload,
                recorded,
                findings,
                ignore: classifier.ignore,
                new_default_plugins: BTreeSet::new(),
                live,
            };
        }
    };

    let started_with = earlier.master.clone();
    // Both are read with this release's defaults, so a default that changed is not the user's edit.
    let slots = record.defaulted_slots().into_iter();
    let defaulted = slots.filter(|slot| jenkins.slots.absent.contains(slot)).gather();
    defaults::fill(&mut earlier.master, &defaulted);
    let wants_none = jenkins.intent.master.base().is_empty();
    if started_with.base().is_empty() || (wants_none && record.took_empty_for_default()) {
        earlier.master.base_plugins = None;
    }
    if defaulted.contains(HOME_SLOT) {
        earlier.home_claim.clone_from(&jenkins.intent.home_claim);
    }
    if defaulted.contains(SECURITY_CONTEXT_SLOT) {
        earlier.master.security_context.clone_from(&jenkins.intent.master.security_context);
    }
    // A rollback is made once, so it takes no restart to have it out of the Pod.
    let wanted_rollback = jenkins.intent.rollback_to.as_str();
    let has_rolled_back = wanted_rollback.is_empty()
        || (earlier.rollback_to.starts_with(FAILED_START)
            && earlier.rollback_to.split_once('.').is_some_and(|(_, own)| own == wanted_rollback));
    if has_rolled_back {
        earlier.rollback_to = wanted_rollback.into();
    }
    let was = render(&earlier);
    let live = added_by_kubernetes::stripped(subject, &was);
    let classifier = Classifier::new(context, [&was, &wanted, &live]);
    let mut edits = diff(&was, &wanted);
    edits.extend(diff(&earlier.start_settings(), &jenkins.intent.start_settings()));
    let edited = PathSet::of(&edits);
    // These follow from the plugins, the rollback and the sidecars, which are listed instead.
    edits.retain(|edit| {
        !matches!(
            edit.path.names()[..],
            [.., "env", PLUGINS_DIGEST_ENV, "value"]
                | [.., "env", ROLLBACK_ENV]
                | [.., "env", ROLLBACK_ENV, "value"]
                | ["spec", "restartPolicy"]
        )
    });

    let mut changes = diff(&live, &was);
    changes.retain(|it| !edited.overlaps(&it.path) && !it.path.names().contains(&ROLLBACK_ENV));
    let is_other_engine = !changes.is_empty() && pod_digest(was) != record.pod;
    let findings = edits.into_iter().map(|edit| classifier.edit(edit)).chain(
        changes.into_iter().map(|change| {
            let has_drifted = match change.path.names()[..] {
                ["spec", "containers" | "initContainers", name, "image"] => {
                    let declared = started_with
                        .containers
                        .iter()
                        .chain(&started_with.init_containers)
                        .find(|container| container.name == name);
                    declared.zip(change.from.as_ref()).is_some_and(|(declared, live)| {
                        !image::is_same(&declared.image, live.text())
                    })
                }
                _ => false,
            };
            // What an injector added is no work of another release, but strict mode must not act on a guess.
            let is_injected = is_added_item(&change) && !classifier.is_strict();
            classifier.live_change(change, has_drifted, is_other_engine && !is_injected)
        }),
    );
    let plugin_names = |master: &Master| {
        master.all_plugins().map(|plugin| plugin.name.clone()).gather::<BTreeSet<_>>()
    };
    let (now, then) = (plugin_names(&earlier.master), plugin_names(&started_with));
    Comparison {
        workload,
        new_default_plugins: now.into_iter().filter(|name| !then.contains(name)).gather(),
        recorded: Recorded::Yes(record),
        findings: findings.collect(),
        ignore: classifier.ignore,
        live,
    }
}

fn read_record(current: &Intent, subject: &Value) -> Option<Result<(Record, Intent), Unreadable>> {
    let text = Some(live::record(subject)).filter(|record| !record.is_null())?.text();
    Some(Record::parse(text).and_then(|record| {
        let current =
            if record.has_hashed_values() { normalized(to_value(current)) } else { Value::Null };
        let intent =
            record.intent(&[&current, &subject["spec"], subject.metadata("annotations")])?;
        Ok((record, intent))
    }))
}

/// Gives a change the verdict of the first rule that fits.
pub(super) struct Classifier<'c, 'a> {
    pub(super) context: &'c Context<'a>,
    ignore: Ignore<'a>,
}

impl<'c, 'a> Classifier<'c, 'a> {
    fn new<'p>(context: &'c Context<'a>, pods: impl IntoIterator<Item = &'p Value>) -> Self {
        Self { context, ignore: Ignore::new(&context.jenkins.ignore, pods) }
    }

    pub(super) fn edit(&self, change: Change) -> ClassifiedChange {
        if !self.ignore.covers(&change.path) {
            return ClassifiedChange::new(change, Verdict::Recreate, Rule::SpecChanged, Side::Spec);
        }
        let mut finding = ClassifiedChange::new(change, Verdict::Ignored, Rule::Ignore, Side::Spec);
        finding.note = Some(match finding.metadata_key() {
            Some(_) => "patched in place",
            None => "held until the next restart, or until the rule is removed",
        });
        finding
    }

    pub(super) fn live_change(
        &self,
        change: Change,
        has_drifted: bool,
        is_other_engine: bool,
    ) -> ClassifiedChange {
        let rows = [
            (self.ignore.covers(&change.path), Verdict::Ignored, Rule::Ignore),
            (has_drifted, Verdict::Recreate, Rule::Drift),
            (is_lost_metadata(&change), Verdict::Patch, Rule::Drift),
            (self.is_autoscaled(&change), Verdict::Ignored, Rule::Vpa),
            (is_other_engine, Verdict::Pending, Rule::Engine),
            (self.is_strict() && !self.is_well_known(&change), Verdict::Recreate, Rule::Foreign),
        ];
        let first =
            rows.into_iter().find_map(|(fits, verdict, rule)| fits.then_some((verdict, rule)));
        let (verdict, rule) = first.unwrap_or((Verdict::Tolerated, Rule::Foreign));
        ClassifiedChange::new(change, verdict, rule, Side::Live)
    }

    fn is_well_known(&self, change: &Change) -> bool {
        let settings = self.context.jenkins.spec.reconciliation.as_ref();
        settings.is_some_and(|it| it.ignore_well_known_injections != Some(false))
            && self.ignore.is_well_known(&change.path)
    }

    fn is_strict(&self) -> bool {
        self.context.jenkins.spec.lifecycle.foreign_changes == ForeignChanges::Recreate
    }

    pub(super) fn is_autoscaled(&self, change: &Change) -> bool {
        self.context.jenkins.spec.vpa.as_ref().is_some_and(|vpa| match change.path.names()[..] {
            ["spec", "containers", container, "resources", section, resource] => {
                vpa.controls(container, section, resource)
            }
            // The autoscaler's own notes on the Pods that it sizes.
            ["metadata", "annotations", "vpaUpdates" | "vpaObservedContainers"] => true,
            _ => false,
        })
    }
}

/// Whether the live Pod has a whole item that was not rendered.
fn is_added_item(change: &Change) -> bool {
    let lists =
        ["annotations", "labels", "containers", "initContainers", "volumes", "env", "volumeMounts"];
    change.to.is_none() && matches!(change.path.names()[..], [.., list, _] if lists.contains(&list))
}

/// A selector label with another value is as good as gone: the Services lose the Pod.
pub(super) fn is_lost_metadata(change: &Change) -> bool {
    match change.path.names()[..] {
        ["metadata", "labels", key] if SELECTOR_KEYS.contains(&key) => true,
        ["metadata", "labels" | "annotations", _] => change.from.is_none(),
        _ => false,
    }
}
