//! Values for the official chart become a spec, and no key is dropped without a word.

use jenkube::{Manifests, Options, Source};
use serde_json::{Value, json};

use crate::support::json::{items, pointers};
use crate::support::*;

fn imported(files: &[&str]) -> Manifests {
    let sources = Vec::from_iter(files.iter().map(|text| Source::new("values.yaml", *text)));
    jenkube::import(&sources, &options("{release: ci, namespace: build}"))
}

fn spec(values: &str) -> Value {
    let mut result = imported(&[values]);
    assert_no_errors(&result.diagnostics);
    result.manifests.remove(0)["spec"].take()
}

/// Each diagnostic as "line code path".
fn reported(values: &str) -> Vec<String> {
    let found = imported(&[values]).diagnostics.into_iter();
    found.map(|it| format!("{} {} {}", it.line.unwrap_or(0), it.code, it.path)).collect()
}

fn team() -> String {
    fixture("chart/values/team.yaml")
}

fn indented(text: &str, depth: usize) -> String {
    text.lines().map(|line| format!("{}{line}\n", " ".repeat(depth))).collect()
}

#[test]
fn the_output_is_short_and_valid() {
    let production = fixture("chart/values/production.yaml");
    for (name, files) in
        [("defaults", &["controller: {}"][..]), ("production", &[&team(), &production])]
    {
        let result = imported(files);
        assert_eq!(result.diagnostics, []);
        assert_no_errors(&diagnostics(result.to_yaml()));
        assert_snapshot("import", name, &result.to_yaml());
    }
}

#[test]
fn values_are_found_in_an_umbrella_chart_and_in_the_files_of_tools() {
    let plain = imported(&[&team()]).to_yaml();
    assert_eq!(imported(&[&format!("jenkins:\n{}", indented(&team(), 2))]).to_yaml(), plain);
    let application = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: ci}\nspec:\n  \
        destination: {namespace: build}\n  source:\n    chart: jenkins\n    targetRevision: 5.9.53\n    helm:\n";
    let release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n\
        metadata: {name: ci, namespace: build}\nspec:\n  chart: {spec: {chart: jenkins, version: 5.9.53}}\n";
    for text in [
        format!("{application}      valuesObject:\n{}", indented(&team(), 8)),
        format!("{application}      values: |\n{}", indented(&team(), 8)),
        format!("{release}  values:\n{}", indented(&team(), 4)),
        format!(
            "releases:\n- {{name: db, chart: a/db}}\n- name: ci\n  namespace: build\n  chart: jenkins/jenkins\n  version: 5.9.53\n  values:\n  -\n{}",
            indented(&team(), 4)
        ),
        format!(
            "namespace: build\nhelmCharts:\n- name: jenkins\n  releaseName: ci\n  version: 5.9.53\n  valuesInline:\n{}",
            indented(&team(), 4)
        ),
        format!(
            "apiVersion: helm.cattle.io/v1\nkind: HelmChart\nmetadata: {{name: ci}}\nspec:\n  chart: jenkins\n  version: 5.9.53\n  targetNamespace: build\n  valuesContent: |\n{}",
            indented(&team(), 4)
        ),
    ] {
        let result = jenkube::import(&source(&text), &Options::default());
        assert_eq!((result.to_yaml(), result.diagnostics), (plain.clone(), vec![]), "{text}");
    }
    let inside = format!(
        "{application}      valueFiles: [a]\n      values: |\n        agent:\n          typo: 1\n"
    );
    assert_eq!(reported(&inside), ["10 unsupported-key ", "13 ignored-key agent.typo"]);
}

#[test]
fn later_files_override_earlier_ones_as_in_helm() {
    let first = "controller: {nodeSelector: {a: b, c: d}, installPlugins: [git, kubernetes]}";
    let second = "controller: {nodeSelector: {a: null, e: f}, installPlugins: [kubernetes]}";
    let master = imported(&[first, second]).manifests[0]["spec"]["master"].clone();
    assert_eq!(master["nodeSelector"], json!({ "c": "d", "e": "f" }));
    assert_eq!(master["plugins"], json!(["kubernetes"]));
}

