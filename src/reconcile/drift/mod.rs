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
use crate::hide::configuration::literal_secret;
use crate::json::ValueExt;
use crate::model::script_types::CASC;
use crate::observe::by_hand::{self, Archive, ByHand, ChangedSetting};
use crate::observe::context::Context;
use crate::observe::snapshot::Snapshot;
use crate::plan::{Action, Drift, FieldChange, Plan};
use crate::read::inline;
use crate::steps::configure;
use crate::steps::settings::{self, FINGERPRINT, Part, SettingChange};
use crate::yaml::edit::Step;

const BUNDLE: &str = "bundle";
const URL: &str = "unclassified.location.url";
/// The keys that a plugin sets to their default when a build first uses them, with that default.
const FILLED_IN_ON_USE: [(&str, &str); 1] = [("libraryPath", ".")];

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
fn follow<'v, 'p>(value: &'v Value, path: &'p [Part]) -> (Vec<Step<'p>>, &'v Value) {
    let Some((part, rest)) = path.split_first() else { return (Vec::new(), value) };
    // A file may list one domain of credentials twice.
    let ways = match part {
        Part::Key(key) => Vec::from_iter(value.get(key).map(|it| (Step::Key(key), it))),
        _ => {
            let items = value.items().iter().enumerate();
            let named = items.filter(|(_, it)| settings::identity(it).as_ref() == Some(part));
            named.map(|(index, it)| (Step::Index(index), it)).collect()
        }
    };
    let followed = ways.into_iter().map(|(step, below)| {
        let (mut steps, end) = follow(below, rest);
        steps.insert(0, step);
        (steps, end)
    });
    followed.max_by_key(|(steps, _)| steps.len()).unwrap_or((Vec::new(), value))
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
        let changes = changes.into_iter().filter(|it| !is_filled_in_by_a_plugin(it));
        let changes = changes.map(|change| Changed { setting, change });
        all.extend(changes.filter(|it| !is_taken_in(context, files, it)));
    }
    all
}

fn is_filled_in_by_a_plugin(change: &SettingChange) -> bool {
    let is_it = |(key, value): &(&str, &str)| {
        change.keys().last() == Some(key) && change.to.text() == *value
    };
    change.from.is_null() && FILLED_IN_ON_USE.iter().any(is_it)
}

fn is_taken_in(context: &Context<'_>, files: &[File], changed: &Changed<'_>) -> bool {
    let SettingChange { path, to, .. } = &changed.change;
    let spec = &context.jenkins.spec;
    let is_same = |declared: &Value| settings::between(&[], declared, to).is_empty();
    match (declared_at(files, path), changed.setting.path.as_str()) {
        _ if changed.change.is_by_index() => false,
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

/// Whether the new value of a scalar is a secret, or has one inside.
fn is_a_secret(context: &Context<'_>, leaf: &SettingChange) -> bool {
    let (keys, text) = (leaf.keys(), leaf.to.text());
    let item_name = leaf.path.iter().rev().find_map(|part| match part {
        Part::Named(_, name) => Some(name.as_str()),
        _ => None,
    });
    let sibling = |key: &str| item_name.filter(|_| key == "name").unwrap_or_default();
    text.starts_with(FINGERPRINT)
        || literal_secret(keys.last().unwrap_or(&""), text, &sibling).is_some()
        || inline::has_a_secret_inside(text)
        || context.redact_secrets(text) != text
        || has_a_variable_inside(text)
}

/// Jenkins' export has a variable in the place of its value, and `^${` for the text itself.
fn has_a_variable_inside(text: &str) -> bool {
    let is_one_variable = text.starts_with("${") && text.ends_with('}');
    !is_one_variable && text.replace("^${", "").contains("${")
}

/// What a variable gives may be a secret, and so may the value that has replaced it.
fn shown(context: &Context<'_>, files: &[File], change: &SettingChange) -> Vec<Drift> {
    let leaves = change.leaves().into_iter().flat_map(|mut leaf| {
        let variable = declared_at(files, &leaf.path).filter(|it| it.text().contains("${"));
        if let Some(declared) = variable.filter(|_| !leaf.from.is_null()) {
            leaf.from = declared.clone();
        }
        let was_a_variable = variable.is_some() || leaf.from.text().contains("${");
        if (was_a_variable && !leaf.to.is_null()) || is_a_secret(context, &leaf) {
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
            "To keep a change by hand, take it into the spec first. `jenkube drift` lists the changes to declared settings, and with `--write` edits the spec's file.".into(),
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
    let overwritten = plan.interrupts() || runs(BUNDLE);
    all.extend(newly_replaced(reported, &files).into_iter().map(|it| Drift { overwritten, ..it }));
    let updated = by_hand::updated(&reported.plugins, context.jenkins).into_iter();
    all.extend(updated.map(|it| Drift { overwritten: plan.interrupts(), ..of_a_plugin(it) }));
    all
}

/// What people have made, and the files now replace: a list that they declare for the first time
/// loses its other items, and a credential gives way to a declared one with its ID.
fn newly_replaced(reported: &ByHand, files: &[File]) -> Vec<Drift> {
    let name_of = |item: &Value| match settings::identity(item) {
        Some(Part::Named(_, name)) => name,
        _ => String::new(),
    };
    let replaced = |path: String, declared: Value| Drift {
        path: printable(&path),
        declared,
        found: "made in Jenkins".into(),
        overwritten: false,
    };
    let mut all = Vec::new();
    for (key, names) in &reported.undeclared_lists {
        let lists = Vec::from_iter(files.iter().filter_map(|it| it.content["jenkins"].get(key)));
        let declared = Vec::from_iter(lists.iter().flat_map(|it| it.items()).map(name_of));
        for name in names.iter().filter(|_| !lists.is_empty()) {
            let by_the_spec = declared.contains(name).then_some("as the spec has it");
            all.push(replaced(format!("jenkins.{key}[{name}]"), by_the_spec.into()));
        }
    }
    let systems = files.iter().map(|file| &file.content["credentials"]["system"]);
    for domain in systems.flat_map(|it| it["domainCredentials"].items()) {
        for id in domain["credentials"].items().iter().filter_map(|it| it.fields().next()) {
            let credential =
                [&domain["domain"]["name"], &id.1["id"]].map(|it| it.text().to_owned());
            if reported.credentials.contains(&credential) {
                let path = format!("credentials[{}]", credential[1]);
                all.push(replaced(path, "as the spec has it".into()));
            }
        }
    }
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
