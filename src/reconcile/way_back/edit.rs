//! The edit of a spec that rolls Jenkins back to a checkpoint.

use serde_json::{Value, json};

use crate::api::spec_text;
use crate::catalog::version_in_tag;
use crate::diagnostic::{Source, printable};
use crate::hide::Visibility;
use crate::input::Input;
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::home::{Checkpoint, Checkpoints};
use crate::observe::live::LiveWorkload;
use crate::reconcile::Target;
use crate::spec::layout::JENKINS_CONTAINER;
use crate::yaml::edit::{self, Step};
use crate::yaml::to_yaml;

/// The labels and annotations with which Argo CD, Flux and Helm mark what they apply.
const MANAGERS: [(&str, &str); 5] = [
    ("argocd.argoproj.io/tracking-id", "Argo CD"),
    ("argocd.argoproj.io/instance", "Argo CD"),
    ("kustomize.toolkit.fluxcd.io/name", "Flux"),
    ("helm.toolkit.fluxcd.io/name", "Flux"),
    ("meta.helm.sh/release-name", "Helm"),
];

/// The way back to a checkpoint.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Rollback {
    /// The checkpoint.
    pub checkpoint: Checkpoint,
    /// The whole input with the edit; `None` if that cannot be written into its text.
    pub text: Option<String>,
    /// The fields that change, as YAML to show.
    pub edit: String,
    /// The tool that applies this Jenkins, and that would undo an edit made in the cluster.
    pub manager: Option<&'static str>,
}

impl Rollback {
    /// Without a name, it is the newest checkpoint from before a start that had another version or
    /// other plugins than Jenkins has now.
    pub(in crate::reconcile) fn to(
        name: Option<&str>,
        found: &Checkpoints,
        (target, source): (&Target<'_>, &Source),
        context: &Context<'_>,
    ) -> Result<Self, String> {
        let present = context.jenkins.intent.release();
        let has_other_version =
            |it: &Checkpoint| !found.version.is_empty() && it.jenkins_version != found.version;
        let is_meant = |it: &&Checkpoint| match name {
            Some(name) => it.name == name,
            None => {
                it.before.starts_with("a start") && (it.release != present || has_other_version(it))
            }
        };
        let checkpoint = found.all.iter().rev().find(is_meant).ok_or_else(|| match name {
            Some(name) => format!("the home has no checkpoint {}", printable(name)),
            None => {
                "the home has no checkpoint with another version or other plugins; `jenkube history` \
                 lists those that `--to` takes".into()
            }
        })?;
        let request = found.request_for(&checkpoint.name);
        if !checkpoint.release["image"].is_string() {
            return Err(format!(
                "the checkpoint {} is of a Jenkins that this release of jenkube did not start, so its \
                 image and plugins are not known: put them back into the spec, add `lifecycle.rollbackTo: \
                 {request}`, and apply that",
                checkpoint.name
            ));
        }
        let image = checkpoint.release["image"].text();
        if has_other_version(checkpoint)
            && version_in_tag(image).is_none()
            && present["image"] == image
        {
            return Err(format!(
                "the image {} has moved from Jenkins {} to {}: name an image of the earlier version \
                 in the spec, add `lifecycle.rollbackTo: {request}`, and apply that",
                printable(image),
                checkpoint.jenkins_version,
                found.version
            ));
        }
        let changed = checkpoint.release.fields().filter(|(key, value)| present[key] != **value);
        let mut changed = Vec::from_iter(changed);
        // A checkpoint has both lists as one.
        let (additional, none) = ("additionalPlugins".to_owned(), json!([]));
        if changed.iter().any(|(key, _)| *key == "plugins")
            && !context.jenkins.spec.master.additional_plugins.is_empty()
        {
            changed.push((&additional, &none));
        }
        let mut shown = json!({ "spec": { "lifecycle": { "rollbackTo": request } } });
        for (key, value) in &changed {
            match key.as_str() {
                "image" => {
                    shown["spec"]["master"]["containers"] =
                        json!([{ "name": JENKINS_CONTAINER, "image": value }])
                }
                _ => shown["spec"]["master"][key] = (*value).clone(),
            }
        }
        let text = edited(target, source, &changed, &request)
            .filter(|text| has_release(target, text, &checkpoint.release, &request));
        let edit = to_yaml(&Visibility::ByField.apply(&[], shown));
        Ok(Self { checkpoint: checkpoint.clone(), text, edit, manager: manager(context) })
    }
}

fn edited(
    target: &Target<'_>,
    source: &Source,
    changed: &[(&String, &Value)],
    request: &str,
) -> Option<String> {
    let [spec, master] = ["spec", "master"].map(Step::Key);
    let original = target.resource.document.text();
    let rollback = [spec, Step::Key("lifecycle"), Step::Key("rollbackTo")];
    let mut document = edit::set(original, &rollback, &request.into())?;
    for (key, value) in changed {
        document = match key.as_str() {
            "image" => spec_text::with_image(&document, value.text()),
            _ => edit::set(&document, &[spec, master, Step::Key(key)], value),
        }?;
    }
    target.resource.document.replaced_in(source, &document)
}

/// Whether the text reads as was meant, and differs in nothing else.
fn has_release(target: &Target<'_>, text: &str, release: &Value, request: &str) -> bool {
    let sources = [Source::new("", text)];
    let resources = Input::load(&sources, &target.options).resources;
    let Some(edited) = resources.iter().find(|it| it.jenkins.name == target.name()) else {
        return false;
    };
    let before = &target.resource.jenkins.spec;
    let mut rest = edited.jenkins.spec.clone();
    rest.lifecycle.rollback_to.clone_from(&before.lifecycle.rollback_to);
    rest.master.base_plugins.clone_from(&before.master.base_plugins);
    rest.master.plugins.clone_from(&before.master.plugins);
    rest.master.additional_plugins.clone_from(&before.master.additional_plugins);
    rest.master.latest_plugins = before.master.latest_plugins;
    rest.master.skip_plugins = before.master.skip_plugins;
    for (container, before) in rest.master.containers.iter_mut().zip(&before.master.containers) {
        container.image.clone_from(&before.image);
        container.image_pull_policy.clone_from(&before.image_pull_policy);
    }
    let intent = &edited.jenkins.intent;
    intent.release() == *release && intent.rollback_to == request && rest == *before
}

/// The Jenkins resource counts if there is one, and otherwise the workload.
fn manager(context: &Context<'_>) -> Option<&'static str> {
    let resource = context.get(Kind::JENKINS, &context.jenkins.name);
    let object = resource.or(LiveWorkload::find(context).controller)?;
    let has =
        |key: &str| ["labels", "annotations"].iter().any(|it| object.metadata(it)[key].is_string());
    let by_mark = MANAGERS.iter().find(|(key, _)| has(key)).map(|(_, tool)| *tool);
    let by_argo = object.metadata("managedFields").item_where("manager", "argocd-controller");
    by_mark.or(by_argo.map(|_| "Argo CD"))
}
