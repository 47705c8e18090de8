//! What an earlier release installed, under this release's controller and command.

use std::fs;

use jenkube_testbed::wait_until;

use crate::backups::{self, backed_up};
use crate::controller::{self, has_settled};
use crate::homes::{DEFAULT_CLAIM, assert_home_on_claim, fill_home, home};
use crate::world::*;

fn id_of_the_home(world: &World) -> String {
    fs::read_to_string(home(world).join(".jenkube/identity/id")).unwrap_or_default()
}

fn the_controller_restarts_nothing_and_the_first_edit_keeps_the_home(wanted: &str) {
    for (release, master, rest) in RELEASED_SETUPS.into_iter().filter(|it| it.0 == wanted) {
        let world = World::start();
        world.cluster.install_crds(&world.run_released(release, "crd", ""));
        let spec = by_default("", master, rest);
        world.kubectl("apply -f -", &spec);
        world.run_released(release, "apply FILE --no-wait", &spec);
        wait_until("its Pod runs", || world.pods_started() == 1);
        let files = fill_home(&world);
        assert_eq!(id_of_the_home(&world), "");

        world.kubectl("apply --server-side --force-conflicts -f -", &jenkube::crd());
        wait_until("the CRD is published", || {
            let schema = world.cluster.api.get("/openapi/v3/apis/jenkins.io/v1alpha2");
            let schema = &schema["components"]["schemas"]["io.jenkins.v1alpha2.Jenkins"];
            jenkube::reconcile::pruned_fields(schema).is_empty()
        });
        controller::install(&world, "one-namespace");
        let running = controller::start(&world, "build");
        running.wait_for("leading");
        wait_until("the home has its identity", || !id_of_the_home(&world).is_empty());
        controller::wait_until_idle(&world);
        assert!(has_settled(&world) && world.pods_started() == 1);
        let id = id_of_the_home(&world);

        world.kubectl("apply -f -", &by_default("", &format!("{master} labels: {{a: b}}"), rest));
        wait_until("it has restarted Jenkins", || world.pods_started() == 2 && has_settled(&world));
        assert_home_on_claim(&world, DEFAULT_CLAIM, &files);
        assert_eq!(id_of_the_home(&world), id);
        controller::assert_nothing_was_forbidden(&world);
    }
}

#[test]
#[ignore = "needs earlier releases: run `cargo xtask test`"]
fn the_controller_takes_over_from_0_1() {
    the_controller_restarts_nothing_and_the_first_edit_keeps_the_home("0_1");
}

#[test]
#[ignore = "needs earlier releases: run `cargo xtask test`"]
fn the_controller_takes_over_from_0_2() {
    the_controller_restarts_nothing_and_the_first_edit_keeps_the_home("0_2");
}

/// Those releases gave a spec with backups, and without `persistence`, an `emptyDir`.
#[test]
#[ignore = "needs earlier releases: run `cargo xtask test`"]
fn a_home_with_backups_gets_its_identity_with_no_restart_and_no_restore() {
    for (release, rest) in [("0_1", ""), ("0_2", ""), ("0_2", "persistence: {}")] {
        let world = World::start();
        let spec = |tag| backed_up(&world, tag, 1, rest).replace(THROWAWAY_HOME, "");
        // The scripts of 0.1 need more of Jenkins than the stand-in has, but they come last.
        let code = world.try_released(release, "apply FILE --yes", &spec("1")).code;
        assert!(code == 0 || release == "0_1");
        let state = world.get("configmaps/jenkube-state-ci")["data"]["state.json"].to_string();
        assert!(state.contains("home") && id_of_the_home(&world).is_empty(), "{state}");
        fs::write(backups::file(&world, "1.backup"), "older").unwrap();
        backups::write_history(&world, "newer");

        let output = world.apply(&spec("1"));
        assert!(!output.contains("restore backup") && !id_of_the_home(&world).is_empty());
        assert_eq!((world.pods_started(), backups::history(&world)), (1, "newer".into()));

        world.kubectl("delete configmap jenkube-state-ci", "");
        backups::write_history(&world, "newest");
        let output = world.apply(&spec("2"));
        assert!(!output.contains("restore backup") && output.contains("make backup"), "{output}");
        assert_eq!(home(&world), world.kubelet.claim("build", DEFAULT_CLAIM));
        assert_eq!((world.pods_started(), backups::history(&world)), (2, "newest".into()));
    }
}
