//! What a start installs, on a new home and on a used one. Jenkins itself does not boot here.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use jenkube_testbed::sandbox::{Machine, Sandbox, manifest_value, stub};
use jenkube_testbed::wait_until;
use serde_json::{Value, json};

use crate::installation::machine;
use crate::world::spec_with;

const IMAGE: &str = "jenkins/jenkins:2.568.2-lts";
const BASE: [&str; 6] = [
    "configuration-as-code",
    "git",
    "job-dsl",
    "kubernetes",
    "kubernetes-credentials-provider",
    "workflow-aggregator",
];

/// A claim, and an update center with plugins that have no code.
pub(crate) struct Home(pub(crate) Arc<Machine>);

impl Home {
    pub(crate) fn new() -> Self {
        let home = Self(machine());
        home.0.update_center.state().clear();
        BASE.iter().for_each(|name| home.publish(name, "1", "2.400", ""));
        home
    }

    pub(crate) fn publish(&self, name: &str, version: &str, core: &str, dependencies: &str) {
        self.0.update_center.publish(stub(name, version, core, dependencies));
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.claim("jenkins-operator-home-ci").join(relative)
    }

    fn set_away(&self, is_away: bool) {
        self.0.update_center.state().is_away = is_away;
    }

    /// Runs the Pod's command up to Jenkins itself. Returns the log, as an error if that fails.
    pub(crate) fn prepare(&self, input: &str) -> Result<String, String> {
        let mut documents =
            jenkube::convert(&[jenkube::Source::new("spec", input)], &Default::default());
        documents.manifests[0]["spec"]["workload"] = "Pod".into();
        documents.manifests[0]["spec"]["persistence"] = json!({});
        documents.manifests[0]["spec"]["master"].as_object_mut().unwrap().remove("homeVolume");
        let rendered = jenkube::render(
            &[jenkube::Source::new("spec", documents.to_yaml())],
            &Default::default(),
        );
        let objects = |_: &str, name: &str| {
            rendered
                .manifests
                .iter()
                .find(|it| it["metadata"]["name"] == name)
                .cloned()
                .unwrap_or_default()
        };
        let pod = rendered.manifests.iter().find(|it| it["kind"] == "Pod").expect("a valid spec");
        let sandbox = Sandbox::new(&self.0, pod, &objects);
        let entry_point = self.0.image(pod["spec"]["containers"][0]["image"].as_str().unwrap());
        fs::write(
            entry_point.join("usr/local/bin/jenkins.sh"),
            "#!/bin/sh\necho \"JAVA_OPTS=$JAVA_OPTS\"",
        )
        .unwrap();
        let mut process = sandbox.start("jenkins-master", &objects);
        wait_until("the command has ended", || process.exit_code().is_some());
        let log = sandbox.log("jenkins-master");
        if process.exit_code() == Some(0) { Ok(log) } else { Err(log) }
    }

    /// The versions in the home after a start, but for base plugins at 1.
    #[track_caller]
    pub(crate) fn installs(&self, input: &str) -> Value {
        self.prepare(input).unwrap_or_else(|log| panic!("{log}"));
        let files = fs::read_dir(self.path("plugins")).unwrap().map(|it| it.unwrap().path());
        let archives =
            files.filter(|path| path.extension().is_some_and(|it| it == "jpi" || it == "hpi"));
        let versions = archives.map(|path| {
            let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
            (name, manifest_value(&fs::read(path).unwrap(), "Plugin-Version"))
        });
        versions.filter(|(name, version)| !BASE.contains(&&**name) || version != "1").collect()
    }

    #[track_caller]
    pub(crate) fn refuses(&self, input: &str, words: &str) {
        let log = self.prepare(input).unwrap_err();
        assert!(log.contains(words), "{log}");
    }
}

fn listing(plugins: &str) -> String {
    spec_with("", &format!("plugins: [{plugins}]"), "")
}

