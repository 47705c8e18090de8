pub(crate) mod fake_cluster;
pub(crate) mod json;
pub(crate) mod mutators;
mod oracle;

use std::fs;
use std::path::{Path, PathBuf};

use jenkube::reconcile::{self, Answer, Goal, Question};
use jenkube::{Diagnostic, Options, Plan, Plans, Snapshot, Source};
use serde_json::Value;

pub(crate) use self::json::{merged, yaml};

pub(crate) fn project_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

pub(crate) fn fixture(name: &str) -> String {
    fs::read_to_string(project_path("fixtures").join(name)).unwrap()
}

/// The name and text of each YAML file in a folder.
pub(crate) fn yaml_files(folder: &Path) -> Vec<(String, String)> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "yaml"))
        .map(|path| {
            (
                path.file_stem().unwrap().to_str().unwrap().to_owned(),
                fs::read_to_string(path).unwrap(),
            )
        })
        .collect();
    files.sort();
    assert!(!files.is_empty(), "{} is empty", folder.display());
    files
}

pub(crate) fn fixtures(folder: &str) -> Vec<(String, String)> {
    yaml_files(&project_path("fixtures").join(folder))
}

pub(crate) fn source(text: impl ToString) -> [Source; 1] {
    [Source::new("test.yaml", text.to_string())]
}

/// The Jenkins resource of `fixtures/specs/<name>.yaml`, as JSON that a test can edit.
pub(crate) fn resource(name: &str) -> Value {
    jenkube::convert(&source(fixture(&format!("specs/{name}.yaml"))), &Options::default())
        .manifests
        .remove(0)
}

/// `resource` with YAML merged into its `spec`.
pub(crate) fn edited(resource: &Value, spec: &str) -> Value {
    let mut edited = merged(resource, &serde_json::json!({ "spec": yaml(spec) }));
    // The two exclude each other.
    if yaml(spec)["persistence"].is_object() {
        edited["spec"]["master"].as_object_mut().map(|master| master.remove("homeVolume"));
    }
    edited
}

/// A bare Pod with a throwaway home, which is the shortest way to a new Pod.
pub(crate) const THROWAWAY: &str = "{workload: Pod, master: {homeVolume: {emptyDir: {}}}}";

/// The fixture `minimal` as such a Pod.
pub(crate) fn bare(spec: &str) -> Value {
    edited(&edited(&resource("minimal"), THROWAWAY), spec)
}

/// The fixture `typical` as such a Pod.
pub(crate) fn typical(spec: &str) -> Value {
    edited(&edited(&resource("typical"), THROWAWAY), spec)
}

/// The same fixture with the default workload and home.
pub(crate) fn by_default(spec: &str) -> Value {
    edited(&resource("typical"), spec)
}

/// For a test of what follows the rehearsal.
pub(crate) fn unrehearsed(resource: &Value) -> Value {
    edited(resource, "lifecycle: {rehearsal: Never}")
}

/// The spec YAML that sets `fields` on the Jenkins container.
pub(crate) fn in_jenkins(fields: &str) -> String {
    format!("master: {{containers: [{{name: jenkins-master, {fields}}}]}}")
}

pub(crate) fn diagnostics(text: impl ToString) -> Vec<Diagnostic> {
    jenkube::validate(&source(text), &Options::default()).diagnostics
}

pub(crate) fn assert_no_errors(diagnostics: &[Diagnostic]) {
    let errors: Vec<_> = diagnostics.iter().filter(|found| found.is_error()).collect();
    assert!(errors.is_empty(), "{errors:#?}");
}

pub(crate) fn manifests(text: impl ToString) -> Vec<Value> {
    let rendered = jenkube::render(&source(text), &Options::default());
    assert_no_errors(&rendered.diagnostics);
    rendered.manifests
}

/// The object of a kind whose name contains `part`.
pub(crate) fn find<'a>(objects: &'a [Value], kind: &str, part: &str) -> &'a Value {
    let found =
        objects.iter().find(|object| object["kind"] == kind && json::name(object).contains(part));
    found.unwrap_or_else(|| panic!("no {kind} named *{part}*"))
}

pub(crate) fn plans(text: impl ToString, snapshot: &Snapshot) -> Plans {
    let planned = jenkube::plan(&source(text), snapshot, &Options::default());
    assert_no_errors(&planned.diagnostics);
    oracle::record(&planned);
    planned
}

pub(crate) fn plans_with(options: &Options, text: impl ToString, snapshot: &Snapshot) -> Plans {
    jenkube::plan(&source(text), snapshot, options)
}

pub(crate) fn options(fields: &str) -> Options {
    serde_json::from_value(yaml(fields)).unwrap()
}

pub(crate) fn plan(text: impl ToString, snapshot: &Snapshot) -> Plan {
    plans(text, snapshot).plans.remove(0)
}

/// The plan that an adapter would get.
pub(crate) fn plan_for(goal: Goal, text: impl ToString, snapshot: &Snapshot) -> Plan {
    let sources = source(text);
    let input = reconcile::targets(&sources, &Options::default());
    assert_no_errors(&input.diagnostics);
    let mut planned = input.targets[0].plan(snapshot, goal);
    oracle::record(&planned);
    planned.plans.remove(0)
}

/// What a controller would read.
pub(crate) fn queries(text: impl ToString) -> Vec<reconcile::Query> {
    reconcile::targets(&source(text), &Options::default()).targets[0].queries(Goal::Control)
}

pub(crate) fn controlled(text: impl ToString, snapshot: &Snapshot) -> Plan {
    plan_for(Goal::Control, text, snapshot)
}

/// `snapshot`, after the API server has refused the dry run.
pub(crate) fn refused(snapshot: Snapshot, message: &str) -> Snapshot {
    snapshot.with_answer(Question::DryRun, Answer::Forbidden(message.into()))
}

pub(crate) fn earlier(text: impl ToString) -> Snapshot {
    Snapshot::from_spec(&source(text)[0], &Options::default())
}

/// Each difference as "verdict rule path".
pub(crate) fn verdicts(plan: &Plan) -> Vec<String> {
    let differences =
        plan.pod.differences.iter().map(|difference| serde_json::to_value(difference).unwrap());
    differences
        .map(|found| ["verdict", "rule", "path"].map(|key| found[key].as_str().unwrap()).join(" "))
        .collect()
}

/// Each step as "action kind name".
pub(crate) fn steps(plan: &Plan) -> Vec<String> {
    let steps = plan.steps.iter().map(|step| serde_json::to_value(step).unwrap());
    steps
        .map(|step| ["action", "kind", "name"].map(|key| step[key].as_str().unwrap()).join(" "))
        .collect()
}

/// The same, without the steps that store jenkube's state.
pub(crate) fn changes(plan: &Plan) -> Vec<String> {
    steps(plan).into_iter().filter(|step| !step.contains(" jenkube-state-")).collect()
}

pub(crate) fn assert_snapshot(folder: &str, name: &str, text: &str) {
    insta::with_settings!({ snapshot_path => project_path("snapshots").join(folder), prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, text);
    });
}

/// Of files in `fixtures/catalog`.
pub(crate) fn catalog(files: &[&str]) -> jenkube::Catalog {
    let read = |file: &&str| Source::new(*file, fixture(&format!("catalog/{file}.json")));
    jenkube::Catalog::read(&files.iter().map(read).collect::<Vec<_>>())
}
