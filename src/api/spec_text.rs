//! Writes an image or plugins into the text of a resource, and keeps its comments and layout.

use serde_json::{Value, json};

use crate::diagnostic::Source;
use crate::input::{Input, LoadedJenkins};
use crate::json::to_value;
use crate::model::{Options, defaults};
use crate::spec::layout::JENKINS_CONTAINER;
use crate::spec::{Master, Plugin};
use crate::yaml::Place;
use crate::yaml::edit::{self, Step};

/// Why an edit may not be possible.
pub(crate) const HELP: &str = "write the resource as a `v1alpha2` document of its own, with no alias \
    or `<<` on the way to that field; `jenkube convert` does most of that";

pub(crate) fn with_image(document: &str, image: &str) -> Option<String> {
    let [spec, master, containers] = ["spec", "master", "containers"].map(Step::Key);
    let path = [spec, master, containers, Step::Index(0), Step::Key("image")];
    let whole = json!([{ "name": JENKINS_CONTAINER, "image": image }]);
    edit::set(document, &path, &image.into()).or_else(|| edit::set(document, &path[..3], &whole))
}

/// The resource's document with the plugins of `wanted`, whose lists may have grown at their ends.
/// `at` is the place of `master`.
pub(crate) fn with_plugins(
    resource: &LoadedJenkins<'_>,
    wanted: &Master,
    at: &Place<'_>,
    options: &Options,
) -> Option<String> {
    let master = &resource.jenkins.spec.master;
    let mut text = resource.document.text().to_owned();
    let path =
        |below: &[Step<'static>]| [&[Step::Key("spec"), Step::Key("master")], below].concat();
    if master.latest_plugins != wanted.latest_plugins {
        text = edit::set(&text, &path(&[Step::Key("latestPlugins")]), &json!(false))?;
    }
    let lists = master.plugin_lists().into_iter().zip(wanted.plugin_lists());
    for ((key, was), (_, next)) in lists.filter(|(was, next)| was != next) {
        // Default base plugins are written out, or an upgrade of jenkube would move them.
        let written = at.key(key).node().map_or(0, |list| list.items().len());
        let is_text = |index| at.key(key).index(index).node().is_some_and(|it| it.text().is_some());
        for (index, (_, next)) in
            was.iter().zip(next).enumerate().take(written).filter(|(_, (was, next))| was != next)
        {
            let mut path = path(&[Step::Key(key), Step::Index(index)]);
            let value = if is_text(index) {
                as_text(next)
            } else {
                path.push(Step::Key("version"));
                json!(next.version)
            };
            text = edit::set(&text, &path, &value)?;
        }
        let write = if is_text(0) { as_text } else { |plugin: &Plugin| to_value(plugin) };
        let added: Vec<Value> = next.iter().skip(written).map(write).collect();
        if !added.is_empty() {
            text = edit::append(&text, &path(&[Step::Key(key)]), &added)?;
        }
    }
    says(&text, resource, wanted, options).then_some(text)
}

fn as_text(plugin: &Plugin) -> Value {
    let text = format!("{}:{}:{}", plugin.name, plugin.version, plugin.download_url);
    text.trim_end_matches(':').into()
}

/// Whether `edited` is the same resource, with `wanted` as its `master` and no other change.
fn says(edited: &str, resource: &LoadedJenkins<'_>, wanted: &Master, options: &Options) -> bool {
    let source = [Source::new("", edited)];
    let mut expected = resource.jenkins.spec.clone();
    expected.master.clone_from(wanted);
    let specs: Vec<_> = Input::load(&source, options)
        .resources
        .into_iter()
        .map(|it| it.jenkins.spec.clone())
        .collect();
    specs == [expected]
}

/// The same for an edit of the image, which the default pull policy follows.
pub(super) fn has_only_this_image(
    edited: &str,
    resource: &LoadedJenkins<'_>,
    image: &str,
    options: &Options,
) -> bool {
    let mut wanted = resource.jenkins.spec.master.clone();
    for jenkins in wanted.containers.iter_mut().filter(|it| it.is_jenkins()) {
        jenkins.image = image.into();
        if resource.jenkins.slots.absent.contains("jenkins-master.imagePullPolicy") {
            jenkins.image_pull_policy = Some(defaults::pull_policy(image));
        }
    }
    says(edited, resource, &wanted, options)
}
