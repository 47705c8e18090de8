//! Turns values for the official Helm chart into a Jenkins resource.
//!
//! Each part reads the keys that it carries over. Whatever nothing has read is reported afterwards,
//! so no key can be dropped in silence.

mod agent_pod;
mod agents;
mod chart_version;
mod configuration;
mod container;
mod draft;
pub(crate) mod home;
mod layers;
mod network;
mod pod;
mod recognize;
mod renamed;
mod report;
mod storage;
mod template;
mod values;
mod wrappers;

use serde_json::{Value, json};

use self::draft::Draft;
pub(crate) use self::home::version_of_a_home;
use self::values::{Section, Values};
use crate::diagnostic::{Diagnostic, Source, has_errors};
use crate::json::ValueExt;
use crate::model::Options;
use crate::spec::layout::{API_VERSION, KIND, LONGEST_NAME};

/// These change how Helm renders or tests the chart, and nothing that runs.
const OF_HELM_ALONE: [&str; 6] = [
    "checkDeprecation",
    "controller.testEnabled",
    "cronJob",
    "helmtest",
    "kubeTargetVersionOverride",
    "renderHelmLabels",
];

/// The Jenkins resource and the objects that go with it; or none, and errors.
pub(crate) fn import(sources: &[Source], options: &Options) -> (Vec<Value>, Vec<Diagnostic>) {
    let mut diagnostics = crate::validate::options(options);
    let input = layers::read(sources, options, &mut diagnostics);
    if has_errors(&diagnostics) {
        return (Vec::new(), diagnostics);
    }
    let values = Values::new(&input);
    let root = values.root();
    let mut draft = Draft::default();
    diagnostics.extend(report::doubt_about_the_version(&input, &values));
    // Helm deletes a block's defaults for a null, and the chart's templates then fail.
    for key in ["agent", "networkPolicy", "persistence", "rbac", "serviceAccount"] {
        if values.merged[key].is_null() {
            root.invalid(key, "is empty, which the chart refuses: take the key out");
        }
    }
    for key in OF_HELM_ALONE {
        root.get(key);
    }
    container::jenkins(&root, &mut draft);
    pod::pod(&root, &mut draft);
    storage::home(&root, &mut draft);
    storage::backup(&root, &mut draft);
    network::all(&root, &mut draft);
    configuration::all(&root, &mut draft);
    pod::account(&root, &mut draft);
    extra_objects(&root, &mut draft);
    let manifests = finish(&values, &draft);
    report::unread_keys(&input, &values, &mut diagnostics);
    if !has_errors(&diagnostics) {
        report::mistakes(&input, &draft, &manifests[0], options, &mut diagnostics);
    }
    (manifests, diagnostics)
}

fn extra_objects(root: &Section<'_>, draft: &mut Draft) {
    let declared = root.get("extraObjects");
    for entry in declared.items().iter().chain(declared.fields().map(|(_, entry)| entry)) {
        let object = entry.as_str().map_or_else(|| Some(entry.clone()), values::parse);
        match object.filter(|it| !it.kind().is_empty()) {
            Some(object) if object.kind() == "Secret" => root.unsupported(
                "extraObjects",
                "its Secrets are left out, so that no value is printed",
            ),
            Some(object) => draft.objects.push(object),
            None => root.unsupported("extraObjects", "an entry is no Kubernetes object"),
        }
    }
}

fn finish(values: &Values, draft: &Draft) -> Vec<Value> {
    let full_name = &values.full_name;
    let name = full_name[..full_name.floor_char_boundary(LONGEST_NAME)].trim_end_matches('-');
    let resource = json!({ "apiVersion": API_VERSION, "kind": KIND, "metadata": { "name": name }, "spec": draft.spec });
    let mut manifests = [&[resource], &draft.objects[..]].concat();
    for metadata in manifests.iter_mut().filter_map(|it| it.get_mut("metadata")?.as_object_mut()) {
        if let Some(namespace) = &values.namespace {
            metadata.entry("namespace").or_insert(namespace.as_str().into());
        }
    }
    manifests
}