#[test]
fn keys_that_chart_5_renamed_are_read_under_their_old_names() {
    let old = "{master: {image: me/jenkins, tag: '2.500', imagePullPolicy: Never, slaveListenerPort: 5000},
        agent: {image: me/agent, tag: 1.10}}";
    let new = "{controller: {image: {repository: me/jenkins, tag: 2.500, pullPolicy: Never}, agentListenerPort: 5000},
        agent: {image: {repository: me/agent, tag: '1.10'}}}";
    assert_eq!((spec(old), reported(old)), (spec(new), vec![]));
    assert_eq!(spec(old)["master"]["containers"][0]["image"], "docker.io/me/jenkins:2.500");
}

#[test]
fn each_key_that_is_not_carried_over_is_reported_on_its_line() {
    let values = "serviceType: NodePort
controller:
  servicType: NodePort
  nodePort: 30080
  initializeOnce: true
  admin:
    password: hunter22
  ingress:
    hostName: ci.example.com
  additionalSecrets: [{name: token, value: hunter22}]
extraObjects: [{apiVersion: v1, kind: Secret, stringData: {a: hunter22}}]";
    let expected = [
        "1 ignored-key serviceType",
        "3 ignored-key controller.servicType",
        "4 ignored-key controller.nodePort",
        "5 unsupported-key controller.initializeOnce",
        "7 unsupported-key controller.admin.password",
        "10 unsupported-key controller.additionalSecrets",
        "11 unsupported-key extraObjects",
    ];
    assert_eq!(reported(values), expected);
    assert!(!json!(imported(&[values])).to_string().contains("hunter22"));
}

#[test]
fn a_mistake_is_an_error_on_the_line_of_the_values() {
    for (values, expected) in [
        (
            "controller:\n  installPlugins:\n    - git: 5.8.0",
            "2 invalid-value controller.installPlugins",
        ),
        (
            "controller:\n  ingress:\n    enabled: 'false'",
            "3 invalid-value controller.ingress.enabled",
        ),
        (
            "controller:\n  tolerations:\n    - {key: a, operator: Exist}",
            "3 unknown-value controller.tolerations[0].operator",
        ),
        (
            "controller:\n  javaOpts: '{{ .Files.Get \"a\" }}'",
            "2 invalid-value controller.javaOpts",
        ),
        ("persistence:\n  size: 8 GB", "2 invalid-value persistence.size"),
        (
            "persistence:\n  volumes: [{name: jenkins-home, hostPath: {path: /a}}]",
            "2 invalid-value persistence.volumes",
        ),
        ("- a", "1 wrong-type "),
    ] {
        assert_eq!(reported(values), [expected]);
        assert!(imported(&[values]).manifests.is_empty());
    }
}

#[test]
fn a_file_as_people_save_it_gives_the_same_spec() {
    let clean = imported(&[&team()]).to_yaml();
    let utf16 = format!("\u{feff}{}", team()).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{}", team().replace('\n', "\r\n")),
        format!("---\n{}...\n", team()),
        format!("USER-SUPPLIED VALUES:\n{}", team()),
        team().trim_end().to_owned(),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let file = [Source::from_bytes("values.yaml", bytes)];
        let result = jenkube::import(&file, &options("{release: ci, namespace: build}"));
        assert_eq!(result.to_yaml(), clean, "{:?}", result.diagnostics);
    }
}

#[test]
fn a_file_from_which_no_value_is_read_gives_no_default_jenkins() {
    for (text, words) in [
        ("", "has no value"),
        ("# nothing\n", "has no value"),
        ("image: {tag: 1}\nresources: {}\npersistence: {size: 1Gi}", "has no key `image`"),
        ("jenkinsUser: admin\npersistence: {size: 1Gi}", "has no key `jenkinsUser`"),
        ("helm: {values: {controller: {jenkinsUrl: a}}}", "under `helm.values`"),
        ("controller: {}\njenkins: {controller: {jenkinsUrl: a}}", "under `jenkins`"),
        ("releases: [{name: ci, chart: jenkins/jenkins, values: [values.yaml]}]", "has no value"),
        (
            "releases: [{name: ci, chart: bitnami/jenkins, values: [{persistence: {}}]}]",
            "has no value",
        ),
        (
            "{apiVersion: v1, kind: ConfigMap, data: {values.yaml: 'controller: {}'}}",
            "has no value",
        ),
    ] {
        let result = imported(&[text]);
        let error = result.diagnostics.iter().find(|it| it.is_error()).expect(text);
        assert!(error.code == "no-values" && error.message.contains(words), "{text}: {error:?}");
    }
}

