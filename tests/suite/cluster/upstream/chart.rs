//! Public values files, beside what chart 5.9.53 renders from them.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use super::data;
use crate::cluster::server::{Server, pod_of_template};
use crate::support::json::{items, name};
use crate::support::*;

fn facts(all: &[Value]) -> Value {
    let of_kind = |kind: &'static str| all.iter().filter(move |it| it["kind"] == kind);
    let pod = &find(all, "StatefulSet", "")["spec"]["template"]["spec"];
    let jenkins = &pod["containers"][0];
    let home = |list: &Value| items(list).iter().find(|it| it["name"] == "jenkins-home").cloned();
    let services = of_kind("Service").map(|it| {
        (name(it), json!({ "type": it["spec"]["type"], "port": it["spec"]["ports"][0]["port"] }))
    });
    let rules = of_kind("Ingress").flat_map(|it| items(&it["spec"]["rules"]));
    let storage = of_kind("PersistentVolumeClaim").next().map(|it| {
        json!({ "size": it["spec"]["resources"]["requests"]["storage"], "class": it["spec"]["storageClassName"] })
    });
    json!({
        // The facts leave out the default registry.
        "image": jenkins["image"].as_str().unwrap().trim_start_matches("docker.io/"),
        "resources": jenkins["resources"],
        "home": home(&jenkins["volumeMounts"]).unwrap()["mountPath"],
        "claim": home(&pod["volumes"]).unwrap()["persistentVolumeClaim"]["claimName"],
        "storage": storage,
        "serviceAccount": pod["serviceAccountName"],
        "nodeSelector": pod.get("nodeSelector").unwrap_or(&json!({})),
        "tolerations": items(&pod["tolerations"]),
        "services": Value::from_iter(services),
        "hosts": BTreeSet::from_iter(rules.filter_map(|rule| rule["host"].as_str())),
    })
}

fn assert_agrees(file: &str, all: &[Value], expected: &Value) {
    for (key, found) in facts(all).as_object().unwrap() {
        assert_eq!(*found, expected[key], "{key} of {file}");
    }
    let list =
        find(all, "ConfigMap", "scripts")["data"]["plugins.txt"].as_str().unwrap_or_default();
    for plugin in items(&expected["plugins"]).iter().filter_map(Value::as_str) {
        let is_listed = |line: &str| line == plugin || line == format!("{plugin}:latest");
        assert!(list.lines().any(is_listed), "{plugin} of {file} is not in {list}");
    }
    let files = expected["casc"].as_object().unwrap().iter();
    // jenkube's start sets the chart's default realm and strategy, so an import leaves them out.
    let strategy = yaml("{loggedInUsersCanDoAnything: {allowAnonymousRead: false}}");
    let is_default = |key: &str, jenkins: &Value| match key {
        "securityrealm.yaml" => {
            jenkins["securityRealm"]["local"]["users"][0]["id"] == "${chart-admin-username}"
        }
        "authorizationstrategy.yaml" => jenkins["authorizationStrategy"] == strategy,
        _ => key == "jcasc-default-config.yaml",
    };
    for (key, content) in files.filter(|(key, content)| !is_default(key, &content["jenkins"])) {
        let mut texts = all.iter().filter_map(|it| it["data"].as_object()).flatten();
        let is_same = |(_, text): (_, &Value)| {
            serde_yaml::from_str::<Value>(text.as_str().unwrap()).is_ok_and(|it| it == *content)
        };
        assert!(texts.any(is_same), "{key} of {file}");
    }
}

