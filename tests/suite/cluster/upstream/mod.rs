//! Against other projects' files, which are not in this repository. `JENKUBE_TEST_DATA` names a
//! folder with `operator-crd.yaml`, `vpa-crd.yaml`, `real-specs/`, `chart-values/` and the update
//! center's files.

mod catalog;
mod chart;
mod chart_fields;

use std::fs;
use std::path::PathBuf;

use jenkube::{Loss, Options};
use serde_json::Value;

use super::server::Server;
use crate::support::fake_cluster::FakeCluster;
use crate::support::*;

fn data(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("JENKUBE_TEST_DATA").expect("JENKUBE_TEST_DATA is set"))
        .join(name)
}

fn lenient() -> Options {
    let mut options = Options::default();
    options.lenient = true;
    options
}

#[test]
#[ignore = "needs kube-apiserver and JENKUBE_TEST_DATA"]
fn the_autoscalers_own_crd_stores_every_field() {
    let server = Server::start();
    server.install_crds(&fs::read_to_string(data("vpa-crd.yaml")).unwrap());
    for mode in ["'Off'", "Initial", "Recreate", "InPlaceOrRecreate", "InPlace", "Auto"] {
        let rendered = manifests(edited(
            &resource("everything"),
            &format!("vpa: {{updatePolicy: {{updateMode: {mode}}}}}"),
        ));
        let autoscaler = find(&rendered, "VerticalPodAutoscaler", "");
        assert_eq!(server.apply(autoscaler, false).unwrap()["spec"], autoscaler["spec"]);
    }
}

/// Adds each place where `ours` would refuse or prune something that `theirs` stores.
fn narrowings(path: &str, theirs: &Value, ours: &Value, found: &mut Vec<String>) {
    let differs = |keyword: &str| ours.get(keyword).is_some_and(|own| *own != theirs[keyword]);
    let is_narrower_integer = ours["format"] == "int32" && theirs["format"] != "int32";
    if ours.is_null()
        || is_narrower_integer
        || ["type", "enum", "required", "pattern", "minimum", "maximum", "default"]
            .into_iter()
            .any(differs)
    {
        return found.push(path.to_owned());
    }
    for (field, below) in theirs["properties"].as_object().into_iter().flatten() {
        if ours["properties"].get(field).is_some()
            || ours["x-kubernetes-preserve-unknown-fields"] != true
        {
            narrowings(&format!("{path}.{field}"), below, &ours["properties"][field], found);
        }
    }
    for keyword in ["items", "additionalProperties"]
        .into_iter()
        .filter(|keyword| theirs.get(keyword).is_some())
    {
        narrowings(&format!("{path}[]"), &theirs[keyword], &ours[keyword], found);
    }
}

#[test]
#[ignore = "needs JENKUBE_TEST_DATA"]
fn the_crd_is_a_superset_of_the_operators() {
    let [theirs, mut ours] =
        [fs::read_to_string(data("operator-crd.yaml")).unwrap(), jenkube::crd()]
            .map(|text| yaml(&text)["spec"].take());
    assert_eq!(
        [&ours["names"], &ours["scope"], &ours["group"]],
        [&theirs["names"], &theirs["scope"], &theirs["group"]]
    );
    let mut found = Vec::new();
    let schema = "/versions/0/schema/openAPIV3Schema";
    // It is only what a resource shows until its first status is written.
    ours.pointer_mut(schema).unwrap()["properties"]["status"]
        .as_object_mut()
        .unwrap()
        .remove("default");
    narrowings("", theirs.pointer(schema).unwrap(), ours.pointer(schema).unwrap(), &mut found);
    assert_eq!(found, [""; 0]);
}