#[test]
fn an_older_chart_keeps_its_jenkins_or_says_that_it_cannot() {
    let outcome = |version: &str, image: &str| {
        let release = format!(
            "{{name: ci, chart: jenkins/jenkins, version: '{version}', values: [{{controller: {{image: {{{image}}}}}}}]}}"
        );
        let result = imported(&[&format!("releases: [{release}]")]);
        let tag = result
            .manifests
            .first()
            .map(|it| it["spec"]["master"]["containers"][0]["image"].as_str().unwrap());
        let words = tag
            .map(|it| it.rsplit(':').next().unwrap())
            .into_iter()
            .chain(result.diagnostics.iter().map(|it| it.code));
        Vec::from_iter(words).join(" ")
    };
    for (version, image, expected) in [
        ("5.1.5", "", "2.440.2-jdk17"),
        ("4.3.x", "", "2.401.2-jdk11"),
        ("^4.1.0", "", "2.426.3-jdk17"),
        ("5.8.32", "tagLabel: alpine", "2.492.3-alpine"),
        ("*", "", "2.568.2-jdk21 unknown-jenkins-version"),
        ("6.0.0", "", "2.568.2-jdk21 unknown-jenkins-version"),
        ("*", "tag: 2.500", "2.500"),
        ("3.3.0", "", "unknown-jenkins-version"),
        ("3.3.0", "tag: 2.277.1", "2.277.1"),
        ("*", "tagLabel: jdk17", "2.541.3-jdk17 unknown-jenkins-version"),
    ] {
        assert_eq!(outcome(version, image), expected, "{version} {image}");
    }
    assert_eq!(reported("master: {numExecutors: 1}"), ["1 unknown-jenkins-version "]);
    // The newest chart's pins would not load in that Jenkins.
    let older =
        spec("releases: [{chart: jenkins/jenkins, version: 5.1.5, values: [{controller: {}}]}]");
    assert_eq!(older["master"]["plugins"][0], "kubernetes");
}

fn helm_release(name: &str, spec: &str) -> String {
    format!(
        "---\n{{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {{name: {name}}}, spec: {{{spec}}}}}\n"
    )
}

#[test]
fn two_releases_are_never_merged_and_a_patch_of_one_is() {
    let chart = "chart: {spec: {chart: jenkins, version: 5.1.5}}";
    let prod =
        helm_release("prod", &format!("{chart}, values: {{persistence: {{existingClaim: home}}}}"));
    let dev = helm_release("dev", &format!("{chart}, values: {{controller: {{}}}}"));
    assert_eq!(reported(&(prod.clone() + &dev)), ["4 conflict "]);
    let limits = "values: {controller: {resources: {limits: {memory: 900Mi}}}}";
    let nginx = helm_release("nginx", &format!("chartRef: {{name: ingress-nginx}}, {limits}"));
    assert_eq!(spec(&(prod.clone() + &nginx)), spec(&prod));
    let patched = spec(&(prod + &helm_release("prod", limits)));
    let jenkins = &patched["master"]["containers"][0];
    assert_eq!(jenkins["resources"]["limits"]["memory"], "900Mi");
    assert_eq!(jenkins["image"], "docker.io/jenkins/jenkins:2.440.2-jdk17");
}