#[test]
#[ignore = "needs Java: run `cargo xtask test`"]
fn versions_that_nobody_chose_fit_the_image_and_the_pins() {
    let home = Home::new();
    home.publish("configuration-as-code", "2", "2.400", "");
    home.publish("credentials", "1", "2.400", "configuration-as-code:1;resolution:=optional");
    home.publish("credentials", "2", "2.400", "configuration-as-code:2;resolution:=optional");
    home.publish("credentials", "3", "2.500", "");
    home.publish("git", "2", "2.400", "credentials:1");
    home.publish("git", "3", "2.400", "credentials:3");
    assert_eq!(
        home.installs(&listing("")),
        json!({ "configuration-as-code": "2", "credentials": "3", "git": "3" })
    );

    // The same home under an older Jenkins, although the image's name has not changed.
    home.0.relabel(IMAGE, "2.440.3");
    assert_eq!(
        home.installs(&listing("")),
        json!({ "configuration-as-code": "2", "credentials": "2", "git": "2" })
    );
    let pinned = listing("{name: configuration-as-code, version: '1'}");
    assert_eq!(home.installs(&pinned), json!({ "credentials": "1", "git": "2" }));
    home.refuses(
        &listing("{name: git, version: '3'}"),
        "git 3 needs credentials 3 or later; the newest that is allowed is 2",
    );
    home.refuses(
        &listing("{name: credentials, version: '3'}"),
        "needs Jenkins 2.500 or later, but the image has 2.440.3",
    );
    home.refuses(&listing("{name: gti}"), "the update center has no plugin gti");
}

#[test]
#[ignore = "needs Java: run `cargo xtask test`"]
fn a_plugin_keeps_its_version_until_an_edit_names_it_or_something_needs_a_newer_one() {
    let home = Home::new();
    ["lib", "other"].iter().for_each(|name| home.publish(name, "1", "2.400", ""));
    home.publish("a", "1", "2.400", "lib:1,other:1");
    assert_eq!(home.installs(&listing("{name: a}")), json!({ "a": "1", "lib": "1", "other": "1" }));

    for name in ["lib", "other", "git"] {
        ["2", "3"].iter().for_each(|version| home.publish(name, version, "2.400", ""));
    }
    home.publish("b", "1", "2.400", "lib:2");
    let both = listing("{name: a}, {name: b}");
    assert_eq!(home.installs(&both), json!({ "a": "1", "b": "1", "lib": "3", "other": "1" }));
    let named = listing("{name: a}, {name: b}, {name: other}");
    assert_eq!(home.installs(&named), json!({ "a": "1", "b": "1", "lib": "3", "other": "3" }));

    // Someone installs a plugin, upgrades a second and disables a third. Then the network goes.
    fs::write(home.path("plugins/mine.jpi"), stub("mine", "9", "2.400", "")).unwrap();
    fs::write(home.path("plugins/a.jpi"), stub("a", "5", "2.400", "")).unwrap();
    fs::write(home.path("plugins/b.jpi.disabled"), "").unwrap();
    home.set_away(true);
    home.refuses(&listing("{name: lib, version: '2'}"), "jenkube: FAILED to install the plugins");
    assert_eq!(
        home.installs(&named),
        json!({ "a": "1", "b": "1", "lib": "3", "other": "3", "mine": "9" })
    );
    assert!(!home.path("plugins/b.jpi.disabled").exists());
    assert_eq!(home.installs(&listing("{name: b}")), json!({ "b": "1", "lib": "3", "mine": "9" }));
}

#[test]
#[ignore = "needs Java: run `cargo xtask test`"]
fn without_latest_plugins_a_dependency_comes_at_the_oldest_version_that_fits() {
    let home = Home::new();
    ["1", "2", "3"].iter().for_each(|version| home.publish("lib", version, "2.400", ""));
    home.publish("a", "1", "2.400", "lib:2");
    let spec = spec_with("", "latestPlugins: false, plugins: [{name: a}]", "");
    assert_eq!(home.installs(&spec), json!({ "a": "1", "lib": "2" }));
}

#[test]
#[ignore = "needs Java: run `cargo xtask test`"]
fn a_plugin_from_a_url_follows_that_url_whose_password_is_not_logged() {
    let home = Home::new();
    home.publish("lib", "1", "2.400", "");
    ["1", "2"].iter().for_each(|version| home.publish("own", version, "2.400", "lib:1"));
    for version in ["1", "2"] {
        let url =
            format!("http://ada:hunter22@updates.svc:18080/download/plugins/own/{version}/own.hpi");
        let spec = listing(&format!("{{name: own, downloadURL: '{url}'}}"));
        assert!(!home.prepare(&spec).unwrap().contains("hunter22"));
        home.set_away(true);
        assert_eq!(home.installs(&spec), json!({ "own": version, "lib": "1" }));
        home.set_away(false);
    }
    let missing = "{name: own, downloadURL: 'http://ada:hunter22@updates.svc:18080/missing.hpi'}";
    let log = home.prepare(&listing(missing)).unwrap_err();
    assert!(log.contains("***@updates.svc") && !log.contains("hunter22"), "{log}");
}

