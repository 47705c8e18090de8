//! `init.sh`, on an empty home and on a used one.

use std::collections::BTreeMap;
use std::fs;

use super::container::Container;
use crate::support::*;

#[test]
fn init_installs_all_plugins_in_one_run_and_refreshes_the_hooks() {
    let container = Container::new(resource("everything"));
    let hook = container.home.join("init.groovy.d/createOperatorUser.groovy");
    fs::create_dir_all(hook.parent().unwrap()).unwrap();
    fs::write(&hook, "stale").unwrap();
    assert!(container.init().status.success());
    assert_eq!(
        fs::read_to_string(hook).unwrap(),
        container.read("var/jenkins/init-configuration/createOperatorUser.groovy")
    );
    assert!(container.home.join("scripts/init.sh").is_file());
    let calls = container.read("calls");
    assert!(
        calls.starts_with("--verbose --latest false --plugin-file\nbitbucket:263.v7f6ef03c9ef8\n"),
        "{calls}"
    );
    assert!(
        calls.contains("\nin-house:1.10:https://repo.example.com/in-house.hpi\n")
            && calls.lines().count() == 10,
        "{calls}"
    );
}

#[test]
fn init_fails_when_the_plugins_cannot_be_installed() {
    let container = Container::new(typical(""));
    container.write("offline", "");
    assert_eq!(container.init().status.code(), Some(7));
}

#[test]
fn with_skip_plugins_init_names_each_base_plugin_that_the_image_lacks() {
    let container = Container::new(resource("prebuilt-deployment"));
    let almost = "Installed plugins:\nconfiguration-as-code 1\ngit-client 1\njob-dsl \
         1\nkubernetes-credentials-provider 1\nworkflow-aggregator 1\n";
    container.write("image-plugins", almost);
    let refused = container.init();
    let lacking: Vec<_> = std::str::from_utf8(&refused.stderr)
        .unwrap()
        .lines()
        .filter(|line| line.starts_with("skipPlugins"))
        .filter_map(|line| line.rsplit(' ').next())
        .collect();
    assert_eq!((refused.status.code(), lacking), (Some(1), vec!["git", "kubernetes"]));
    container.write("bin/jenkins-plugin-cli", "#!/bin/sh\necho offline\nexit 1\n");
    for plugin in almost.lines().skip(1).chain(["git 1", "kubernetes 1"]) {
        container.write(&format!("ref/plugins/{}", plugin.replace(" 1", ".jpi")), "");
    }
    assert!(container.init().status.success());
}

impl Container {
    /// The content of each file in the home's `plugins`, but for those of the base plugins.
    fn plugins(&self) -> BTreeMap<String, String> {
        let entries = fs::read_dir(self.home.join("plugins")).unwrap().map(Result::unwrap);
        let files = entries.map(|entry| {
            let content = fs::read_to_string(entry.path()).unwrap_or("unpacked".into());
            (entry.file_name().into_string().unwrap(), content)
        });
        files.filter(|(name, _)| name.starts_with("my-")).collect()
    }

    fn leave(&self, file: &str, text: &str) {
        let path = self.home.join("plugins").join(file);
        // Jenkins replaces an archive, and never writes into one.
        let _ = fs::remove_file(&path);
        self.write(path.to_str().unwrap(), text);
    }

    #[track_caller]
    fn starts_with(&self, expected: &str) {
        let output = self.init();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(serde_json::json!(self.plugins()), yaml(expected));
    }
}

fn with_plugins(list: &str) -> serde_json::Value {
    edited(&resource("minimal"), &format!("{{persistence: {{}}, master: {{plugins: [{list}]}}}}"))
}

#[test]
fn on_a_used_home_pins_take_effect_and_only_a_change_downloads() {
    let container =
        Container::new(with_plugins("{name: my-a, version: '2'}, {name: my-b, version: '1'}"));
    container.starts_with("{my-a.jpi: '2', my-a-api.jpi: '1', my-b.jpi: '1', my-b-api.jpi: '1'}");

    // Jenkins unpacks; someone installs a plugin, upgrades a second and disables a third.
    for (file, text) in [
        ("my-a/x", ""),
        ("my-b/x", ""),
        ("my-ui.jpi", "9"),
        ("my-a-api.jpi", "5"),
        ("my-b.jpi.disabled", ""),
    ] {
        container.leave(file, text);
    }
    container.write("offline", "");
    let used = "{my-a.jpi: '2', my-a: unpacked, my-a-api.jpi: '1', my-b.jpi: '1', my-b: unpacked, my-b-api.jpi: '1', my-ui.jpi: '9'}";
    container.starts_with(used);

    // A failed download loses nothing, so taking the edit back needs none.
    let downgraded = with_plugins("{name: my-a, version: '1'}");
    container.mount(&downgraded);
    assert_eq!(container.init().status.code(), Some(7));
    container.mount(with_plugins("{name: my-b, version: '1'}, {name: my-a, version: '2'}"));
    container.starts_with(used);

    fs::remove_file(container.root.path().join("offline")).unwrap();
    container.leave("my-b.jpi.pinned", "");
    container.mount(&downgraded);
    container.starts_with("{my-a.jpi: '1', my-a-api.jpi: '1', my-ui.jpi: '9'}");
}

#[test]
fn on_a_used_home_the_plugins_follow_the_image_and_the_hooks_the_spec() {
    let container = Container::new(with_plugins("{name: my-a, version: '2'}"));
    container.write("ref/plugins/my-own.jpi", "2");
    container.starts_with("{my-a.jpi: '2', my-a-api.jpi: '1', my-own.jpi: '2'}");

    container.mount(edited(
        &resource("minimal"),
        "{master: {skipPlugins: true}, jenkinsAPISettings: {authorizationStrategy: serviceAccount}}",
    ));
    for base in container.read("var/jenkins/scripts/preinstalled-plugins.txt").lines() {
        container.write(&format!("ref/plugins/{base}.jpi"), "1");
    }
    container.write("ref/plugins/my-own.jpi", "1");
    container.leave("my-own.jpi.version_from_image", "2");
    container.starts_with("{my-own.jpi: '1'}");
    let hooks = fs::read_dir(container.home.join("init.groovy.d")).unwrap();
    assert_eq!(
        hooks.map(|hook| hook.unwrap().file_name()).collect::<Vec<_>>(),
        ["jenkubeConfigure.groovy"]
    );
}

#[test]
fn a_home_that_cannot_be_written_names_the_remedy() {
    let container = Container::new(typical(""));
    fs::write(&container.home, "not a folder").unwrap();
    assert!(String::from_utf8(container.init().stderr).unwrap().contains("fsGroup"));
}
