//! What a report says and in which order, apart from how it looks.

use serde_json::{Value, json};

use super::step;
use super::values::{pair, summary, word};
use crate::diagnostic::printable;
use crate::plan::{
    Decision, Delay, Difference, Drift, Loss, Plan, PluginProblem, PodPlan, Rule, Side, Verdict,
};
use crate::yaml;

#[derive(Clone, Copy)]
pub(super) enum Tone {
    Plain,
    Heading,
    Quiet,
    Added,
    Changed,
    Removed,
    Good,
    Caution,
    Alarm,
}

pub(super) struct Line {
    pub(super) tone: Tone,
    pub(super) text: String,
    pub(super) remark: Option<(Tone, String)>,
}

pub(super) struct Section {
    pub(super) title: &'static str,
    /// How Markdown highlights the lines.
    pub(super) language: &'static str,
    /// Markdown folds it away.
    pub(super) is_detail: bool,
    pub(super) lines: Vec<Line>,
}

pub(super) struct Outline<'a> {
    pub(super) tone: Tone,
    pub(super) headline: String,
    pub(super) facts: Vec<(&'static str, String)>,
    pub(super) sections: Vec<Section>,
    pub(super) notes: &'a [String],
}

impl<'a> Outline<'a> {
    pub(super) fn of(plan: &'a Plan) -> Self {
        let pod = &plan.pod;
        let (tone, verdict) = match pod.decision {
            Decision::Create => (Tone::Good, "will be created"),
            Decision::Keep => (Tone::Good, "keeps running"),
            Decision::Patch => (Tone::Good, "keeps running, and its Pod is patched"),
            Decision::Recreate => (Tone::Alarm, "will restart"),
            Decision::Delete if plan.steps.is_empty() => (Tone::Good, "is not installed"),
            Decision::Delete => (Tone::Alarm, "will be deleted"),
            Decision::Wait if pod.not_before.is_some() => {
                (Tone::Caution, "keeps running until its maintenance window")
            }
            Decision::Wait if pod.delay.is_some() => (Tone::Caution, "keeps running for now"),
            Decision::Stop if plan.interrupts() => (Tone::Alarm, "will be stopped"),
            Decision::Stop => (Tone::Good, "is stopped"),
            Decision::Wait => (Tone::Caution, "is between two Pods"),
            Decision::Blocked => (Tone::Caution, "is left as it is, and needs attention"),
        };
        let mut facts = vec![("Why", pod.reason.clone())];
        facts.extend(pod.problem.as_ref().map(|problem| ("Code", problem.code.to_owned())));
        facts.extend(pod.delay.as_ref().map(|Delay { opens, until, .. }| {
            ("When", opens.clone().unwrap_or_else(|| format!("the restart waits {until}")))
        }));
        if !pod.loses.is_empty() {
            facts.push((
                "Lost",
                pod.loses.iter().map(|lost| loss(*lost, pod)).collect::<Vec<_>>().join("; "),
            ));
        }
        let differences = |wanted: &dyn Fn(&Difference) -> bool| {
            pod.differences
                .iter()
                .filter(|difference| wanted(difference))
                .map(|difference| difference_line(difference, pod.decision))
                .collect()
        };
        let with_verdict = |verdict| differences(&|difference| difference.verdict == verdict);
        let section =
            |title, language, is_detail, lines| Section { title, language, is_detail, lines };
        let mut sections = vec![
            section(
                "Changes to the Pod",
                "diff",
                false,
                differences(&|difference| difference.verdict <= Verdict::Patch),
            ),
            section(
                "To stop that, put this under `spec`",
                "yaml",
                false,
                ignore_block(pod.suggested_ignore.as_ref()),
            ),
            section("Plugins", "text", false, plan.plugins.iter().map(plugin_line).collect()),
            section(
                "Changed by hand in Jenkins",
                "diff",
                false,
                plan.drift.iter().map(drift_line).collect(),
            ),
            section("Held by an ignore rule", "diff", false, differences(&Difference::is_held)),
            section(
                "Ignored",
                "diff",
                false,
                differences(&|it| it.verdict == Verdict::Ignored && !it.is_held()),
            ),
            section("Pending until the next restart", "diff", true, with_verdict(Verdict::Pending)),
            section(
                "Tolerated: made by others, and no reason to restart",
                "diff",
                true,
                with_verdict(Verdict::Tolerated),
            ),
            section("Steps", "diff", false, plan.steps.iter().flat_map(step::lines).collect()),
        ];
        sections.retain(|section| !section.lines.is_empty());
        let headline = format!(
            "Jenkins {}/{} {verdict} ({})",
            printable(&plan.namespace),
            plan.name,
            word(&pod.decision)
        );
        Self { tone, headline, facts, sections, notes: &plan.notes }
    }
}

