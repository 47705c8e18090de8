//! `upgrade`: the image and the pins, in the user's own text.

use jenkube::{Catalog, Locked, Options, Source};

use crate::support::*;

/// The fixtures, as an update center serves them whose Jenkins is `core`.
pub(crate) fn catalog_of(core: &str) -> Catalog {
    let newest = fixture("catalog/update-center.json").replacen(
        r#"{"plugins":"#,
        &format!(r#"{{"core": {{"version": "{core}"}}, "plugins":"#),
        1,
    );
    Catalog::read(&[
        Source::new("a", newest),
        Source::new("b", fixture("catalog/plugin-versions.json")),
    ])
}

fn spec(image: &str, plugins: &str) -> String {
    format!(
        "apiVersion: jenkins.io/v1alpha2\nkind: Jenkins\nmetadata: {{name: ci}}\nspec:\n  master:\n    \
         containers:\n      - name: jenkins-master\n        image: \"{image}\" # monthly\n    plugins: [{plugins}]\n"
    )
}

fn upgrade(text: &str, catalog: &Catalog) -> Locked {
    jenkube::upgrade(&source(text)[0], catalog, &Options::default())
}

#[test]
fn the_tag_moves_up_and_keeps_its_variant_with_a_java_that_fits() {
    let catalog = catalog_of("2.568.3");
    for (before, after) in [
        ("jenkins/jenkins:2.541.1-lts", "jenkins/jenkins:2.568.3-lts"),
        ("jenkins/jenkins:2.492.3-alpine-jdk17", "jenkins/jenkins:2.568.3-alpine-jdk21"),
        ("mirror:5000/jenkins/jenkins:2.550-jdk25", "mirror:5000/jenkins/jenkins:2.568.3-jdk25"),
        ("jenkins/jenkins:lts-jdk21", "jenkins/jenkins:2.568.3-lts-jdk21"),
        ("jenkins/jenkins:2.568.3", "jenkins/jenkins:2.568.3"),
        ("jenkins/jenkins:2.570", "jenkins/jenkins:2.570"),
    ] {
        assert_eq!(upgrade(&spec(before, ""), &catalog).text, spec(after, ""));
    }
    let default = upgrade(&fixture("specs/minimal.yaml"), &catalog).text;
    assert!(default.contains("docker.io/jenkins/jenkins:2.568.3-lts"), "{default}");
}

#[test]
fn an_image_whose_next_tag_is_not_known_is_refused_on_its_line() {
    let digest = format!("jenkins/jenkins:2.541.1@sha256:{}", "a".repeat(64));
    for (image, core) in [
        ("me/ci:1.2", "2.568.3"),
        (&*digest, "2.568.3"),
        ("jenkins/jenkins:latest", "2.568.3"),
        ("jenkins/jenkins:2.346.3-centos7", "2.568.3"),
        ("jenkins/jenkins:2.541.1", "2.570"),
    ] {
        let refused = upgrade(&spec(image, ""), &catalog_of(core));
        let found = Vec::from_iter(refused.diagnostics.iter().map(|it| (it.code, it.line)));
        assert_eq!((&*refused.text, found), ("", vec![("cannot-upgrade", Some(8))]), "{image}");
    }
    let chosen =
        upgrade(&spec("jenkins/jenkins:2.541.1", ""), &catalog_of("2.570").for_jenkins("2.555.3"));
    assert_eq!(chosen.text, spec("jenkins/jenkins:2.555.3", ""));
}

#[test]
fn the_pins_move_with_the_image_and_the_summary_links_each_guide() {
    let catalog = catalog_of("2.568.3");
    let old = spec("jenkins/jenkins:2.504.1", "");
    let locked = jenkube::lock(&source(old)[0], &catalog, &Options::default()).text;
    let upgraded = upgrade(&locked, &catalog);
    assert_eq!(upgraded.diagnostics, []);
    assert_snapshot("upgrade", "summary", &upgraded.upgraded[0].to_markdown());
    let again = upgrade(&upgraded.text, &catalog);
    assert_eq!(again.upgraded[0].to_text(), "Jenkins ci: no plugin moves\n");
    assert_eq!(again.text, upgraded.text);

    let far = upgrade(&spec("jenkins/jenkins:2.568.3", ""), &catalog_of("2.604.1"));
    let guides = &far.upgraded[0].image.as_ref().unwrap().guides;
    assert_eq!(
        Vec::from_iter(guides.iter().map(|it| it.rsplit('/').nth(1).unwrap())),
        ["2.604", "upgrade-guide"]
    );
}

#[test]
fn a_spec_that_is_not_locked_gets_no_new_pin() {
    let upgraded = upgrade(
        &spec("jenkins/jenkins:2.504.1", r#""timestamper:1.10", theme"#),
        &catalog_of("2.568.3"),
    );
    assert_eq!(upgraded.text, spec("jenkins/jenkins:2.568.3", r#""timestamper:1.30", theme"#));
    assert_eq!(upgraded.diagnostics[0].code, "floating-dependencies");
}

#[test]
fn another_container_with_the_same_image_is_named() {
    let image = "jenkins/jenkins:2.541.1";
    let text =
        spec(image, "") + &format!("    initContainers: [{{name: copy, image: '{image}'}}]\n");
    let found = upgrade(&text, &catalog_of("2.568.3")).diagnostics;
    let named = found.iter().filter(|it| it.code == "cannot-upgrade");
    assert_eq!(Vec::from_iter(named.map(|it| (it.line, it.is_error()))), [(Some(10), false)]);
}