#[test]
fn an_application_keeps_its_jenkins_from_any_source_or_says_that_it_cannot() {
    let outcome = |source: &str, parameters: &str| {
        let helm =
            format!("helm: {{valuesObject: {{controller: {{}}}}, parameters: [{parameters}]}}");
        let text = format!(
            "{{apiVersion: argoproj.io/v1alpha1, kind: Application, spec: {{source: {{{source}, {helm}}}}}}}"
        );
        let master = &spec(&text)["master"];
        let tag = master["containers"][0]["image"].as_str().unwrap().rsplit(':').next().unwrap();
        format!("{tag} {} {}", master["plugins"][0].as_str().unwrap(), reported(&text).concat())
    };
    let registry =
        "repoURL: 'oci://ghcr.io/jenkinsci/helm-charts/jenkins', path: ., targetRevision: 5.1.5";
    assert_eq!(outcome(registry, ""), "2.440.2-jdk17 kubernetes ");
    assert_eq!(
        outcome("path: charts/jenkins, targetRevision: jenkins-5.1.5", ""),
        "2.440.2-jdk17 kubernetes "
    );
    assert!(outcome("path: ci, targetRevision: 1.2.3", "").ends_with("1 unknown-jenkins-version "));
    let tag = "{name: controller.image.tag, value: '2.500'}";
    assert_eq!(outcome("path: ci", tag), "2.500 kubernetes ");
    let plugins = "{name: controller.installPlugins, value: '{git,ldap}'}";
    assert!(outcome(registry, plugins).starts_with("2.440.2-jdk17 git"));
}

#[test]
fn what_a_tool_does_beside_the_values_is_read_or_reported() {
    let helmfile = |more: &str| {
        format!(
            "releases: [{{chart: jenkins/jenkins, version: 5.1.5, values: [{{controller: {{}}}}], {more}}}]"
        )
    };
    let k3s = "{apiVersion: helm.cattle.io/v1, kind: HelmChart, spec: {chart: jenkins, \
               valuesContent: 'persistence: {size: 9Gi}', values: {persistence: {size: 50Gi}}}}";
    let umbrella = [
        "dependencies: [{name: jenkins, alias: own, version: 5.1.5}]",
        "own: {persistence: {size: 50Gi}}",
    ];
    for files in
        [&[&*helmfile("setString: [{name: persistence.size, value: 50Gi}]")][..], &[k3s], &umbrella]
    {
        let claim = imported(files).manifests.pop().expect(files[0]);
        assert_eq!(claim["spec"]["resources"]["requests"]["storage"], "50Gi", "{files:?}");
    }
    let flux = |chart: &str, more: &str| {
        helm_release(
            "ci",
            &format!(
                "chart: {{spec: {{chart: jenkins, version: 5.1.5, {chart}}}}}, values: {{controller: {{}}}}, {more}"
            ),
        )
    };
    for text in [
        helmfile("strategicMergePatches: []"),
        flux("", "postRenderers: []"),
        flux("valuesFiles: [a.yaml]", ""),
        "{namePrefix: a-, helmCharts: [{name: jenkins, version: 5.1.5, valuesInline: {controller: {}}}]}".into(),
        "controller: {overwritePlugins: true}".into(),
        "controller: {probes: {startupProbe: {httpGet: {path: /health}}}}".into(),
        "networkPolicy: {enabled: true, internalAgents: {podLabels: {team: a}}}".into(),
    ] {
        let found = reported(&text);
        assert!(found.len() == 1 && found[0].contains("unsupported-key"), "{text}: {found:?}");
    }
}

#[test]
fn an_empty_block_is_an_error_as_in_the_chart_and_no_throwaway_home() {
    let found = reported("controller: {}\npersistence:\n  # size: 20Gi\n");
    assert_eq!(found, ["2 invalid-value persistence"]);
}

#[test]
fn the_backup_of_chart_4_goes_on() {
    let values = "controller: {tag: '2.426.3'}\nbackup:\n  enabled: true\n  schedule: 0 3 * * *\n  destination: s3://a";
    assert_eq!(spec(values)["persistence"]["backup"], yaml("{schedule: 0 3 * * *, size: 8Gi}"));
    assert_eq!(reported(values), ["3 unsupported-key backup.enabled"]);
    assert_eq!(
        reported("controller: {tag: '2.426.3', testEnabled: false}\nbackup: {enabled: false}"),
        [""; 0]
    );
}

