//! Drift: the plugins and the declared settings that people have changed inside Jenkins.
//!
//! Jenkins compares its export with the one from when the settings were applied, so a Jenkins that
//! nobody has touched has none. What the spec has taken in since then is left out here.

mod write;

use serde_json::Value;

pub use self::write::TakenIn;
use super::Target;
use crate::diagnostic::printable;
use crate::hide::HIDDEN;
use crate::json::ValueExt;
use crate::model::script_types::CASC;
use crate::observe::by_hand::{self, Archive, ChangedSetting};
use crate::observe::context::Context;
use crate::observe::snapshot::Snapshot;
use crate::plan::{Action, Drift, FieldChange, Plan};
use crate::read::inline;
use crate::steps::configure;
use crate::steps::settings::{self, Part, SettingChange};
use crate::yaml::edit::Step;

const BUNDLE: &str = "bundle";
const URL: &str = "unclassified.location.url";

/// A file of Configuration as Code, as the spec has it now.
struct File {
    config_map: String,
    name: String,
    content: Value,
}

/// One change within a declared setting.
struct Changed<'a> {
    setting: &'a ChangedSetting,
    change: SettingChange,
}

/// How far a path leads into a file: the steps that it has, and what is at their end.
fn follow<'v, 'p>(content: &'v Value, path: &'p [Part]) -> (Vec<Step<'p>>, &'v Value) {
    let mut steps = Vec::new();
    let mut value = content;
    for part in path {
        let index = match part {
            Part::Key(_) => None,
            Part::Index(index) => Some(*index),
            _ => value.items().iter().position(|it| settings::identity(it).as_ref() == Some(part)),
        };
        let next = match part {
            Part::Key(key) => value.get(key).map(|it| (Step::Key(key), it)),
            _ => index.and_then(|index| Some((Step::Index(index), value.get(index)?))),
        };
        let Some((step, below)) = next else { break };
        steps.push(step);
        value = below;
    }
    (steps, value)
}

fn declared_at<'f>(files: &'f [File], path: &[Part]) -> Option<&'f Value> {
    let found = files.iter().rev().map(|file| follow(&file.content, path));
    found.filter(|(steps, _)| steps.len() == path.len()).map(|(_, value)| value).next()
}

fn files(context: &Context<'_>) -> Vec<File> {
    let files =
        configure::bundle_files(context).into_iter().filter_map(|[config_map, name, text]| {
            Some(File { config_map, name, content: inline::as_typed(&inline::parse(&text)?) })
        });
    files.collect()
}

/// The changes that the spec, as it is now, would undo.
fn changed_settings<'a>(context: &Context<'a>, files: &[File]) -> Vec<Changed<'a>> {
    let reported = context.snapshot.by_hand().and_then(|it| it.settings.as_deref());
    let mut all = Vec::new();
    for setting in reported.unwrap_or_default() {
        let path = Vec::from_iter(setting.path.split('.').map(|key| Part::Key(key.into())));
        if setting.script == BUNDLE && declared_at(files, &path).is_none() {
            continue;
        }
        let changes = settings::between(&path, &setting.applied, &setting.now);
        let changes = changes.into_iter().map(|change| Changed { setting, change });
        all.extend(changes.filter(|it| !is_taken_in(context, files, it)));
    }
    all
}

fn is_taken_in(context: &Context<'_>, files: &[File], changed: &Changed<'_>) -> bool {
    let SettingChange { path, to, .. } = &changed.change;
    let spec = &context.jenkins.spec;
    let is_same = |declared: &Value| settings::between(&[], declared, to).is_empty();
    match (declared_at(files, path), changed.setting.path.as_str()) {
        (Some(declared), _) => is_same(declared),
        (None, URL) => {
            spec.url.is_empty() || spec.url.trim_end_matches('/') == to.text().trim_end_matches('/')
        }
        (None, "agents.containerCap") => {
            spec.agents.container_cap.is_none_or(|it| is_same(&it.into()))
        }
        (None, "agents.webSocket") => spec.agents.web_socket.is_none_or(|it| is_same(&it.into())),
        // The export may name a setting otherwise than the file does, so the rest of the way has to be there.
        (None, _) => to.is_null() && declared_at(files, &path[..path.len() - 1]).is_some(),
    }
}

