//! Takes drift into the text of the spec, and keeps its comments and layout.

use serde_json::{Value, json};

use super::{
    BUNDLE, Changed, File, URL, changed_settings, declared_at, files, follow, is_a_secret,
    is_taken_in,
};
use crate::api::spec_text;
use crate::diagnostic::{Source, printable};
use crate::input::{Input, LoadedJenkins};
use crate::json::ValueExt;
use crate::observe::by_hand::{self, Archive};
use crate::observe::context::Context;
use crate::observe::snapshot::Snapshot;
use crate::read::inline;
use crate::reconcile::Target;
use crate::spec::Plugin;
use crate::steps::settings::{self, Part, SettingChange};
use crate::yaml::edit::{self, Step};

/// The file for a base setting, in a spec that has no inline file.
const NEW_FILE: &str = "settings.yaml";
const NO_WAY: &str = "that cannot be written into this text";

/// The result of [`Target::take_in`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TakenIn {
    /// The whole input, with the edits.
    pub text: String,
    /// For each change that is left for a person, its path and why.
    pub left: Vec<String>,
}

impl Target<'_> {
    /// Writes the [drift](Self::drift) into `source`, which this target was read from.
    pub fn take_in(&self, snapshot: &Snapshot, source: &Source) -> TakenIn {
        let mut document = self.resource.document.text().to_owned();
        let mut left = Vec::new();
        self.look_at_the_spec(snapshot, |context| {
            let archives = snapshot.by_hand().map_or(&[][..], |it| &it.plugins);
            let plugins =
                [by_hand::installed, by_hand::updated].map(|it| it(archives, context.jenkins));
            match self.with_plugins(&plugins.concat()) {
                Ok(edited) => document = edited,
                Err(why) => left.push(format!("plugins: {why}")),
            }
            let changes = changed_settings(context, &files(context));
            for of_one in changes.chunk_by(|a, b| a.setting.path == b.setting.path) {
                match self.with_all(context, &document, of_one) {
                    Ok(edited) => document = edited,
                    Err(refusals) => left.extend(refusals),
                }
            }
        });
        let text = self.resource.document.replaced_in(source, &document);
        TakenIn { text: text.unwrap_or_else(|| source.text().unwrap_or_default().into()), left }
    }

    /// Writes all changes of one setting or none. A part alone may be the removal of something that was only renamed.
    fn with_all(
        &self,
        context: &Context<'_>,
        document: &str,
        changes: &[Changed<'_>],
    ) -> Result<String, Vec<String>> {
        let mut document = document.to_owned();
        let mut refusals = Vec::new();
        let refusal =
            |path: &str, why: &str| printable(&format!("{}: {why}", context.redact_secrets(path)));
        for changed in changes {
            match self.with_setting(context, &document, changed) {
                Ok(edited) => document = edited,
                Err(why) => refusals.push(refusal(&changed.change.path_after(""), &why)),
            }
        }
        if refusals.is_empty() {
            return Ok(document);
        } else if refusals.len() < changes.len() {
            let why = "its other changes are not written either, since they may belong together";
            refusals.push(refusal(&changes[0].setting.path, why));
        }
        Err(refusals)
    }

    fn with_plugins(&self, archives: &[&Archive]) -> Result<String, String> {
        let master = &self.resource.jenkins.spec.master;
        if archives.is_empty() {
            return Ok(self.resource.document.text().into());
        } else if master.skip_plugins {
            return Err("the spec has `skipPlugins`, so put them into the image".into());
        }
        let has_own_base = !self.resource.jenkins.slots.absent.contains("master.basePlugins");
        let mut wanted = master.clone();
        for Archive { name, version, .. } in archives {
            let pin = Plugin { name: name.clone(), version: version.clone(), ..Plugin::default() };
            let mut lists = vec![&mut wanted.plugins, &mut wanted.additional_plugins];
            lists.extend(wanted.base_plugins.as_mut().filter(|_| has_own_base));
            let listed = Vec::from_iter(lists.into_iter().flatten().filter(|it| it.name == *name));
            if listed.is_empty() {
                wanted.plugins.push(pin);
            } else {
                listed.into_iter().for_each(|plugin| plugin.version.clone_from(version));
            }
        }
        let edited = self.resource.document.inspect(true, &mut Vec::new(), |root| {
            let at = root.key("spec").key("master");
            spec_text::with_plugins(&self.resource, &wanted, &at, &self.options)
        });
        edited.ok_or(NO_WAY.into())
    }

    /// Each edit is read back, and counts only if the spec then has that change and no other.
    fn with_setting(
        &self,
        context: &Context<'_>,
        document: &str,
        changed: &Changed<'_>,
    ) -> Result<String, String> {
        let [spec, agents] = ["spec", "agents"].map(Step::Key);
        let Changed { setting, change } = changed;
        let value = typed(&change.to);
        let edited = match setting.path.strip_prefix("agents.") {
            Some("templates") => return Err("make this edit in `spec.agents.templates`".into()),
            Some(key) => edit::set(document, &[spec, agents, Step::Key(key)], &value),
            None if setting.path == URL && setting.script != BUNDLE => {
                edit::set(document, &[spec, Step::Key("url")], &value)
            }
            None => return self.with_bundle_setting(context, document, changed),
        };
        edited.filter(|text| self.read(text, |_| ()).is_some()).ok_or(NO_WAY.into())
    }

    fn with_bundle_setting(
        &self,
        context: &Context<'_>,
        document: &str,
        changed @ Changed { setting, change }: &Changed<'_>,
    ) -> Result<String, String> {
        if change.is_by_index() {
            return Err("the items of this list have no names, so make this edit by hand".into());
        }
        let read = |text: &str| self.read(text, |it| context.with_resource(it, files));
        let before = read(document).ok_or(NO_WAY)?;
        refuse_secrets(context, &before, change)?;
        let inline_files = context.layout().inline_configuration();
        let depth = |file: &&File| {
            (follow(&file.content, &change.path).0.len(), file.config_map == inline_files)
        };
        let best = before.iter().max_by_key(depth);
        let file = best.filter(|it| it.config_map == inline_files);
        // Only a file that has the setting itself has to take the change.
        if let Some(other) = best.filter(|it| file.is_none() && depth(it).0 > 1) {
            return Err(format!(
                "make this edit in {} of the ConfigMap {}",
                other.name, other.config_map
            ));
        }
        let name = file.map_or(NEW_FILE, |file| &file.name);
        let content = file.map_or(json!({}), |file| file.content.clone());
        let below = change.path.get(setting.path.split('.').count()..change.path.len() - 1);
        let is_a_new_list = below.is_some_and(|it| follow(&setting.applied, it).0.len() < it.len());
        let edit = Edit::of(&content, change, is_a_new_list).ok_or(
            "the file writes this setting in another form than Jenkins exports it, so make this edit by hand",
        )?;
        let [spec, casc, inline] = ["spec", "configurationAsCode", "inline"].map(Step::Key);
        let at_file = [spec, casc, inline, Step::Key(name)];
        let edited = match self.read(document, |it| text_of(it, name)).flatten() {
            Some(text) => {
                edit.apply(&text, &[]).and_then(|text| edit::set_text(document, &at_file, &text))
            }
            None => edit.apply(document, &at_file),
        };
        let has_only_the_change = |text: &String| {
            let after = read(text).unwrap_or_default();
            let after = after.iter().find(|it| it.config_map == inline_files && it.name == name);
            after.is_some_and(|after| is_the_change(&content, &after.content, change))
        };
        let edited = edited.filter(has_only_the_change).ok_or(NO_WAY)?;
        match read(&edited).filter(|after| is_taken_in(context, after, changed)) {
            Some(_) => Ok(edited),
            None => Err("several files have this setting, so make this edit by hand".into()),
        }
    }

    /// `None` unless the document is a valid resource.
    fn read<T>(&self, document: &str, look: impl FnOnce(&LoadedJenkins<'_>) -> T) -> Option<T> {
        let sources = [Source::new("", document)];
        let resources = Input::load(&sources, &self.options).resources;
        resources.iter().find(|it| it.jenkins.name == self.name()).map(look)
    }
}

/// `None` for an inline file that is written as a map, or is not there.
fn text_of(resource: &LoadedJenkins<'_>, name: &str) -> Option<String> {
    let spec = &resource.jenkins.spec;
    let is_text = resource.document.inspect(true, &mut Vec::new(), |root| {
        let files = inline::files(spec, &root.key("spec"));
        files.iter().any(|file| file.name == name && !file.is_written_as_a_map())
    });
    spec.configuration_as_code.inline.get(name).filter(|_| is_text).cloned()
}

fn refuse_secrets(
    context: &Context<'_>,
    files: &[File],
    change: &SettingChange,
) -> Result<(), &'static str> {
    let declared = declared_at(files, &change.path).map_or("", ValueExt::text);
    if declared.contains("${") && !change.to.is_null() {
        return Err("its value comes from a variable, so change that in its Secret");
    }
    let leaves = change.leaves();
    if leaves.iter().any(|leaf| is_a_secret(context, leaf)) {
        return Err("it has a secret, so write it yourself, with a `${VARIABLE}` for the secret");
    }
    // Any other text may be a secret too, so a person has to have seen it.
    let is_hidden = |leaf: &SettingChange| {
        let is_text = typed(&leaf.to).is_string() && !leaf.to.text().starts_with("${");
        is_text && leaf.shown("", false).iter().any(|shown| shown.to != leaf.to)
    };
    if !context.options.show_values && leaves.iter().any(is_hidden) {
        return Err(
            "a hidden value may be a secret. Read it with `--show-values`, and give that flag to write it too",
        );
    }
    Ok(())
}

