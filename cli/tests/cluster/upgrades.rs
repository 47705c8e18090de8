//! What an earlier release installed, under this release's controller.

use jenkube_testbed::wait_until;

use crate::controller::{self, has_settled};
use crate::homes::{DEFAULT_CLAIM, assert_home_on_claim, fill_home};
use crate::world::*;

#[test]
#[ignore = "needs earlier releases: run `cargo xtask test`"]
fn the_controller_restarts_nothing_and_the_first_edit_keeps_the_home() {
    for (release, master, rest) in RELEASED_SETUPS {
        let world = World::start();
        world.cluster.install_crds(&world.run_released(release, "crd", ""));
        let spec = by_default("", master, rest);
        world.kubectl("apply -f -", &spec);
        world.run_released(release, "apply FILE --no-wait", &spec);
        wait_until("its Pod runs", || world.pods_started() == 1);
        let files = fill_home(&world);

        world.kubectl("apply --server-side --force-conflicts -f -", &jenkube::crd());
        wait_until("the CRD is published", || {
            let schema = world.cluster.api.get("/openapi/v3/apis/jenkins.io/v1alpha2");
            let schema = &schema["components"]["schemas"]["io.jenkins.v1alpha2.Jenkins"];
            jenkube::reconcile::pruned_fields(schema).is_empty()
        });
        controller::install(&world, "one-namespace");
        let running = controller::start(&world, "build");
        running.wait_for("leading");
        controller::wait_until_idle(&world);
        assert!(has_settled(&world) && world.pods_started() == 1);

        world.kubectl("apply -f -", &by_default("", &format!("{master} labels: {{a: b}}"), rest));
        wait_until("it has restarted Jenkins", || world.pods_started() == 2 && has_settled(&world));
        assert_home_on_claim(&world, DEFAULT_CLAIM, &files);
        controller::assert_nothing_was_forbidden(&world);
    }
}
