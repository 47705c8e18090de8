//! `plugins audit` and `validateSecurityWarnings`.

use jenkube::Options;

use crate::support::*;

fn with_plugin(name: &str, version: &str) -> serde_json::Value {
    let plugins = format!(
        "master: {{latestPlugins: false, plugins: [{{name: {name}, version: '{version}'}}]}}"
    );
    edited(&resource("minimal"), &plugins)
}

#[test]
fn a_warning_applies_when_its_pattern_matches_the_whole_version() {
    let catalog = catalog(&["update-center"]);
    for (spec, expected) in [
        (with_plugin("timestamper", "1.29-beta"), "TEST-1"),
        (with_plugin("timestamper", "1.30"), ""),
        (with_plugin("timestamper", "11.2"), ""),
        (with_plugin("theme", "1.5"), "TEST-2"),
        (with_plugin("theme", "1.5.1"), ""),
        (with_plugin("orphan", "latest"), "TEST-3 floating-version"),
        (with_plugin("board", "3.0"), "unsupported-pattern"),
        (typical(""), "TEST-5 floating-dependencies"),
    ] {
        let audit = jenkube::audit(&source(&spec), &catalog, &Options::default());
        let found = audit
            .warnings
            .iter()
            .map(|it| &*it.id)
            .chain(audit.diagnostics.iter().map(|it| it.code));
        assert_eq!(found.collect::<Vec<_>>().join(" "), expected, "{spec}");
    }
}

#[test]
fn validate_security_warnings_refuses_a_plugin_when_there_is_a_catalog() {
    let unchecked = with_plugin("timestamper", "1.10");
    let checked = edited(&unchecked, "validateSecurityWarnings: true");
    let first = |spec, files: Option<&[&str]>| {
        let mut options = Options::default();
        options.catalog = files.map(|files| catalog(files).into());
        let found = jenkube::validate(&source(spec), &options).diagnostics;
        found
            .first()
            .map(|it| format!("{} {} {}", it.is_error(), it.code, it.path))
            .unwrap_or_default()
    };
    assert_eq!(first(&unchecked, Some(&["update-center", "plugin-versions"])), "");
    assert_eq!(first(&checked, None), "false no-effect spec.validateSecurityWarnings");
    assert_eq!(
        first(&checked, Some(&["update-center"])),
        "true security-warning spec.master.plugins[0].version"
    );
    assert_eq!(first(&checked, Some(&["plugin-versions"])), "true invalid-catalog spec");
}

#[test]
fn with_a_catalog_validate_reports_what_a_start_could_not_install() {
    let both = ["update-center", "plugin-versions"];
    for (master, files, expected) in [
        ("", &both[..], ""),
        ("plugins: [{name: theme, version: '1.0'}]", &both, ""),
        // `git-client` 6.10 has `theme` 2.0 as an optional dependency.
        (
            "plugins: [{name: theme, version: '1.0'}, {name: git-client, version: '6.10'}]",
            &both[..1],
            "false not-in-catalog plugins[0].version, true plugin-conflict plugins[1].version",
        ),
        (
            "plugins: [{name: charts, version: '2.0'}]",
            &both[..1],
            "true plugin-conflict plugins[0].version",
        ),
        (
            "plugins: [{name: board, version: '3.0'}]",
            &both,
            "true plugin-conflict plugins[0].version",
        ),
        // An older release, which this catalog lacks, may fit.
        (
            "plugins: [{name: board, version: '3.0'}]",
            &both[..1],
            "false plugin-conflict plugins[0].version",
        ),
        ("plugins: [{name: them, version: '2.0'}]", &both, "true not-in-catalog plugins[0].name"),
        // The image may have it.
        (
            "plugins: [{name: own, version: '1'}], containers: [{name: jenkins-master, image: mine}]",
            &both,
            "false not-in-catalog plugins[0].name",
        ),
    ] {
        let mut options = Options::default();
        options.catalog = Some(catalog(files).into());
        let spec = edited(&resource("minimal"), &format!("master: {{{master}}}"));
        let found = jenkube::validate(&source(spec), &options).diagnostics.into_iter();
        let found = found.map(|it| {
            format!("{} {} {}", it.is_error(), it.code, it.path.replace("spec.master.", ""))
        });
        assert_eq!(found.collect::<Vec<_>>().join(", "), expected, "{master}");
    }
}

#[test]
fn a_catalog_from_long_before_the_image_gives_no_all_clear() {
    let outcome = |version: &str, core: &str| {
        let spec = source(with_plugin("timestamper", version));
        let audit = jenkube::audit(&spec, &crate::upgrading::catalog_of(core), &Options::default());
        (
            audit.warnings.len(),
            Vec::from_iter(audit.diagnostics.iter().map(|it| (it.code, it.is_error()))),
        )
    };
    assert_eq!(outcome("1.30", "2.249.3"), (0, vec![("outdated-catalog", true)]));
    assert_eq!(outcome("1.10", "2.249.3"), (1, vec![("outdated-catalog", false)]));
    assert_eq!(outcome("1.30", "2.555.3"), (0, vec![]));
    let floating =
        edited(&with_plugin("timestamper", "1.30"), &in_jenkins("image: jenkins/jenkins:lts"));
    let old = crate::upgrading::catalog_of("2.249.3");
    let found = jenkube::audit(&source(floating), &old, &Options::default()).diagnostics;
    assert!(found.iter().any(|it| it.code == "outdated-catalog" && it.is_error()), "{found:?}");
}

#[test]
fn a_plugin_that_only_jenkins_has_is_audited_and_verified() {
    let entry = |name: &str, version: &str, needs: &str| {
        format!(
            "{{shortName: {name}, version: '{version}', active: true, enabled: true, dependencies: [{needs}]}}"
        )
    };
    let needs = "{shortName: structs, optional: false}, {shortName: theme, optional: true}";
    let list = [
        entry("timestamper", "1.30", needs),
        entry("structs", "2.0", ""),
        entry("theme", "1.5", ""),
    ];
    let list = yaml(&format!("[{}]", list.join(", ")));
    let snapshot = jenkube::Snapshot::default().with_plugins(&source(list)[0]);
    let sources = source(with_plugin("timestamper", "1.30"));
    let target = jenkube::reconcile::targets(&sources, &Options::default()).targets.remove(0);
    let audit = target.audit(&snapshot, &catalog(&["update-center"]));
    assert_eq!(Vec::from_iter(audit.warnings.iter().map(|it| &*it.id)), ["TEST-2"]);
    let checks = target.plugins(&snapshot);
    let by_hand = checks.iter().filter(|it| it.problem == Some(jenkube::PluginStatus::ByHand));
    assert_eq!(Vec::from_iter(by_hand.map(|it| &*it.name)), ["theme"]);
}
