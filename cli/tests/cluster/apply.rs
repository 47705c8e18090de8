//! `plan`, `apply`, `status`, `delete` and `plugins verify` when all goes well.

use serde_json::{Value, json};

use crate::guarantees;
use crate::world::*;

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn apply_keeps_the_guarantees() {
    let world = World::start();
    let converge = |spec: &str| {
        let run = world.run("apply FILE --yes", spec);
        assert!(run.code == 0 || run.output.contains("would refuse the new Pod"));
        run.code == 0
    };
    guarantees::check(&world, converge, |spec| drop(world.apply(spec)));
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn the_commands_that_only_look_write_nothing() {
    let (world, first) = (World::start(), spec("1", ""));
    world.run("plan FILE --exit-code", &first).says(3, "build/ci will be created");
    world.run("status FILE", &first).says(0, "build/ci has no Pod");
    world.run("status FILE --exit-code", &first).says(3, "build/ci has no Pod");
    world.run("password FILE", &first).says(1, "run `jenkube apply /");
    world.run("plugins verify FILE", &first).says(1, "is not ready");
    assert_eq!(world.writes(), [""; 0]);

    let directions = world.apply(&first);
    assert!(directions.contains("http://jenkins-operator-http-ci.build.svc.cluster.local:8080"));
    let password = decoded(world.get(CREDENTIALS)["data"]["password"].as_str().unwrap());
    assert_eq!(world.printed_login(&directions), ["jenkins-operator", &password]);

    let writes = world.writes();
    world.run("plan FILE --exit-code", &first).says(0, "keeps running");
    world.run("plan FILE --exit-code -o json", &spec("2", "")).says(4, r#""action": "quiet-down""#);
    world
        .run("status FILE", &spec("2", ""))
        .says(0, " -n build` would restart Jenkins: you changed");
    for (spec, code) in
        [(first.clone(), 0), (spec("1", "service: {type: NodePort}"), 3), (spec("2", ""), 4)]
    {
        world.run("status FILE --exit-code", &spec).says(code, "Jenkins build/ci is");
    }
    let status: Value =
        serde_json::from_str(&world.run("status FILE -o json", &first).output).unwrap();
    assert_eq!(
        json!([status["statuses"][0]["stage"], status["statuses"][0]["hasChanges"]]),
        json!(["ready", false])
    );
    world
        .run("plugins verify FILE", &first)
        .says(0, "ci       git                              latest  99");
    world.jenkins().state().plugins.remove("git");
    world.run("plugins verify FILE", &first).says(1, "missing").says(1, "1 of 6 required plugins");
    world.run("plan FILE --exit-code", &first).says(4, "Jenkins is not running plugins[git]");
    world.run("apply FILE", &first).says(1, "give `--yes`");
    world.run("delete FILE", &first).says(1, "give `--yes`");
    assert_eq!((world.writes(), world.jenkins().state().is_quieting_down), (writes, false));
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn the_other_objects_of_the_file_are_applied_and_their_scripts_run_once() {
    let world = World::start();
    let file = |script: &str, key: &str| {
        format!(
            "{}---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: hooks}}, data: {{a.groovy: \"{script}\"}}}}\n\
             ---\n{{apiVersion: v1, kind: Secret, metadata: {{name: keys}}, stringData: {{{key}}}}}\n\
             ---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: agents}}}}",
            spec("1", "groovyScripts: {secret: {name: keys}, configurations: [{name: hooks}]}")
        )
    };
    let (first, users_scripts) = (file("one\\N", "key: hunter22"), || {
        world.jenkins().state().scripts[BASE_SCRIPTS..].to_vec()
    });
    let planned = world.run("plan FILE -o json", &first).says(0, r#""key": "(hidden)""#).output;
    assert!(!planned.contains("hunter22") && !planned.contains("aHVudGVyMjI"));
    world.apply(&first);
    let writes = world.writes();
    world.apply(&first);
    assert_eq!((world.writes(), users_scripts()), (writes, vec!["one\u{85}".to_owned()]));

    world.run("plan FILE", &file("two", "key: hunter22")).says(0, "run a.groovy");
    world.apply(&file("two", "other: hunter33"));
    assert_eq!((users_scripts().len(), world.pods_started()), (2, 1));
    assert_eq!(world.get("secrets/keys")["data"], json!({ "other": "aHVudGVyMzM=" }));

    // What leaves an item of a list goes, and what the server respells is not sent again.
    let with_policy = |ports| {
        format!(
            "{}\n---\n{{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {{name: in}},
                spec: {{podSelector: {{}}, ingress: [{{from: [{{podSelector: {{}}}}], {ports}}}]}}}}\n\
             ---\n{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: few, namespace: agents}},
                spec: {{hard: {{pods: 10}}}}}}",
            file("two", "other: hunter33")
        )
    };
    world.apply(&with_policy("ports: [{port: 80}]"));
    world.apply(&with_policy(""));
    assert_eq!(world.kubectl("get networkpolicy in -o jsonpath={..ports}", ""), "");
    world.run("plan FILE --exit-code", &with_policy("")).says(0, "keeps running");

    let throwing = file("throw new Exception('bad key hunter33')", "other: hunter33");
    world.run("apply FILE", &throwing).says(1, "cannot configure Jenkins").says(1, "bad key ***");
    let refused = world.run("apply FILE", &file("two", "'no key': '918273'"));
    let refused = refused.says(1, "cannot update Secret keys");
    assert!(!refused.output.contains("918273"));
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn every_way_in_works_under_a_prefix() {
    let world = World::start();
    let prefixed = |rest| spec_with("env: [{name: JENKINS_OPTS, value: --prefix=/ci}]", "", rest);
    let by_url = format!("apply FILE --jenkins-url {}", world.jenkins().url());
    let output = world.run(&by_url, &prefixed("")).says(0, "svc.cluster.local:8080/ci\n").output;
    assert!(world.jenkins().state().requests > 0 && !output.contains("using exec"));

    // A token that Jenkins has lost is replaced. So is an undated one, which is then revoked.
    let tokens =
        || world.jenkins().state().tokens.values().map(|(_, it)| it.clone()).collect::<Vec<_>>();
    let stored = || vec![decoded(world.get(CREDENTIALS)["data"]["token"].as_str().unwrap())];
    world.jenkins().state().tokens.clear();
    assert!(world.apply(&prefixed("")).contains("Jenkins rejects the stored one"));
    let second = stored();
    assert_eq!(tokens(), second);
    world.kubectl(
        &format!(r#"patch {CREDENTIALS} --patch={{"data":{{"tokenCreationTime":null}}}}"#),
        "",
    );
    world.apply(&prefixed(""));
    assert!(tokens() == stored() && stored() != second);

    // In a Pod without the hook, single sign-on knows only the user's own token.
    world.jenkins().state().lacks_inbox = true;
    let with_sso = prefixed("jenkinsAPISettings: {existingSecret: sso}");
    world
        .run("apply FILE", &with_sso)
        .says(1, "has no Secret named `sso`")
        .says(1, "there is no login");
    world.kubectl(
        "create secret generic sso --from-literal=user=ada --from-literal=token=11abcdef",
        "",
    );
    let before = world.get("secrets/sso");
    world.run("apply FILE", &with_sso).says(1, "rejects the login (401)");
    world.jenkins().state().tokens = [("1".into(), ("ada".into(), "11abcdef".into()))].into();
    world.apply(&with_sso);
    assert_eq!((world.get("secrets/sso"), tokens().len(), world.pods_started()), (before, 1, 1));

    // The old Pod is drained under its old prefix, and the new one has no local account.
    let output =
        world.apply(&spec("1", "jenkinsAPISettings: {authorizationStrategy: serviceAccount}"));
    assert!(!output.contains("cannot") && !output.contains("Log in"));
    let jenkins = world.jenkins();
    let state = jenkins.state();
    assert_eq!(
        (state.scripts.len(), state.passwords.len(), state.tokens.len()),
        (BASE_SCRIPTS, 0, 0)
    );
}