#[test]
#[ignore = "needs Java: run `cargo xtask test`"]
fn with_no_network_the_plugins_come_from_the_image_or_were_copied_into_the_home() {
    let home = Home::new();
    home.set_away(true);
    let skipping = spec_with("", "skipPlugins: true", "");
    home.refuses(&skipping, "neither the image nor the home has the base plugin git");
    let in_image = home.0.image(IMAGE).join("usr/share/jenkins/ref/plugins");
    fs::create_dir_all(&in_image).unwrap();
    for (index, name) in BASE.into_iter().enumerate() {
        let file = if index < 3 {
            in_image.join(format!("{name}.jpi"))
        } else {
            home.path(&format!("plugins/{name}.hpi"))
        };
        fs::write(file, stub(name, "1", "2.400", "")).unwrap();
    }
    for version in ["3", "2"] {
        fs::write(in_image.join("own.jpi"), stub("own", version, "2.400", "")).unwrap();
        assert_eq!(home.installs(&skipping), json!({ "own": version }));
        assert_eq!(home.installs(&listing("")), json!({ "own": version }));
    }
}

#[test]
#[ignore = "needs Java: run `cargo xtask test`"]
fn the_last_choice_is_taken_only_while_nothing_that_it_depends_on_has_changed() {
    let home = Home::new();
    home.publish("extra", "1", "2.400", "");
    let resolves =
        |plugins| !home.prepare(&listing(plugins)).unwrap().contains("of the last start");
    assert!(resolves("") && !resolves(""));
    assert!(resolves("extra") && !resolves("extra"));

    let in_image =
        home.0.image("jenkins/jenkins:2.568.2-lts").join("usr/share/jenkins/ref/plugins");
    for (file, content) in [
        (home.path(".jenkube/plugins/extra.jpi"), b"damaged".to_vec()),
        (home.path("plugins/by-hand.jpi"), stub("by-hand", "1", "2.400", "")),
        (in_image.join("own.jpi"), stub("own", "1", "2.400", "")),
    ] {
        fs::write(&file, content).unwrap();
        assert!(resolves("extra") && !resolves("extra"), "{file:?}");
    }
    let all = json!({ "by-hand": "1", "extra": "1", "own": "1" });
    assert_eq!(home.installs(&listing("extra")), all);

    home.0.relabel("jenkins/jenkins:2.568.2-lts", "2.600");
    assert!(resolves("extra"));
}

#[test]
#[ignore = "needs Java: run `cargo xtask test`"]
fn a_home_of_release_0_1_keeps_its_plugins_and_loses_its_hooks_with_no_network() {
    let home = Home::new();
    for folder in [".jenkube/plugins", "plugins", "init.groovy.d"] {
        fs::create_dir_all(home.path(folder)).unwrap();
    }
    for (name, folder) in
        BASE.iter().flat_map(|name| [(name, ".jenkube/plugins"), (name, "plugins")])
    {
        let version = if *name == "git" { "0.5" } else { "1" };
        fs::write(home.path(&format!("{folder}/{name}.jpi")), stub(name, version, "2.400", ""))
            .unwrap();
    }
    for file in ["installed", "plugins/request"] {
        let sample = jenkube_testbed::project_path(&format!("fixtures/formats/v1/home/{file}"));
        fs::copy(sample, home.path(&format!(".jenkube/{file}"))).unwrap();
    }
    fs::write(home.path("init.groovy.d/createOperatorUser.groovy"), "").unwrap();
    home.set_away(true);
    assert_eq!(home.installs(&listing("")), json!({ "git": "0.5" }));
    let hooks = fs::read_dir(home.path("init.groovy.d")).unwrap().map(|it| it.unwrap().file_name());
    assert_eq!(hooks.collect::<Vec<_>>(), ["jenkubeConfigure.groovy"]);
}

/// `input` with the update center `mirror.test`, which only the proxy reaches, and its certificate.
pub(crate) fn with_mirror(input: &str, certificate: &str) -> String {
    let mut resource =
        jenkube::convert(&[jenkube::Source::new("spec", input)], &Default::default())
            .manifests
            .remove(0);
    let master = &mut resource["spec"]["master"];
    master["volumes"] = json!([{ "name": "ca", "configMap": { "name": "ca" } }]);
    let container = &mut master["containers"][0];
    container["volumeMounts"] = json!([{ "name": "ca", "mountPath": "/var/jenkins/certificates" }]);
    container["env"].as_array_mut().unwrap().extend([
        json!({ "name": "JENKINS_UC", "value": "https://mirror.test" }),
        json!({ "name": "JENKINS_PLUGIN_INFO", "value": "https://mirror.test/plugin-versions.json" }),
    ]);
    let data = if certificate.is_empty() { json!({}) } else { json!({ "ca.crt": certificate }) };
    let config_map = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "ca" }, "data": data });
    format!("{resource}\n---\n{config_map}")
}