/// The export has only text. A number or a boolean reads better without quotes.
fn typed(value: &Value) -> Value {
    let parsed = value.text().parse::<Value>().ok().filter(|it| it.is_boolean() || it.is_u64());
    parsed.unwrap_or_else(|| value.clone())
}

/// One edit of a file, at a path from the file's root.
enum Edit<'p> {
    Set(Vec<Step<'p>>, Value),
    Append(Vec<Step<'p>>, Value),
    Remove(Vec<Step<'p>>),
}

impl<'p> Edit<'p> {
    /// `None` if the file lacks something on the way that Jenkins had exported.
    fn of(content: &Value, change: &'p SettingChange, is_a_new_list: bool) -> Option<Self> {
        let (mut steps, _) = follow(content, &change.path);
        let missing = &change.path[steps.len()..];
        if change.to.is_null() {
            return missing.is_empty().then_some(Self::Remove(steps));
        }
        let keys = missing.iter().map_while(|part| match part {
            Part::Key(key) => Some(Step::Key(key)),
            _ => None,
        });
        steps.extend(keys);
        match &change.path[steps.len()..] {
            [] => Some(Self::Set(steps, typed(&change.to))),
            // The file may have a list that Jenkins had exported under an older name.
            [_] if change.from.is_null() && (missing.len() == 1 || is_a_new_list) => {
                Some(Self::Append(steps, change.to.clone()))
            }
            _ => None,
        }
    }

    /// `root` leads to the file within `text`.
    fn apply(&self, text: &str, root: &[Step<'_>]) -> Option<String> {
        match self {
            Self::Set(path, value) => edit::set(text, &[root, path].concat(), value),
            Self::Append(path, item) => {
                edit::append(text, &[root, path].concat(), std::slice::from_ref(item))
            }
            Self::Remove(path) => edit::remove(text, &[root, path].concat()),
        }
    }
}

/// Whether the file has changed at the path, and nowhere else.
fn is_the_change(before: &Value, after: &Value, change: &SettingChange) -> bool {
    let differences = settings::between(&[], before, after);
    let is_on_the_way = |it: &SettingChange| it.path.iter().zip(&change.path).all(|(a, b)| a == b);
    let (steps, written) = follow(after, &change.path);
    let is_whole = change.to.is_null()
        || (steps.len() == change.path.len()
            && settings::between(&[], written, &change.to).is_empty());
    !differences.is_empty() && differences.iter().all(is_on_the_way) && is_whole
}