#[test]
fn jenkins_may_read_secrets_exactly_if_it_could_under_the_chart() {
    for (has_provider, could) in [(true, false), (true, true), (false, true), (false, false)] {
        let plugins = if has_provider { "kubernetes-credentials-provider" } else { "" };
        let values = format!(
            "{{rbac: {{readSecrets: {could}}}, controller: {{additionalPlugins: [{plugins}]}}}}"
        );
        let all = manifests(imported(&[&values]).to_yaml());
        let roles = Value::from_iter(all.into_iter().filter(|it| it["kind"] == "Role"));
        assert_eq!(roles.to_string().contains("\"secrets\""), could, "{values}");
    }
}

#[test]
fn configuration_as_code_has_no_copy_of_what_agents_says() {
    let plain = spec("agent: {namespace: builds, containerCap: 5, websocket: true}");
    assert_eq!(plain["configurationAsCode"], Value::Null);
    let agents = merged(&plain["agents"], &yaml("templates: null"));
    assert_eq!(agents, yaml("{namespace: builds, containerCap: 5, webSocket: true}"));
    let tuned = spec("agent: {namespace: builds, containerCap: 5, waitForPodSec: 60}");
    let file = tuned["configurationAsCode"]["inline"]["chart-settings.yaml"].as_str().unwrap();
    assert_eq!(
        yaml(file),
        yaml("jenkins: {clouds: [{kubernetes: {name: kubernetes, waitForPodSec: 60}}]}")
    );
}

/// The keys with their defaults, and every block switched on.
fn every_key() -> Value {
    let table = std::fs::read_to_string(project_path("src/import/chart.yaml")).unwrap();
    let mut values = yaml(&table)["values"].take();
    for pointer in pointers(&values).iter().filter(|it| it.ends_with("/enabled")) {
        *values.pointer_mut(pointer).unwrap() = true.into();
    }
    let needed = "{serviceAccountAgent: {create: true},
        controller: {httpRoute: {parentRefs: [{name: office}]}, ingress: {hostName: ci.example.com}}}";
    merged(&values, &yaml(needed))
}

#[test]
#[ignore = "slow: run `cargo xtask test`"]
fn any_value_under_any_key_changes_the_output_or_draws_a_word() {
    // These say how the chart does what jenkube does in its own way.
    const SAME_EITHER_WAY: [&str; 3] =
        ["/apiVersion", "/configAutoReload", "/overwritePluginsFromImage"];
    const OF_HELM_ALONE: [&str; 5] = [
        "/checkDeprecation",
        "/testEnabled",
        "/helmtest",
        "/kubeTargetVersion",
        "/renderHelmLabels",
    ];
    let base = every_key();
    let usual = imported(&[&base.to_string()]);
    assert_no_errors(&usual.diagnostics);
    let mut silent = Vec::new();
    for pointer in pointers(&base) {
        let default = base.pointer(&pointer).unwrap();
        let others = match default {
            Value::Object(_) => json!(["a", [1]]),
            Value::Bool(flag) => json!([!flag]),
            _ => json!(["other", 7, { "a": "b" }, [{ "name": "a" }]]),
        };
        let is_noticed = |other: &&Value| {
            let mut values = base.clone();
            *values.pointer_mut(&pointer).unwrap() = (*other).clone();
            let result = imported(&[&values.to_string()]);
            result.manifests != usual.manifests
                || result.diagnostics.len() > usual.diagnostics.len()
        };
        let is_reported =
            usual.diagnostics.iter().any(|it| pointer.replace('/', ".").contains(&it.path));
        let is_excused = is_reported
            || SAME_EITHER_WAY.iter().chain(&OF_HELM_ALONE).any(|it| pointer.contains(it));
        if items(&others).iter().filter(is_noticed).count() == 0 && !is_excused {
            silent.push(pointer);
        }
    }
    assert_eq!(silent, [""; 0]);
}
