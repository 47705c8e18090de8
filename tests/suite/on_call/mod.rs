//! What someone on call sees of a Jenkins, and how a fleet is upgraded in stages.

mod follows;
mod messages;
mod problems;
mod slots;
mod stopped;
mod targets;

use serde_json::Value;

use crate::support::fake_cluster::{FakeCluster, Fault};

/// A cluster in which the controller has settled `resource`.
fn controlled_cluster(resource: &Value) -> FakeCluster {
    let mut cluster = FakeCluster::with(Vec::new());
    cluster.add_secret("chat", &[("url", "https://hooks.example.com/a")]);
    cluster.create(resource).unwrap();
    run_controller(&mut cluster);
    cluster
}

/// Long enough for a restart.
fn run_controller(cluster: &mut FakeCluster) {
    for _ in 0..12 {
        cluster.control(Fault::default());
        cluster.tick();
    }
}

fn status(cluster: &mut FakeCluster) -> Value {
    cluster.object("Jenkins", "ci")["status"].clone()
}

fn codes(cluster: &mut FakeCluster) -> String {
    status(cluster)["problemCodes"].as_str().unwrap_or_default().to_owned()
}