#[test]
#[ignore = "needs kube-apiserver and JENKUBE_TEST_DATA"]
fn resources_stored_under_the_operators_crd_stay_valid_and_whole() {
    let server = Server::start();
    server.install_crds(&fs::read_to_string(data("operator-crd.yaml")).unwrap());
    let converted = yaml_files(&data("real-specs")).into_iter().flat_map(|(name, text)| {
        let resources = jenkube::convert(&source(text), &lenient())
            .manifests
            .into_iter()
            .filter(|object| object["kind"] == "Jenkins");
        resources.map(move |resource| {
            merged(
                &resource,
                &serde_json::json!({
                    "metadata": { "name": format!("r{name}"), "namespace": "build" },
                }),
            )
        })
    });
    // Many real files leave out what the operator's CRD requires.
    let stored: Vec<_> =
        converted.filter_map(|resource| server.create(&resource, false).ok()).collect();
    assert!(stored.len() >= 3, "only {} were stored", stored.len());

    server.install_crds(&jenkube::crd());
    jenkube_testbed::wait_until("the new schema is in force", || {
        server.create(&typical("workload: StatefulSet"), true).is_ok()
    });
    for before in stored {
        let after = server.get(&format!(
            "/apis/jenkins.io/v1alpha2/namespaces/build/jenkins/{}",
            json::name(&before)
        ));
        assert_eq!(after["spec"], before["spec"]);
        server
            .create(
                &merged(
                    &before,
                    &yaml("metadata: {name: again, resourceVersion: null, uid: null}"),
                ),
                true,
            )
            .unwrap();
    }
}

#[test]
#[ignore = "needs kube-apiserver and JENKUBE_TEST_DATA"]
fn real_specs_are_accepted_or_refused_for_their_own_mistakes() {
    let server = Server::start();
    let mut refused = Vec::new();
    for (name, text) in yaml_files(&data("real-specs")) {
        let rendered = jenkube::render(&source(text), &lenient());
        refused.extend(
            rendered
                .diagnostics
                .iter()
                .find(|found| found.is_error())
                .map(|error| format!("{name} {}", error.path)),
        );
        for mut manifest in rendered.manifests {
            manifest["metadata"]["namespace"] = "build".into();
            server
                .apply(&manifest, manifest["kind"] != "ServiceAccount")
                .unwrap_or_else(|refusal| panic!("{name}: {refusal}"));
        }
    }
    let expected = [
        "02 metadata.name",
        "05 spec.backup.containerName",
        "09 spec.configurationAsCode.configurations",
        "25 spec.master.containers[0].name",
        "26 apiVersion",
    ];
    assert_eq!(refused, expected);
}

#[test]
#[ignore = "needs JENKUBE_TEST_DATA"]
fn the_specs_that_endanger_a_home_give_what_their_comments_expect() {
    let read = |name: &str| {
        let text = fs::read_to_string(data(&format!("failing/home-{name}.yaml"))).unwrap();
        merged(&yaml(&text), &yaml("metadata: {namespace: build}"))
    };
    let plain = merged(&read("mount-inside"), &yaml("spec: null"));

    let backed_up = read("backups-again");
    let mut cluster = FakeCluster::with(Vec::new());
    cluster.add_claim("jenkins-backup");
    cluster.settle(&backed_up);
    cluster.home().insert(1);
    cluster.clock += 60;
    cluster.settle(&backed_up);
    assert_eq!(cluster.sidecar.completed.len(), 1);
    assert_eq!(cluster.apply_all(&plain), "");
    *cluster.home() = [2].into();
    assert_eq!(cluster.apply_all(&backed_up), "");
    assert_eq!(*cluster.home(), [2].into());

    let inside = read("mount-inside");
    for (from, to) in [(&plain, &inside), (&inside, &plain)] {
        assert!(plan(to, &earlier(from)).pod.loses.contains(&Loss::Home));
    }

    let rendered = manifests(read("sub-path"));
    let containers = &find(&rendered, "StatefulSet", "")["spec"]["template"]["spec"]["containers"];
    assert_eq!([0, 1].map(|index| &containers[index]["volumeMounts"][0]["subPath"]), ["home"; 2]);
}
