//! One table of cases for both resolvers of plugins: that of `plugins lock`, and that of a start.

use jenkube::{Catalog, Options, Source};
use serde_json::{Value, json};

use crate::plugins::Home;
use crate::world::spec_with;

/// A name, a version, the Jenkins that it needs, and its dependencies. The oldest comes first.
const RELEASES: [(&str, &str, &str, &str); 13] = [
    ("lib", "1.9", "2.400", ""),
    ("lib", "1.10", "2.400", ""),
    ("lib", "2.0", "2.999", ""),
    ("theme", "1", "2.400", ""),
    ("theme", "2", "2.400", ""),
    ("app", "1", "2.400", "lib:1.9"),
    ("app", "2", "2.400", "lib:1.10"),
    ("app", "3", "2.400", "lib:2.0"),
    ("view", "1", "2.400", "theme:1;resolution:=optional"),
    ("view", "2", "2.400", "theme:2;resolution:=optional"),
    ("top", "1", "2.400", "app:1,view:1"),
    ("ring", "1", "2.400", "link:1"),
    ("link", "1", "2.400", "ring:1"),
];

/// What the spec lists, and the versions to install; `None` if it cannot be met.
const CASES: [(&str, Option<&str>); 10] = [
    ("{name: lib}", Some("lib:1.10")),
    ("{name: app}", Some("app:2 lib:1.10")),
    ("{name: app}, {name: lib, version: '1.9'}", Some("app:1 lib:1.9")),
    ("{name: view}", Some("view:2")),
    ("{name: view}, {name: theme, version: '1'}", Some("theme:1 view:1")),
    ("{name: top}", Some("app:2 lib:1.10 top:1 view:2")),
    ("{name: ring}", Some("link:1 ring:1")),
    ("{name: app, version: '3'}", None),
    ("{name: app, version: '2'}, {name: lib, version: '1.9'}", None),
    ("{name: nothing}", None),
];

fn spec(plugins: &str) -> String {
    spec_with("", &format!("basePlugins: [], plugins: [{plugins}]"), "")
}

fn sorted(versions: impl Iterator<Item = (String, Value)>) -> String {
    let mut pins: Vec<_> =
        versions.map(|(name, version)| format!("{name}:{}", version.as_str().unwrap())).collect();
    pins.sort();
    pins.join(" ")
}

#[test]
fn a_lock_picks_these_versions() {
    let mut plugins = json!({});
    for (name, version, core, dependencies) in RELEASES {
        let dependencies = dependencies.split_terminator(',').map(|dependency| {
            let parts: Vec<_> = dependency.split([':', ';']).collect();
            json!({ "name": parts[0], "version": parts[1], "optional": parts.len() > 2 })
        });
        let dependencies: Value = dependencies.collect();
        plugins[name][version] =
            json!({ "version": version, "requiredCore": core, "dependencies": dependencies });
    }
    let versions = Source::new("plugin-versions.json", json!({ "plugins": plugins }).to_string());
    let catalog = Catalog::read(&[versions]);
    for (listed, expected) in CASES {
        let locked =
            jenkube::lock(&Source::new("spec", spec(listed)), &catalog, &Options::default());
        let is_met = !locked.diagnostics.iter().any(|it| it.is_error());
        let pins = is_met.then(|| {
            let converted =
                jenkube::convert(&[Source::new("spec", &*locked.text)], &Options::default());
            let pins = converted.manifests[0]["spec"]["master"]["plugins"].as_array().unwrap();
            sorted(
                pins.iter().map(|it| (it["name"].as_str().unwrap().into(), it["version"].clone())),
            )
        });
        assert_eq!(pins.as_deref(), expected, "{listed}: {:?}", locked.diagnostics);
    }
}

#[test]
#[ignore = "needs Java: run `cargo xtask test`"]
fn a_start_picks_the_same() {
    for (listed, expected) in CASES {
        let home = Home::new();
        for (name, version, core, dependencies) in RELEASES {
            home.publish(name, version, core, dependencies);
        }
        match expected {
            Some(expected) => {
                let Value::Object(installed) = home.installs(&spec(listed)) else { panic!() };
                assert_eq!(sorted(installed.into_iter()), expected, "{listed}");
            }
            None => home.refuses(&spec(listed), "FAILED to install the plugins"),
        }
    }
}
