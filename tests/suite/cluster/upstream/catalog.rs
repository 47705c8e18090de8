//! Against real update-center data, in the folder that `JENKUBE_TEST_DATA` names.

use std::collections::BTreeSet;
use std::process::Command;

use jenkube::{Catalog, Options, Source};
use serde_json::{Value, json};

use super::data;
use crate::support::json::items;
use crate::support::*;

fn unpacked(name: &str) -> String {
    let output =
        Command::new("gzip").arg("-dc").arg(data(&format!("{name}.json.gz"))).output().unwrap();
    assert!(output.status.success(), "there is no {name}.json.gz");
    String::from_utf8(output.stdout).unwrap()
}

fn catalog_of(names: &[&str]) -> Catalog {
    Catalog::read(&names.iter().map(|name| Source::new(*name, unpacked(name))).collect::<Vec<_>>())
}

/// With the base plugins at the versions of the update center.
fn spec_with(center: &Value, plugins: Value) -> Value {
    let base = [
        "configuration-as-code",
        "git",
        "job-dsl",
        "kubernetes",
        "kubernetes-credentials-provider",
        "workflow-aggregator",
    ];
    let base =
        base.map(|name| json!({ "name": name, "version": center["plugins"][name]["version"] }));
    merged(
        &resource("minimal"),
        &json!({ "spec": { "master": { "basePlugins": base, "plugins": plugins } } }),
    )
}

#[test]
#[ignore = "needs JENKUBE_TEST_DATA"]
fn locking_blue_ocean_pins_its_whole_closure_once() {
    let center: Value = serde_json::from_str(&unpacked("update-center")).unwrap();
    let blue_ocean =
        json!([{ "name": "blueocean", "version": center["plugins"]["blueocean"]["version"] }]);
    let text = serde_yaml::to_string(&spec_with(&center, blue_ocean)).unwrap();
    let catalog = catalog_of(&["update-center"]);
    let locked = jenkube::lock(&source(text)[0], &catalog, &Options::default());
    assert_eq!(locked.diagnostics, []);
    let master = &yaml(&locked.text)["spec"]["master"];
    let pins = [items(&master["basePlugins"]), items(&master["plugins"])].concat();
    let names: BTreeSet<_> = pins.iter().map(|pin| pin["name"].as_str().unwrap()).collect();
    assert_eq!((names.len(), pins.len(), &master["latestPlugins"]), (102, 102, &json!(false)));
    assert!(
        pins.iter().all(
            |pin| pin["version"] == center["plugins"][pin["name"].as_str().unwrap()]["version"]
        )
    );
    assert_eq!(
        jenkube::lock(&source(&locked.text)[0], &catalog, &Options::default()).text,
        locked.text
    );
}

#[test]
#[ignore = "needs JENKUBE_TEST_DATA"]
fn an_older_pin_takes_the_list_of_all_versions() {
    let center: Value = serde_json::from_str(&unpacked("update-center")).unwrap();
    let spec = source(spec_with(&center, json!([{ "name": "timestamper", "version": "1.8.9" }])));
    let codes = |names| {
        let locked = jenkube::lock(&spec[0], &catalog_of(names), &Options::default());
        locked.diagnostics.iter().map(|found| found.code).collect::<Vec<_>>()
    };
    assert_eq!(codes(&["update-center"]), ["not-in-catalog"]);
    assert_eq!(codes(&["update-center", "plugin-versions"]), [""; 0]);
}

#[test]
#[ignore = "needs JENKUBE_TEST_DATA"]
fn every_pattern_of_a_warning_is_supported() {
    let center: Value = serde_json::from_str(&unpacked("update-center")).unwrap();
    // One warning for each pattern, so that none is excused by another that matches.
    let patterns =
        items(&center["warnings"]).iter().flat_map(|warning| items(&warning["versions"]));
    let warnings: Vec<_> = patterns
        .map(|affected| json!({ "type": "plugin", "name": "probe", "id": affected["pattern"], "versions": [affected] }))
        .collect();
    assert!(warnings.len() > 700);
    let catalog = Catalog::read(&source(json!({ "plugins": {}, "warnings": warnings })));
    let matching = |version: &str| {
        let plugins = format!(
            "master: {{latestPlugins: false, plugins: [{{name: probe, version: '{version}'}}]}}"
        );
        let audit = jenkube::audit(
            &source(edited(&resource("minimal"), &plugins)),
            &catalog,
            &Options::default(),
        );
        assert_eq!(audit.diagnostics, []);
        audit.warnings.into_iter().any(|it| it.id.starts_with("(?!2[.]61[.].*)"))
    };
    assert_eq!(["2.61", "2.61.1", "2.62"].map(matching), [true, false, false]);
}
