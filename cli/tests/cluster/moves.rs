//! Moves of a home, and deletions around it, under Kubernetes' own controllers.

use std::fs;

use jenkube_testbed::wait_until;

use crate::backups::{self, backed_up};
use crate::controller::{self, has_settled};
use crate::homes::{DEFAULT_CLAIM, assert_same_home, fill_home, home, list_home};
use crate::world::*;

const OTHER_CLAIM: &str = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: b},
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";

fn with(persistence: &str) -> String {
    by_default("", "", &format!("lifecycle: {{rehearsal: Never}}, persistence: {{{persistence}}}"))
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn the_history_follows_a_revert_a_scaled_down_workload_a_removal_and_a_sub_path() {
    let world = World::start();
    world.kubectl("label namespace build pod-security.kubernetes.io/enforce=baseline", "");
    world.kubectl("create -f -", OTHER_CLAIM);
    world.apply(&with(""));
    fill_home(&world);
    let move_to = |persistence: &str, folder: &str, before: &dyn Fn()| {
        fs::write(home(&world).join(format!("jobs/built-{}", world.pods_started())), "").unwrap();
        let files = list_home(&world);
        before();
        let output = world.apply(&with(persistence));
        assert_eq!(home(&world), world.kubelet.claim("build", folder));
        assert_same_home(&world, &files);
        output
    };
    move_to("existingClaim: b", "b", &|| {});
    assert!(move_to("", DEFAULT_CLAIM, &|| {}).contains("holds an older home"));
    let mut kept = fs::read_dir(home(&world).join(".jenkube-kept")).unwrap();
    assert!(kept.next().unwrap().unwrap().path().join("jobs/built-1").exists());
    move_to("subPath: home", &format!("{DEFAULT_CLAIM}/home"), &|| {
        world.kubectl("scale statefulset jenkins-ci --replicas=0", "");
        wait_until("the Pod is gone", || world.get("pods/jenkins-ci-0").is_null());
    });
    move_to("existingClaim: b, subPath: next", "b/next", &|| {
        world.run("delete FILE --yes", &with("subPath: home")).says(0, "is deleted");
    });
    assert_eq!(world.pods_started(), 5);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn the_controller_saves_a_home_from_its_deleted_claim_and_waits_for_consent_to_lose_one() {
    let world = World::with_crd(true);
    controller::install(&world, "one-namespace");
    let _controller = controller::start(&world, "build");
    world.kubectl("apply -f -", &with(""));
    wait_until("Jenkins is ready", || has_settled(&world));
    let files = fill_home(&world);
    let is_blocked_by = |code: &str| {
        let status = || controller::conditions(&world, "ci")[1]["message"].clone();
        wait_until(code, || status().as_str().is_some_and(|it| it.contains(code)));
        status().as_str().unwrap().to_owned()
    };

    world.kubectl(&format!("delete pvc {DEFAULT_CLAIM} --wait=false"), "");
    is_blocked_by("[claim-deleted]");
    world.kubectl("create -f -", OTHER_CLAIM);
    world.kubectl("apply -f -", &with("existingClaim: b"));
    wait_until("it has moved", || world.pods_started() == 2 && has_settled(&world));
    assert_same_home(&world, &files);

    world.kubectl("delete pvc b --wait=false", "");
    world.delete_pod("jenkins-ci-0");
    wait_until("the claim is gone", || world.get("persistentvolumeclaims/b").is_null());
    fs::rename(world.kubelet.claim("build", DEFAULT_CLAIM), world.cluster.path("gone")).unwrap();
    world.kubectl("apply -f -", &with(""));
    let message = is_blocked_by("[home-lost]");
    assert_eq!(world.pods_started(), 2);
    let (_, command) = message.split_once("run `kubectl ").unwrap();
    world.kubectl(command.split('`').next().unwrap(), "");
    wait_until("it has started anew", || world.pods_started() == 3 && has_settled(&world));
    controller::assert_nothing_was_forbidden(&world);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn each_kind_of_cascade_waits_for_the_last_backup_and_only_an_orphan_goes_on_running() {
    let world = World::with_crd(true);
    controller::install(&world, "one-namespace");
    let _controller = controller::start(&world, "build");
    let spec = backed_up(&world, "1", 3600, "workload: StatefulSet");
    let mut history = String::new();
    for cascade in ["foreground", "background", "orphan"] {
        world.kubectl("apply -f -", &spec);
        wait_until("Jenkins is ready", || has_settled(&world));
        assert_eq!(backups::history(&world), history);
        history += cascade;
        backups::write_history(&world, &history);

        fs::write(backups::file(&world, "slow"), "").unwrap();
        world.kubectl(&format!("delete jenkins ci --wait=false --cascade={cascade}"), "");
        wait_until("the backup has begun", || {
            fs::remove_file(backups::file(&world, "started")).is_ok()
        });
        if cascade == "foreground" {
            let service = "services/jenkins-operator-http-ci";
            wait_until("the collector is at work", || world.get(service).is_null());
        }
        assert!(world.get("pods/jenkins-ci-0")["metadata"]["deletionTimestamp"].is_null());
        fs::remove_file(backups::file(&world, "slow")).unwrap();
        wait_until("the resource is gone", || world.get("jenkins/ci").is_null());
        let _ = fs::remove_file(backups::file(&world, "started"));
        assert_eq!(world.get("statefulsets/jenkins-ci").is_object(), cascade == "orphan");
        let is_collected = || {
            let left = world.kubectl(
                "get pods,services,roles,rolebindings,serviceaccounts -l jenkins-cr -o name",
                "",
            );
            left.is_empty() && world.get("configmaps/jenkins-operator-scripts-ci").is_null()
        };
        wait_until("the rest is gone", || cascade == "orphan" || is_collected());
    }
}
