//! A start that fails after an edit is rolled back. Until the spec changes, each plan is then made
//! for the spec with which Jenkins last served, and is `blocked`.

use serde_json::Value;

use super::history::{self, FailedStart, History, Replaced};
use super::served::{self, Served};
use crate::diagnostic::{Source, printable};
use crate::input::Input;
use crate::json::{ValueExt, digest, to_json};
use crate::model::intent::Intent;
use crate::model::volumes::runs_init_script;
use crate::observe::context::Context;
use crate::observe::live::{self, LiveWorkload};
use crate::observe::plugins;
use crate::observe::state::{StateStore, StoredState};
use crate::plan::{PluginStatus, Problem, ProblemCode};
use crate::render::inventory::SERVED_SPEC;
use crate::spec::layout::{RESTART_ANNOTATION, ROLLBACK_ENV};
use crate::spec::{FAILED_START, OnFailedStart};

/// A Pod that is made later than this after a restart may follow one that people have used.
const SUCCESSOR_SECONDS: i64 = 600;
/// People may be using a Jenkins that has been up for longer.
const UNUSED_SECONDS: i64 = 300;
/// The kubelet sets the Pod's conditions within this long after its start.
const FIRST_STATUS_SECONDS: i64 = 2;

/// Runs `look` on the spec that is in effect. With the failure, that is the earlier spec.
pub(in crate::reconcile) fn in_effect<T>(
    context: &Context<'_>,
    look: impl FnOnce(&Context<'_>, Option<&FailedStart>) -> T,
) -> T {
    let Some((failure, source)) = find(context) else { return look(context, None) };
    let sources = [source];
    let mut resources = Input::load(&sources, context.options).resources;
    // The same Pod would fail again.
    match resources.pop() {
        Some(earlier) if context.with_resource(&earlier, comparable) != comparable(context) => {
            context.with_resource(&earlier, |earlier| look(earlier, Some(&failure)))
        }
        _ => look(context, None),
    }
}

pub(in crate::reconcile) fn has_failed(context: &Context<'_>) -> bool {
    in_effect(context, |_, failure| failure.is_some())
}

fn comparable(context: &Context<'_>) -> Intent {
    Intent { rollback_to: String::new(), ..context.jenkins.intent.clone() }
}

fn find(context: &Context<'_>) -> Option<(FailedStart, Source)> {
    let state = StateStore::peek(context)?;
    let history = History::of(&state)?;
    let is_asked_to_stay = context.jenkins.spec.lifecycle.on_failed_start == OnFailedStart::Stay;
    if (history.failed.is_none() && history.replaced.is_none()) || is_asked_to_stay {
        return None;
    }
    let live = LiveWorkload::find(context);
    let pod = live.any_pod();
    let is_retried =
        pod.is_some_and(|it| it.metadata("annotations")[RESTART_ANNOTATION].is_string());
    if is_retried || context.flags.restart {
        return None;
    }
    let served = Served::of(context.get_owned(&SERVED_SPEC)?)?;
    let spec = || digest(&to_json(&served::declared(context)["spec"]));
    let failure = history.failed.clone().filter(|failed| failed.spec == spec()).or_else(|| {
        let replaced = history.replaced.as_ref().filter(|it| it.record == served.record)?;
        let pod = pod.filter(|pod| is_on_trial(context, pod, replaced, &state))?;
        let cause = exits(pod).or_else(|| failed_plugins(context, pod))?;
        Some(FailedStart { spec: spec(), pod_uid: pod.uid().into(), cause })
    })?;
    let earlier = earlier_spec(context, served.resource, &failure);
    Some((failure, Source::new("the earlier spec", to_json(&earlier))))
}

/// Whether `pod` is the first with this spec after `replaced`, and has never been verified.
fn is_on_trial(
    context: &Context<'_>,
    pod: &Value,
    replaced: &Replaced,
    state: &StoredState,
) -> bool {
    follows(pod, replaced)
        && !pod.is_terminating()
        && *live::record(pod) == context.template.record
        && history::record_digest(pod) != replaced.record
        && state.configured.as_ref().is_none_or(|it| it.pod_uid != pod.uid())
}

fn follows(pod: &Value, replaced: &Replaced) -> bool {
    let made = seconds(pod.metadata("creationTimestamp"));
    made.is_some_and(|made| made - replaced.time.as_second() <= SUCCESSOR_SECONDS)
}

/// The record of the last Pod that served, if `pod` stands for that one: it has undone a failed
/// start, or has followed that Pod and never come up. The next failed start is then undone too.
pub(super) fn record_behind(
    context: &Context<'_>,
    pod: &Value,
    replaced: Option<&Replaced>,
) -> Option<String> {
    let served = Served::of(context.get_owned(&SERVED_SPEC)?)?;
    let request = pod["spec"]["containers"][0]["env"].item_where("name", ROLLBACK_ENV);
    let has_undone = request.is_some_and(|it| it["value"].text().starts_with(FAILED_START));
    let is_next = replaced.is_some_and(|it| it.record == served.record && follows(pod, it));
    (has_undone || (is_next && !has_been_ready(pod))).then_some(served.record)
}

fn has_been_ready(pod: &Value) -> bool {
    let started =
        seconds(&pod["status"]["startTime"]).or(seconds(pod.metadata("creationTimestamp")));
    let changed = ready_changed_at(pod).zip(started);
    live::is_jenkins_up(pod)
        || changed.is_some_and(|(time, started)| time - started > FIRST_STATUS_SECONDS)
}

fn seconds(time: &Value) -> Option<i64> {
    Some(time.timestamp()?.as_second())
}

fn ready_changed_at(pod: &Value) -> Option<i64> {
    seconds(&pod["status"]["conditions"].item_where("type", "Ready")?["lastTransitionTime"])
}

/// A Jenkins that has never been ready has failed once it has exited twice, or for good.
fn exits(pod: &Value) -> Option<String> {
    let status = &pod["status"];
    let container = status["containerStatuses"].item_where("name", live::container_name(pod))?;
    // An eviction gives the Pod a reason, and is no fault of the edit.
    if has_been_ready(pod) || status["reason"].is_string() {
        return None;
    }
    let state = &container["state"];
    let exit = state.get("terminated").or(container["lastState"].get("terminated"))?;
    let count =
        container["restartCount"].as_i64().unwrap_or(0) + i64::from(state["running"].is_null());
    let has_failed = count >= 2 || pod["spec"]["restartPolicy"] == "Never";
    let reason = printable(exit["reason"].text());
    has_failed.then(|| format!("its container exited with code {} ({reason})", exit["exitCode"]))
}

fn failed_plugins(context: &Context<'_>, pod: &Value) -> Option<String> {
    let is_unused = context.now()?.as_second() - ready_changed_at(pod)? <= UNUSED_SECONDS;
    let checks = plugins::check(context.jenkins, context.snapshot).into_iter();
    let failed = checks.filter(|it| it.problem.is_some_and(|it| it != PluginStatus::OtherVersion));
    let names = Vec::from_iter(failed.map(|it| printable(&it.name)));
    (is_unused && !names.is_empty()).then(|| format!("it did not load {}", names.join(", ")))
}

/// The home stays where it is now, and jenkube goes on treating Jenkins as the present spec says.
fn earlier_spec(context: &Context<'_>, mut earlier: Value, failure: &FailedStart) -> Value {
    let present = served::declared(context)["spec"].take();
    let own = earlier["spec"]["lifecycle"]["rollbackTo"].as_str().map(|it| format!(".{it}"));
    let pod = &failure.pod_uid[..failure.pod_uid.floor_char_boundary(8)];
    let request = format!("{FAILED_START}{}{}", pod.trim_end_matches('-'), own.unwrap_or_default());
    let spec = &mut earlier["spec"];
    for field in ["persistence", "lifecycle", "notifications", "stopped"] {
        spec[field] = present[field].clone();
    }
    spec["master"]["homeVolume"] = present["master"]["homeVolume"].clone();
    let has_script = context.jenkins.spec.master.jenkins().is_some_and(runs_init_script);
    if !context.jenkins.intent.home_claim.is_empty() && has_script {
        spec["lifecycle"]["rollbackTo"] = request.into();
    }
    drop_nulls(spec);
    drop_nulls(&mut spec["master"]);
    earlier
}

/// A key with no value would ask for that block.
fn drop_nulls(map: &mut Value) {
    if let Some(fields) = map.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
}

impl FailedStart {
    /// Stores the failure, or with `None` that the spec has none.
    pub(in crate::reconcile) fn store(
        failure: Option<&Self>,
        context: &Context<'_>,
        state: &mut StoredState,
    ) {
        History::change(state, |history| {
            let known = history.failed.as_ref().map(|it| &it.pod_uid);
            if let Some((failure, now)) = failure.zip(context.now())
                && known != Some(&failure.pod_uid)
            {
                history.add(now, "failed-start", failure.cause.clone());
            }
            history.failed = failure.cloned();
        });
    }

    /// Whether the Pod that failed has yet to be followed by another.
    pub(in crate::reconcile) fn is_being_undone(&self, live: &LiveWorkload<'_>) -> bool {
        live.any_pod().is_none_or(|pod| pod.uid() == self.pod_uid)
    }

    pub(in crate::reconcile) fn problem(&self) -> Problem {
        let message = format!(
            "Jenkins did not start with this spec, because {}, so it is rolled back to the spec \
             and the settings from before",
            self.cause
        );
        Problem::new(ProblemCode::StartFailed, message)
    }
}

/// The stored spec, as long as a plan may be made for it. Its objects have to be read too.
pub(in crate::reconcile) fn stored_spec(state: &Value, secret: &Value) -> Option<Source> {
    let history = History::of(&StateStore::parse(state).ok()?)?;
    let replaced = history.replaced?;
    let served = Served::of(secret)?;
    let may_return = replaced.record == served.record || history.failed.is_some();
    may_return.then(|| Source::new("the earlier spec", to_json(&served.resource)))
}
