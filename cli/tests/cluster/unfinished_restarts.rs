//! A restart that the controller has begun, and cannot or need not finish.

use std::fs;

use jenkube_testbed::wait_until;
use serde_json::json;

use crate::backups::{backed_up, file};
use crate::controller::{self, conditions, has_settled};
use crate::world::*;

const ROLE: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles/jenkube";

fn edit(world: &World, tag: &str) {
    world.kubectl("apply -f -", &backed_up(world, tag, 3600, ""));
}

fn an_edit_is_taken_back_during_the_last_backup(world: &World) {
    fs::write(file(world, "slow"), "").unwrap();
    edit(world, "2");
    wait_until("the backup has started", || file(world, "started").exists());
    edit(world, "1");
    fs::remove_file(file(world, "slow")).unwrap();
    wait_until("it has settled", || has_settled(world));
}

fn the_last_backup_fails(world: &World) {
    fs::write(file(world, "full"), "").unwrap();
    edit(world, "2");
    wait_until("it is blocked", || conditions(world, "ci")[1]["status"] == "True");
    controller::wait_until_idle(world);
    assert!(!world.jenkins().state().is_quieting_down);
    edit(world, "1");
    wait_until("it has settled", || has_settled(world));
    fs::remove_file(file(world, "full")).unwrap();
}

fn the_deletion_is_refused(world: &World) {
    let mut rules = world.cluster.api.get(ROLE)["rules"].take();
    for rule in rules.as_array_mut().unwrap() {
        rule["verbs"].as_array_mut().unwrap().retain(|verb| verb != "delete");
    }
    world.cluster.api.patch(ROLE, &json!({ "rules": rules })).unwrap();
    let question = "auth can-i delete pods --as=system:serviceaccount:build:jenkube";
    let question: Vec<_> = question.split(' ').collect();
    wait_until("the role holds", || world.cluster.try_kubectl(&question, "").is_err());
    edit(world, "3");
    wait_until("it has failed", || conditions(world, "ci")[0]["reason"] == "Failed");
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn jenkins_keeps_its_pod_and_starts_builds_again() {
    let world = World::with_crd(true);
    controller::install(&world, "one-namespace");
    let _controller = controller::start(&world, "build");
    edit(&world, "1");
    wait_until("it has settled", || has_settled(&world));
    for episode in [
        an_edit_is_taken_back_during_the_last_backup,
        the_last_backup_fails,
        the_deletion_is_refused,
    ] {
        episode(&world);
        wait_until("Jenkins starts builds again", || !world.jenkins().state().is_quieting_down);
        assert_eq!(world.pods_started(), 1);
    }
}