#[test]
#[ignore = "needs kube-apiserver and JENKUBE_TEST_DATA"]
fn public_values_import_and_render_what_the_chart_does() {
    let server = Server::start();
    server.serve_optional_kinds();
    let mut compared = 0;
    for (file, text) in yaml_files(&data("chart-values")) {
        let imported = jenkube::import(&source(text), &options("{namespace: ci}"));
        assert_no_errors(&imported.diagnostics);
        let all = manifests(imported.to_yaml());
        for mut manifest in all.iter().cloned().chain(all.iter().filter_map(pod_of_template)) {
            manifest["metadata"]["namespace"] = "build".into();
            // Admission wants the account and the class to exist.
            if manifest["kind"] == "Pod" {
                manifest = merged(&manifest, &yaml("spec: {priorityClassName: null}"));
                let _ = server.try_kubectl(
                    &["create", "sa", manifest["spec"]["serviceAccountName"].as_str().unwrap()],
                    "",
                );
            }
            server.apply(&manifest, true).unwrap_or_else(|refusal| panic!("{file}: {refusal}"));
        }
        if let Ok(expected) = fs::read_to_string(data(&format!("chart-values/{file}.facts.json"))) {
            let mut expected: Value = serde_json::from_str(&expected).unwrap();
            // The facts are of chart 5.9.53, and these two files are for older ones.
            for (_, tag) in
                [("14", "2.541.3-jdk17"), ("23", "2.332.3-jdk11")].iter().filter(|it| it.0 == file)
            {
                expected["image"] = format!("jenkins/jenkins:{tag}").into();
            }
            // This file has Jenkins 2.479.2, which is too old for that chart's pins.
            if file == "17" {
                expected["plugins"] =
                    json!(["configuration-as-code", "git", "kubernetes", "workflow-aggregator"]);
            }
            assert_agrees(&file, &all, &expected);
            compared += 1;
        }
    }
    assert!(compared >= 8);
}

#[test]
#[ignore = "needs JENKUBE_TEST_CHART"]
fn real_chart_the_default_values_import_without_a_word() {
    let folder = std::env::var("JENKUBE_TEST_CHART").unwrap();
    let defaults = fs::read_to_string(format!("{folder}/values.yaml")).unwrap();
    let [whole, empty] =
        [&*defaults, "controller: {}"].map(|it| jenkube::import(&source(it), &options("{}")));
    assert_eq!(whole.diagnostics, []);
    assert_eq!(whole.to_yaml(), empty.to_yaml());
}

#[test]
#[ignore = "needs JENKUBE_TEST_DATA"]
fn the_inputs_of_people_who_import_give_what_their_comments_expect() {
    let imported = |name: &str| {
        let text = fs::read_to_string(data(&format!("failing/import-{name}.yaml"))).unwrap();
        let result = jenkube::import(&source(text), &options("{}"));
        assert_no_errors(&result.diagnostics);
        result.manifests
    };
    assert_eq!(
        imported("chart-4-backup")[0]["spec"]["persistence"]["backup"]["schedule"],
        "0 3 * * *"
    );
    let image = &imported("chart-version")[0]["spec"]["master"]["containers"][0]["image"];
    assert_eq!(image, "docker.io/jenkins/jenkins:2.440.2-jdk17");
    assert_eq!(imported("helmfile")[1]["spec"]["resources"]["requests"]["storage"], "50Gi");
}

#[test]
#[ignore = "needs JENKUBE_TEST_DATA"]
fn the_specs_of_people_who_move_give_what_their_comments_expect() {
    let read = |name: &str| fs::read_to_string(data(&format!("failing/move-{name}.yaml"))).unwrap();
    let pod = |all: &[Value]| find(all, "StatefulSet", "")["spec"]["template"]["spec"].clone();

    let newer = yaml(&read("newer-operator"));
    let volumes = pod(&manifests(&newer))["volumes"].take();
    assert!(items(&volumes).contains(&yaml("{name: jenkins-home, emptyDir: {sizeLimit: 20Gi}}")));
    let traced = edited(&newer, &in_jenkins("env: [{name: TRACE_AGENT_HOST, value: a}]"));
    let expected = "ignored lifecycle.ignore spec.containers[jenkins-master].env[TRACE_AGENT_HOST]";
    assert_eq!(verdicts(&plan(traced, &earlier(&newer))), [expected]);

    let strings = yaml(&read("plugin-strings"));
    let mut entries = strings.clone();
    entries["spec"]["master"]["plugins"] =
        yaml("[{name: timestamper, version: '1.30'}, {name: ansicolor}]");
    assert!(manifests(strings) == manifests(entries));

    let all = manifests(read("service-account"));
    assert_eq!(pod(&all)["serviceAccountName"], "builds");
    assert!(all.iter().all(|it| it["kind"] != "ServiceAccount"));

    let all = manifests(read("traffic-policy"));
    assert_eq!(find(&all, "Service", "http")["spec"]["externalTrafficPolicy"], "Local");
}
