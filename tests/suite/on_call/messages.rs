//! Messages that an administrator has to understand at the first reading.

use jenkube::Options;

use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

#[test]
fn a_changed_image_is_named_however_many_plugins_change_with_it() {
    let release = |number: u8| {
        let container =
            format!("{{name: jenkins-master, image: 'jenkins/jenkins:2.60{number}.1-lts'}}");
        let master = format!(
            "master: {{containers: [{container}], plugins: ['a:{number}', 'b:{number}', 'c:{number}']}}"
        );
        edited(&resource("minimal"), &master)
    };
    let planned = plans(release(2), &earlier(release(1)));
    assert_eq!(
        planned.plans[0].pod.reason,
        "you changed spec.containers[jenkins-master].image, plugins[a].version and 2 other fields"
    );
    assert!(planned.to_text(false).contains("except Pipelines that can resume"));
    let throwaway = plans(bare(&in_jenkins("image: a")), &earlier(bare("")));
    assert!(throwaway.to_text(false).contains("Lost: running builds; jobs"));
}

#[test]
fn unpinned_plugins_are_one_warning() {
    let names = Vec::from_iter((0..38).map(|number| format!("plugin-{number}"))).join(", ");
    let found =
        diagnostics(edited(&resource("minimal"), &format!("master: {{plugins: [{names}]}}")));
    let messages = Vec::from_iter(found.iter().map(|it| &*it.message));
    assert_eq!(
        messages,
        [
            "`plugin-0` and 37 more of the plugins have no pinned version, so a new home may get another"
        ]
    );
}

#[test]
fn only_rendering_warns_of_a_field_that_manifests_cannot_carry_out() {
    let spec = edited(&resource("minimal"), "lifecycle: {follows: {jenkins: dev/ci}}");
    assert_eq!(diagnostics(&spec), []);
    let rendered = jenkube::render(&source(&spec), &Options::default());
    assert_eq!(rendered.diagnostics[0].path, "spec.lifecycle.follows");
}

#[test]
fn a_claim_without_a_class_is_not_said_to_have_null() {
    let cluster = FakeCluster::running(&by_default(""));
    let found =
        plans(by_default("persistence: {storageClassName: fast}"), &cluster.snapshot()).diagnostics;
    assert!(
        found[0].message.ends_with("has no `storageClassName`, and that cannot change"),
        "{found:?}"
    );
}