#[test]
#[ignore = "needs Java: run `cargo xtask test`"]
fn plugins_come_through_a_proxy_with_a_login_and_from_behind_a_private_authority() {
    let home = Home::new();
    home.0.update_center.state().proxy_login = Some("ada:p@ss \"w'+".into());
    let proxy = json!("http://ada:p%40ss%20\"w'+@proxy.example.com:3128/");
    let spec = spec_with(&format!("env: [{{name: HTTPS_PROXY, value: {proxy}}}]"), "", "");
    home.refuses(&with_mirror(&spec, ""), "PKIX");
    home.refuses(
        &with_mirror(&spec, "not a certificate"),
        "ca.crt is not a certificate in the PEM format",
    );
    // The one that counts is the second of a bundle that was saved on Windows.
    let bundle = machine().update_center.certificate()
        + "# Ours\n"
        + home.0.update_center.certificate().trim();
    let log = home.prepare(&with_mirror(&spec, &bundle.replace('\n', "\r\n"))).unwrap();
    assert!(
        log.contains("JAVA_OPTS=-Dno.proxy=, -Djavax.net.ssl.trustStore=") && !log.contains("p@ss"),
        "{log}"
    );
    assert!(home.path("plugins/git.jpi").exists());

    // A listed host is reached directly: this proxy would refuse plain HTTP.
    let direct = "env: [{name: http_proxy, value: 'proxy.example.com:3128'}, {name: no_proxy, value: '10.0.0.0/8, .svc'}]";
    let (home, spec) = (Home::new(), spec_with(direct, "", ""));
    home.refuses(&spec.replace(".svc", ".other"), "jenkube: FAILED");
    assert_eq!(home.installs(&spec), json!({}));
}

#[test]
#[ignore = "needs Java: run `cargo xtask test`"]
fn java_options_from_a_config_map_are_completed_at_the_start() {
    let from = "env: [{name: JAVA_OPTS, valueFrom: {configMapKeyRef: {name: java, key: options}}}]";
    let options =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: java}, data: {options: -Xmx1g}}";
    let log = Home::new().prepare(&format!("{}---\n{options}", spec_with(from, "", ""))).unwrap();
    assert!(log.contains("runSetupWizard=false -Djava.awt.headless=true -Xmx1g\n"), "{log}");
}

#[test]
#[ignore = "needs Java: run `cargo xtask test`"]
fn a_home_that_cannot_be_written_names_the_real_cause() {
    use std::os::unix::fs::PermissionsExt;

    let home = Home::new();
    let set_mode =
        |mode| fs::set_permissions(home.path(""), fs::Permissions::from_mode(mode)).unwrap();
    set_mode(0o555);
    home.refuses(
        &spec_with("", "securityContext: {runAsUser: 1000}", ""),
        "Set spec.master.securityContext.fsGroup.",
    );
    home.refuses(
        &spec_with("", "securityContext: {fsGroup: 2000}", ""),
        "did not apply fsGroup to this volume",
    );
    set_mode(0o755);
}

#[test]
#[ignore = "needs Java: run `cargo xtask test`"]
fn a_mirror_may_have_a_path() {
    for ending in ["", "/"] {
        let home = Home::new();
        home.0.update_center.state().prefix = "/repository/jenkins".into();
        let mirror = "http://updates.svc:18080/repository/jenkins";
        let variables = format!(
            "env: [{{name: JENKINS_UC, value: '{mirror}{ending}'}}, \
             {{name: JENKINS_PLUGIN_INFO, value: '{mirror}/plugin-versions.json'}}]"
        );
        home.installs(&spec_with(&variables, "", ""));
        assert!(home.path("plugins/git.jpi").exists());
    }
}

#[test]
#[ignore = "needs Java: run `cargo xtask test`"]
fn a_plugin_that_was_installed_by_hand_keeps_what_it_needs_unless_a_pin_forbids_that() {
    let home = Home::new();
    home.publish("charts", "1", "2.400", "");
    home.publish("api", "1", "2.400", "");
    home.installs(&listing("charts, api"));
    for (name, version, needs) in [("board", "1", "charts:1,api:2"), ("api", "2", "")] {
        fs::write(home.path(&format!("plugins/{name}.jpi")), stub(name, version, "2.400", needs))
            .unwrap();
    }
    home.set_away(true);
    assert_eq!(home.installs(&listing("api")), json!({ "board": "1", "charts": "1", "api": "2" }));
    home.set_away(false);
    let log = home.prepare(&listing("'api:1'")).unwrap();
    assert!(log.contains("installed by hand may not load: board 1 needs api 2"), "{log}");
    assert_eq!(home.installs(&listing("'api:1'")), json!({ "board": "1", "api": "1" }));
}
