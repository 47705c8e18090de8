//! `plugins lock`: which versions it picks, and what it does to the text.

use jenkube::{Catalog, Locked, Options, Source};
use serde_json::Value;

use crate::support::*;

const HEAD: &str = "apiVersion: jenkins.io/v1alpha2\nkind: Jenkins\nmetadata: {name: ci}\n";

fn lock(text: impl ToString, catalog: &Catalog) -> Locked {
    jenkube::lock(&source(text)[0], catalog, &Options::default())
}

fn with_master(fields: &str) -> String {
    format!("{HEAD}spec: {{master: {{{fields}}}}}")
}

/// `spec.master.plugins` after locking, or the errors.
fn outcome(fields: &str, catalog: &Catalog) -> String {
    let locked = lock(with_master(fields), catalog);
    let errors = locked.diagnostics.iter().filter(|found| found.is_error());
    let pins = json::items(&yaml(&locked.text)["spec"]["master"]["plugins"]).to_vec();
    let pins =
        pins.iter().map(|pin| ["name", "version"].map(|key| pin[key].as_str().unwrap()).join(":"));
    pins.chain(errors.map(|error| error.message.clone())).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_dependency_gets_the_newest_version_that_the_pins_and_jenkins_allow() {
    let (newest, all) =
        (catalog(&["update-center"]), catalog(&["update-center", "plugin-versions"]));
    let old_jenkins = "containers: [{name: jenkins-master, image: 'mirror.example/jenkins/jenkins:2.504.1-jdk21'}]";
    for (fields, catalog, expected) in [
        ("", &all, "git-client:6.10 structs:2.0"),
        (old_jenkins, &all, "git-client:6.9 structs:2.0"),
        ("plugins: [{name: theme, version: '1.0'}]", &all, "theme:1.0 git-client:6.9 structs:2.0"),
        ("plugins: [{name: board}]", &all, "board:2.0 git-client:6.10 structs:2.0"),
        (
            old_jenkins,
            &newest,
            "`git` 5.9.0 needs `git-client` 6.0 or later; `git-client` 6.10 needs Jenkins 2.528 or later, \
             but the image has 2.504.1",
        ),
        (
            "plugins: [{name: board, version: '3.0'}]",
            &all,
            "`board` 3.0 needs `board-api` 3.0 or later; `board-api` 3.0 needs `charts` 2.0 or later; \
             `charts` 2.0 needs Jenkins 2.600 or later, but the image has 2.568.2",
        ),
        (
            "plugins: [{name: git-client, version: '5.0'}]",
            &all,
            "`git` 5.9.0 needs `git-client` 6.0 or later, but that is pinned at 5.0",
        ),
        (
            "plugins: [{name: orphan}]",
            &all,
            "`orphan` 1.0 needs `gone` 1.0 or later, which the catalog does not have",
        ),
        (
            "plugins: [{name: theme, version: '1.0'}]",
            &newest,
            "the catalog has no version `1.0` of `theme`",
        ),
        ("plugins: [{name: thema}]", &all, "the catalog has no plugin `thema`"),
        (
            "plugins: [{name: own, version: '1', downloadURL: 'https://a.example/own.hpi'}]",
            &all,
            "own:1 git-client:6.10 structs:2.0",
        ),
    ] {
        assert_eq!(outcome(fields, catalog), expected, "{fields}");
    }
}

#[test]
fn an_image_of_another_name_says_nothing_of_jenkins_version() {
    let own_image = "containers: [{name: jenkins-master, image: 'team/ci:2.5'}]";
    let unknown = lock(with_master(own_image), &catalog(&["update-center"]));
    assert_eq!(
        (unknown.diagnostics[0].code, unknown.text.is_empty()),
        ("unknown-jenkins-version", false)
    );
    let told = catalog(&["update-center", "plugin-versions"]).for_jenkins("2.504.1");
    assert_eq!(outcome(own_image, &told), "git-client:6.9 structs:2.0");
}

#[test]
fn comments_and_layout_stay_and_locking_again_changes_nothing() {
    let catalog = catalog(&["update-center", "plugin-versions"]);
    let base = resource("minimal");
    let base = yaml(&lock(&base, &catalog).text)["spec"]["master"]["basePlugins"].take();
    let with_base = |text: &str| format!("{HEAD}spec:\n  master:\n    basePlugins: {base}\n{text}");
    let layouts = [
        format!(
            "# before\n{{apiVersion: v1, kind: Secret, metadata: {{name: a}}}}\n---\n{HEAD}# after blåbær\n---\n# end"
        ),
        with_base(
            "    plugins:  # ours\n    # the first\n    - name: timestamper\n      version: 1.10 # as typed\n\n    \
             - name: theme   # floats\n    # about latest\n    latestPlugins: true # was\n  service: {port: 80}\n",
        ),
        with_base("    plugins:\n      - {name: theme, version: latest}\n\n  # next\n  roles: []"),
        with_base(
            "    plugins: [] # none\n    annotations:\n      a: |\n        text\n        # of it\n",
        ),
        with_base("    plugins:\n    - # a - b\n      name: theme\n"),
        with_base("    latestPlugins:\n    plugins: # none\n").replace('\n', "\r\n"),
        format!("{HEAD}spec:\n    master: ~\n"),
        with_master(&format!("basePlugins: {base}, plugins: [{{name: theme}},],")),
        serde_json::to_string_pretty(&edited(
            &resource("minimal"),
            "master: {plugins: [{name: theme}]}",
        ))
        .unwrap(),
    ];
    let mut all = String::new();
    for layout in layouts {
        let locked = lock(&layout, &catalog);
        assert_no_errors(&locked.diagnostics);
        assert_eq!(lock(&locked.text, &catalog).text, locked.text);
        assert_eq!(layout.starts_with("{\n"), serde_json::from_str::<Value>(&locked.text).is_ok());
        assert_eq!(layout.contains('\r'), !locked.text.replace("\r\n", "").contains('\n'));
        all += &format!(
            "{}\n======\n",
            locked.text.replace(&base.to_string(), "[…]").replace('\r', "")
        );
    }
    assert_snapshot("plugins", "layouts", &all);
}

#[test]
fn what_cannot_be_edited_safely_is_refused() {
    let catalog = catalog(&["update-center"]);
    for text in [
        format!("{HEAD}spec:\n  master:\n    <<: {{plugins: [{{name: theme}}]}}\n"),
        format!("{HEAD}spec:\n  service: &shared {{labels: {{a: b}}}}\n  master: *shared\n"),
        format!("{{apiVersion: v1, kind: List, items: [{}]}}", resource("minimal")),
    ] {
        let locked = lock(&text, &catalog);
        assert_eq!((locked.diagnostics[0].code, &*locked.text), ("cannot-lock", ""), "{text}");
    }
    for junk in ["", "}{", "<html>", r#"{"plugins": {"a": 1}}"#] {
        let locked = lock(HEAD, &Catalog::read(&[Source::new("junk", junk)]));
        assert_eq!((locked.diagnostics[0].code, &*locked.text), ("invalid-catalog", ""), "{junk}");
    }
}

#[test]
fn a_restart_warns_only_when_dependencies_would_float() {
    let persistent = "{persistence: {existingClaim: home}}";
    let (image, plugin) =
        (&*in_jenkins("image: 'other:1'"), "master: {plugins: [{name: theme, version: '2.0'}]}");
    for (base, edit, warns) in [
        ("", image, true),
        ("", "service: {port: 80}", false),
        ("master: {latestPlugins: false}", image, false),
        (persistent, image, false),
        (persistent, plugin, false),
    ] {
        let found = plans(edited(&typical(base), edit), &earlier(typical(base))).diagnostics;
        assert_eq!(
            found.iter().any(|it| it.code == "floating-dependencies"),
            warns,
            "{base} {edit}"
        );
    }
}