impl Line {
    pub(super) fn new(tone: Tone, text: impl Into<String>) -> Self {
        Self { tone, text: text.into(), remark: None }
    }

    /// Says whether the field is added, removed or changed.
    pub(super) fn field(path: &str, before: &Value, after: &Value) -> Self {
        match (before, after) {
            (Value::Null, _) => Self::new(Tone::Added, format!("+ {path}")),
            (_, Value::Null) => Self::new(Tone::Removed, format!("- {path}")),
            _ => Self::new(Tone::Changed, format!("~ {path}")),
        }
    }

    /// The same, with the values.
    pub(super) fn change(path: &str, before: &Value, after: &Value) -> Self {
        let values = match (before, after) {
            (Value::Null, value) | (value, Value::Null) => summary(value),
            _ => pair(before, after).join(" -> "),
        };
        let Self { tone, text, .. } = Self::field(path, before, after);
        Self::new(tone, format!("{text}: {values}"))
    }
}

fn loss(loss: Loss, pod: &PodPlan) -> &'static str {
    let has_home_afterwards = pod.decision != Decision::Delete && !pod.loses.contains(&Loss::Home);
    match loss {
        Loss::RunningBuilds if has_home_afterwards => {
            "builds that do not finish in time, except Pipelines that can resume"
        }
        Loss::RunningBuilds => "running builds",
        Loss::Data => "the password, the user configuration, and the home claim if there is one",
        Loss::Home => "jobs and build history of the Jenkins home",
        Loss::NewerSettings => "changes to settings since the checkpoint",
        Loss::NewerHistory => "changes to the home since the backup that is restored over it",
    }
}

fn difference_line(difference: &Difference, decision: Decision) -> Line {
    let Difference { path, from, to, verdict, rule, origin, note } = difference;
    // What jenkube will do reads forwards; what others did reads from the spec to the Pod.
    let is_others_doing =
        *origin == Side::Live && matches!(rule, Rule::Foreign | Rule::Ignore | Rule::Vpa);
    let mut line =
        if is_others_doing { Line::change(path, to, from) } else { Line::change(path, from, to) };
    let (tone, effect) = match (verdict, decision) {
        (Verdict::Recreate, Decision::Recreate) => (Tone::Alarm, Some("forces the restart")),
        (Verdict::Recreate, _) => (Tone::Caution, Some("needs a restart")),
        // A new Pod is rendered from the whole spec.
        (_, Decision::Recreate) if !is_others_doing => {
            (Tone::Quiet, Some("arrives with this restart"))
        }
        (Verdict::Patch, _) => (Tone::Quiet, Some("restored in place")),
        _ => (Tone::Quiet, None),
    };
    let mut remarks = Vec::from_iter(effect);
    if effect.is_none() || *origin == Side::Live {
        remarks.extend(*note);
    }
    line.remark = Some(if remarks.is_empty() {
        (tone, word(rule))
    } else {
        (tone, format!("{} ({})", remarks.join("; "), word(rule)))
    });
    if *verdict > Verdict::Ignored {
        line.tone = Tone::Quiet;
    }
    line
}

fn ignore_block(rules: Option<&Value>) -> Vec<Line> {
    let block = rules.map(|rules| {
        yaml::to_yaml(&json!({ "lifecycle": { "foreignChanges": "Recreate", "ignore": rules } }))
    });
    block.unwrap_or_default().lines().map(|line| Line::new(Tone::Plain, line)).collect()
}

/// It reads forwards, from what Jenkins has to what it will have.
fn drift_line(Drift { path, declared, found, overwritten }: &Drift) -> Line {
    let remark = if *overwritten {
        (Tone::Alarm, "this plan overwrites the change".into())
    } else {
        (Tone::Caution, "the next start overwrites the change".into())
    };
    Line { remark: Some(remark), ..Line::change(&printable(path), found, declared) }
}

impl Drift {
    /// One line, from what the spec has led to, to what Jenkins has.
    pub fn to_text(&self) -> String {
        Line::change(&printable(&self.path), &self.declared, &self.found).text
    }
}

fn plugin_line(PluginProblem { name, wanted, installed, status }: &PluginProblem) -> Line {
    let found = installed.as_ref().map(|version| format!(", found {}", printable(version)));
    Line::new(
        Tone::Changed,
        format!("{name}: {} (wanted {wanted}{})", word(status), found.unwrap_or_default()),
    )
}
