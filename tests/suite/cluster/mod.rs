//! Against a real kube-apiserver and etcd, which each test starts on loopback.

mod differential;
mod kubernetes_fields;
mod server;
mod upstream;

use jenkube::{Decision, Options};
use serde_json::{Value, json};

use self::server::Server;
use crate::support::*;

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn every_fixture_is_accepted_kept_and_recreated_for_an_image() {
    let server = Server::start();
    server.serve_optional_kinds();
    server.kubectl(&["create", "namespace", "agents"], "");
    for (name, text) in fixtures("specs") {
        let mut options = Options::default();
        options.namespace = Some("build".into());
        let rendered = jenkube::render(&source(&text), &options);
        server.kubectl(&["apply", "--validate=strict", "--filename=-"], &rendered.to_yaml());
        server.make_pods_from_templates(&rendered.manifests);
        let live = server.exported();

        let kept = plan(&text, &live);
        assert_eq!((kept.pod.decision, verdicts(&kept)), (Decision::Keep, vec![]), "{name}");
        // One fixture brings its own user-configuration ConfigMap, whose labels a plan restores.
        let whole = jenkube::plan(&source(&text), &live, &options).plans.remove(0);
        assert_eq!(
            whole.has_changes(),
            name == "prebuilt-deployment",
            "{name}: {:?}",
            steps(&whole)
        );

        let image = kept_image(&rendered.manifests);
        let changed =
            plan(edited(&resource(&name), &in_jenkins("image: 'jenkins/jenkins:3'")), &live).pod;
        assert_eq!(changed.decision, Decision::Recreate, "{name}");
        let differences: Vec<_> = changed
            .differences
            .iter()
            .map(|found| json!([found.path, found.from, found.to]))
            .collect();
        let mut expected =
            vec![json!(["spec.containers[jenkins-master].image", image, "jenkins/jenkins:3"])];
        // `restoreFrom` is told the image's version, so that it refuses a newer backup.
        if name == "backups" {
            let path = "spec.initContainers[jenkube-restore].args";
            expected.push(json!([path, ["(hidden)", "(hidden)"], ["(hidden)", ""]]));
        }
        assert_eq!(differences, expected, "{name}");
        server.kubectl(&["delete", "--wait=false", "--filename=-"], &rendered.to_yaml());
        server.kubectl(&["delete", "pods", "--all", "--namespace=build"], "");
        // No controller runs that would release a deleted claim, and such a claim blocks a plan.
        for claim in server.kubectl(&["get", "pvc", "--namespace=build", "-oname"], "").lines() {
            let release = r#"--patch={"metadata":{"finalizers":null}}"#;
            server.kubectl(&["patch", claim, "--namespace=build", "--type=merge", release], "");
        }
    }
}

fn kept_image(manifests: &[Value]) -> &Value {
    let pods =
        manifests.iter().map(|manifest| manifest["spec"].get("template").unwrap_or(manifest));
    pods.filter_map(|pod| pod.pointer("/spec/containers/0/image")).next().unwrap()
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn awkward_text_survives_kubectl_and_the_api_server() {
    let server = Server::start();
    let words = [
        "yes",
        "n",
        "1_000",
        "0644",
        "<<",
        "trailing  ",
        "blåbær 東京 \u{85}",
        "1.10",
        "null",
        "0b1",
        "1e3",
        "12:30:45",
        "\t",
        "a\n b\n\n",
    ];
    let mut spec = edited(&resource("awkward-text"), "workload: Pod");
    let jenkins = &mut spec["spec"]["master"]["containers"][0];
    jenkins["command"] = json!(words);
    jenkins["env"] = words
        .iter()
        .enumerate()
        .map(|(index, word)| json!({ "name": format!("WORD_{index}"), "value": word }))
        .collect();
    server.kubectl(
        &["apply", "--filename=-"],
        &jenkube::render(&source(&spec), &Options::default()).to_yaml(),
    );

    let pod = server.get("/api/v1/namespaces/build/pods/jenkins-0644");
    let (declared, stored) = (&spec["spec"]["master"], &pod["spec"]["containers"][0]);
    assert_eq!(
        [&stored["command"], &stored["args"]],
        [&json!(words), &declared["containers"][0]["args"]]
    );
    assert_eq!(
        json::items(&stored["env"])[1..=words.len()],
        json::items(&declared["containers"][0]["env"])[..]
    );
    for section in ["labels", "annotations"] {
        assert_eq!(merged(&pod["metadata"][section], &declared[section]), pod["metadata"][section]);
    }
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn the_crd_stores_a_whole_spec() {
    let server = Server::start();
    server.install_crds(&jenkube::crd());
    for spec in [resource("everything"), typical("")] {
        server.kubectl(&["apply", "--validate=strict", "--filename=-"], &spec.to_string());
        let path =
            format!("/apis/jenkins.io/v1alpha2/namespaces/build/jenkins/{}", json::name(&spec));
        assert_eq!(server.get(&path)["spec"], spec["spec"]);
        let exported = server.kubectl(
            &[
                "get",
                "jenkins",
                json::name(&spec),
                "--namespace=build",
                "--output=yaml",
                "--show-managed-fields",
            ],
            "",
        );
        assert!(manifests(exported) == manifests(&spec));
    }
}