/// What a variable gives may be a secret, and so may the value that has replaced it.
fn shown(context: &Context<'_>, files: &[File], change: &SettingChange) -> Vec<Drift> {
    let leaves = change.leaves().into_iter().flat_map(|mut leaf| {
        let variable = declared_at(files, &leaf.path).filter(|it| it.text().contains("${"));
        if let Some(declared) = variable.filter(|_| !leaf.from.is_null()) {
            leaf.from = declared.clone();
        }
        if variable.is_some() && !leaf.to.is_null() {
            leaf.to = HIDDEN.into();
        }
        leaf.shown("", context.options.show_values)
    });
    let redacted =
        |value: Value| value.as_str().map_or(value.clone(), |it| context.redact_secrets(it).into());
    let drift = leaves.map(|FieldChange { path, from, to }| Drift {
        path: context.redact_secrets(&path),
        declared: redacted(from),
        found: redacted(to),
        overwritten: false,
    });
    drift.collect()
}

fn of_a_plugin(archive: &Archive) -> Drift {
    Drift {
        path: format!("plugins[{}]", printable(&archive.name)),
        declared: archive.chosen.clone().into(),
        found: archive.version.as_str().into(),
        overwritten: false,
    }
}

/// Names what the plan or the next start undoes. A plugin that was installed by hand stays.
pub(super) fn add_to(plan: &mut Plan, context: &Context<'_>) {
    plan.drift = undone(context, plan);
    if !plan.drift.is_empty() {
        plan.notes.push(
            "To keep what was changed by hand, give `--write` and the spec's file to `jenkube drift` first.".into(),
        );
    }
}

fn undone(context: &Context<'_>, plan: &Plan) -> Vec<Drift> {
    let Some(reported) = context.snapshot.by_hand() else { return Vec::new() };
    let runs = |script: &str| {
        plan.steps.iter().any(|step| match &step.action {
            Action::RunScript { files, .. } => files.iter().any(|file| {
                file.key == script || (script == BUNDLE && file.script_type == CASC.name)
            }),
            _ => false,
        })
    };
    let files = files(context);
    let mut all = Vec::new();
    for Changed { setting, change } in changed_settings(context, &files) {
        let overwritten = plan.interrupts() || runs(&setting.script);
        all.extend(
            shown(context, &files, &change).into_iter().map(|it| Drift { overwritten, ..it }),
        );
    }
    let updated = by_hand::updated(&reported.plugins, context.jenkins).into_iter();
    all.extend(updated.map(|it| Drift { overwritten: plan.interrupts(), ..of_a_plugin(it) }));
    all
}

impl Target<'_> {
    /// All drift in a snapshot from [`Tasks::inspect`](super::Tasks::inspect).
    pub fn drift(&self, snapshot: &Snapshot) -> Vec<Drift> {
        self.look(snapshot, |context| {
            let archives = snapshot.by_hand().map_or(&[][..], |it| &it.plugins);
            let plugins =
                [by_hand::installed, by_hand::updated].map(|it| it(archives, context.jenkins));
            let files = files(context);
            let changes = changed_settings(context, &files);
            let settings = changes.iter().flat_map(|it| shown(context, &files, &it.change));
            plugins.into_iter().flatten().map(of_a_plugin).chain(settings).collect()
        })
    }

    /// Whether that Jenkins could tell which settings have changed.
    pub fn knows_its_settings(&self, snapshot: &Snapshot) -> bool {
        snapshot.by_hand().is_some_and(|it| it.settings.is_some())
    }
}
