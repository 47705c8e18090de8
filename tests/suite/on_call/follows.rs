//! `lifecycle.follows`, with a simulated cluster for each of the two namespaces.

use std::collections::BTreeMap;

use proptest::prelude::*;
use serde_json::Value;

use super::{codes, status};
use crate::support::fake_cluster::{FakeCluster, Fault, is_jenkins_pod};
use crate::support::*;

const SOAK_SECONDS: i64 = 2 * 3600;

/// The numbers in the image's tag and in the plugin's version.
type Release = (u8, u8);

fn spec(namespace: &str, (image, plugin): Release, rest: &str) -> Value {
    let container = format!("{{name: jenkins-master, image: 'jenkins/jenkins:2.60{image}.1-lts'}}");
    let master = format!("master: {{containers: [{container}], plugins: ['git:5.{plugin}']}}");
    let mut spec = edited(&edited(&resource("minimal"), &master), rest);
    spec["metadata"]["namespace"] = namespace.into();
    spec
}

fn following(leader: &str, workload: &str) -> String {
    format!(
        "{{workload: {workload}, lifecycle: {{follows: {{jenkins: {leader}, afterHours: 2}}}}}}"
    )
}

struct Pair {
    dev: FakeCluster,
    prod: FakeCluster,
    /// By version, for how long the Pod of `dev` has been ready with it.
    ready_seconds: BTreeMap<String, i64>,
}

/// The image of the Pod, and the version of the plugin that its start has installed.
fn versions(cluster: &FakeCluster) -> Vec<String> {
    let image = cluster
        .each()
        .filter(|it| is_jenkins_pod(it))
        .map(|it| &it["spec"]["containers"][0]["image"]);
    let list = cluster.plugin_list().unwrap_or_default();
    let git = json::items(&list["plugins"]).iter().filter(|it| it["shortName"] == "git");
    image.chain(git.map(|it| &it["version"])).map(|it| it.as_str().unwrap().to_owned()).collect()
}

fn expected((image, plugin): Release) -> [String; 2] {
    [format!("jenkins/jenkins:2.60{image}.1-lts"), format!("5.{plugin}")]
}

impl Pair {
    fn new(dev: Option<&Value>, prod: &Value) -> Self {
        let empty = || FakeCluster::with(Vec::new());
        let mut pair = Self { dev: empty(), prod: empty(), ready_seconds: BTreeMap::new() };
        dev.inspect(|dev| pair.dev.create(dev).unwrap());
        pair.prod.create(prod).unwrap();
        pair.run(14);
        pair
    }

    fn control(&mut self, is_dev: bool) {
        let (own, other, namespace) = if is_dev {
            (&mut self.dev, &self.prod, "prod")
        } else {
            (&mut self.prod, &self.dev, "dev")
        };
        own.other_namespace = Some((namespace, other.objects()));
        own.control(Fault::default());
    }

    fn pass(&mut self, seconds: i64) {
        let is_ready = |pod: &Value| {
            pod["status"]["conditions"][0]["status"] == "True"
                && pod["metadata"]["deletionTimestamp"].is_null()
        };
        if self.dev.each().any(|it| is_jenkins_pod(it) && is_ready(it)) {
            versions(&self.dev)
                .into_iter()
                .for_each(|it| *self.ready_seconds.entry(it).or_default() += seconds);
        }
        self.dev.pass(seconds);
        self.prod.pass(seconds);
    }

    fn run(&mut self, rounds: usize) {
        for _ in 0..rounds {
            self.control(false);
            self.control(true);
            self.pass(5);
        }
    }
}

#[derive(Debug, Clone)]
enum Happening {
    Edit { is_dev: bool, release: Release },
    Reconcile { is_dev: bool, rounds: usize },
    Minutes(i64),
    DevIsReady(bool),
    PodIsDeleted { is_dev: bool },
    ProdIsRestartedNow,
}

fn happening() -> impl Strategy<Value = Happening> {
    prop_oneof![
        4 => (any::<bool>(), (0..3u8, 0..3u8)).prop_map(|(is_dev, release)| Happening::Edit { is_dev, release }),
        8 => (any::<bool>(), 1..12usize).prop_map(|(is_dev, rounds)| Happening::Reconcile { is_dev, rounds }),
        4 => (1..150i64).prop_map(Happening::Minutes),
        2 => any::<bool>().prop_map(Happening::DevIsReady),
        1 => any::<bool>().prop_map(|is_dev| Happening::PodIsDeleted { is_dev }),
        1 => Just(Happening::ProdIsRestartedNow),
    ]
}

proptest! {
    #![proptest_config(crate::simulation::config())]

    #[test]
    fn a_follower_never_gets_a_version_that_its_leader_has_not_run_for_long_enough(
        workload in prop::sample::select(&["StatefulSet", "Deployment", "Pod"][..]),
        happenings in prop::collection::vec(happening(), 10..30),
    ) {
        let rest = following("dev/ci", workload);
        let mut pair = Pair::new(Some(&spec("dev", (0, 0), "")), &spec("prod", (0, 0), &rest));
        let check = |pair: &Pair| {
            for version in versions(&pair.prod).iter().filter(|it| !expected((0, 0)).contains(it)) {
                let seconds = pair.ready_seconds.get(version);
                assert!(seconds >= Some(&SOAK_SECONDS), "{version} after {seconds:?}");
            }
        };
        for happening in happenings {
            let has_pod = |cluster: &FakeCluster| cluster.each().any(|it| is_jenkins_pod(it) && it["status"]["phase"] == "Running");
            match happening {
                Happening::Edit { is_dev: true, release } => pair.dev.edit(&spec("dev", release, "")),
                Happening::Edit { is_dev: false, release } => pair.prod.edit(&spec("prod", release, &rest)),
                Happening::Reconcile { is_dev, rounds } => (0..rounds).for_each(|_| {
                    pair.control(is_dev);
                    pair.pass(5);
                    check(&pair);
                }),
                Happening::Minutes(minutes) => pair.pass(minutes * 60),
                Happening::DevIsReady(is_ready) if has_pod(&pair.dev) => pair.dev.set_ready("jenkins-master", is_ready),
                Happening::PodIsDeleted { is_dev } => {
                    let cluster = if is_dev { &mut pair.dev } else { &mut pair.prod };
                    if has_pod(cluster) {
                        let key = ("Pod".into(), json::name(cluster.pod()).into());
                        cluster.start_deleting(&key);
                    }
                }
                Happening::ProdIsRestartedNow if has_pod(&pair.prod) => {
                    let resource = pair.prod.object("Jenkins", "ci").clone();
                    let goal = jenkube::reconcile::Goal::Apply(jenkube::reconcile::Flags { restart: true, now: true });
                    pair.prod.round(goal, &resource);
                }
                Happening::DevIsReady(_) | Happening::ProdIsRestartedNow => {}
            }
            check(&pair);
        }
        pair.prod.edit(&spec("prod", (3, 3), &rest));
        pair.dev.edit(&spec("dev", (3, 3), ""));
        pair.pass(300);
        pair.run(20);
        check(&pair);
        pair.pass(SOAK_SECONDS);
        pair.run(20);
        prop_assert_eq!(versions(&pair.prod), expected((3, 3)));
    }
}

#[test]
fn the_status_says_what_it_waits_for_and_other_edits_do_not_wait() {
    let rest = following("dev/ci", "StatefulSet");
    let mut pair = Pair::new(Some(&spec("dev", (0, 0), "")), &spec("prod", (0, 0), &rest));
    pair.prod.edit(&edited(&spec("prod", (0, 0), &rest), "master: {nodeSelector: {a: b}}"));
    pair.run(12);
    assert_eq!(pair.prod.pods_created, 2);

    pair.prod.edit(&edited(&spec("prod", (1, 0), &rest), "service: {annotations: {a: b}}"));
    pair.run(3);
    let waiting = status(&mut pair.prod);
    assert!(
        waiting["pending"] == "restart after dev/ci" && waiting["problems"].is_null(),
        "{waiting}"
    );
    let message = waiting["conditions"][0]["message"].as_str().unwrap();
    assert!(
        message.ends_with(
            "waits until dev/ci has been ready with jenkins/jenkins:2.601.1-lts for 2 h"
        ),
        "{message}"
    );
    assert_eq!(
        pair.prod.object("Service", "jenkins-operator-http-ci")["metadata"]["annotations"]["a"],
        "b"
    );
}

#[test]
fn a_restart_of_the_leader_does_not_start_the_hours_over_but_a_time_that_it_is_down_does_not_count()
{
    let rest = following("dev/ci", "StatefulSet");
    let mut pair = Pair::new(Some(&spec("dev", (0, 0), "")), &spec("prod", (0, 0), &rest));
    pair.prod.edit(&spec("prod", (1, 1), &rest));
    pair.dev.edit(&spec("dev", (1, 1), ""));
    pair.run(12);
    pair.pass(3600);
    pair.dev.set_ready("jenkins-master", false);
    pair.run(1);
    pair.pass(5 * 3600);
    pair.dev.set_ready("jenkins-master", true);
    pair.run(12);
    pair.pass(1800);
    pair.dev.edit(&spec("dev", (1, 1), "master: {nodeSelector: {a: b}}"));
    pair.run(12);
    assert_eq!((pair.dev.pods_created, versions(&pair.prod)), (3, expected((0, 0)).into()));
    pair.pass(1800);
    pair.run(12);
    assert_eq!(versions(&pair.prod), expected((1, 1)));
}

#[test]
fn a_request_to_restart_is_refused_while_a_version_waits_and_leaves_nothing_behind() {
    let rest = following("dev/ci", "StatefulSet");
    let mut pair = Pair::new(Some(&spec("dev", (0, 0), "")), &spec("prod", (0, 0), &rest));
    let edit = spec("prod", (1, 0), &rest);
    pair.prod.edit(&edit);
    pair.run(3);
    let held = format!(
        "{{holderIdentity: a, leaseDurationSeconds: 15, renewTime: '{}'}}",
        pair.prod.now()
    );
    pair.prod.add(&format!(
        "{{kind: Lease, metadata: {{name: jenkube, namespace: prod}}, spec: {held}}}"
    ));
    for (restart, now) in [(true, false), (false, true)] {
        let goal = jenkube::reconcile::Goal::Apply(jenkube::reconcile::Flags { restart, now });
        let plan = pair.prod.round(goal, &edit);
        let problem = plan.pod.problem.as_ref().unwrap();
        assert_eq!((problem.code, changes(&plan)), ("follows-waiting", vec![]));
        assert!(problem.help.contains("`kubectl delete pod jenkins-ci-0`"), "{problem}");
    }
}

#[test]
fn a_rollback_gets_the_versions_that_the_follower_has_run_and_no_others() {
    let rest = following("dev/ci", "StatefulSet");
    let mut pair = Pair::new(Some(&spec("dev", (0, 0), "")), &spec("prod", (0, 0), &rest));
    pair.dev.edit(&spec("dev", (0, 1), ""));
    pair.prod.edit(&spec("prod", (0, 1), &rest));
    pair.run(12);
    pair.pass(SOAK_SECONDS);
    pair.run(12);
    assert_eq!(versions(&pair.prod), expected((0, 1)));
    pair.dev = FakeCluster::with(Vec::new());
    for (release, is_refused) in [((0, 0), false), ((2, 0), true)] {
        let rollback = "lifecycle: {rollbackTo: '20260102-030405'}";
        let edit = edited(&spec("prod", release, &rest), rollback);
        let problem = pair.prod.plan(&edit).pod.problem;
        assert_eq!(problem.map(|it| it.code), is_refused.then_some("follows-missing"));
    }
}

#[test]
fn a_missing_leader_is_a_problem_and_a_first_install_waits_for_it_but_not_for_its_hours() {
    let mut pair = Pair::new(None, &spec("prod", (1, 1), &following("dev/ci", "StatefulSet")));
    assert_eq!((codes(&mut pair.prod), pair.prod.pods_created), ("follows-missing".into(), 0));
    pair.dev.create(&spec("dev", (0, 1), "")).unwrap();
    pair.run(12);
    assert_eq!((codes(&mut pair.prod), pair.prod.pods_created), ("follows-waiting".into(), 0));
    pair.dev.edit(&spec("dev", (1, 1), ""));
    pair.run(20);
    assert_eq!(
        (codes(&mut pair.prod), versions(&pair.prod)),
        (String::new(), expected((1, 1)).into())
    );

    pair.dev = FakeCluster::with(Vec::new());
    pair.run(2);
    assert_eq!(codes(&mut pair.prod), "follows-missing");
    assert_eq!(status(&mut pair.prod)["conditions"][0]["status"], "True");
}

#[test]
fn a_circle_is_a_problem_of_both_until_one_leaves_it() {
    let mut pair = Pair::new(
        Some(&spec("dev", (0, 0), "")),
        &spec("prod", (0, 0), &following("dev/ci", "StatefulSet")),
    );
    for (rest, expected) in
        [(following("prod/ci", "StatefulSet"), "follows-circle"), (String::new(), "")]
    {
        pair.dev.edit(&spec("dev", (0, 0), &rest));
        pair.run(3);
        assert_eq!([codes(&mut pair.dev), codes(&mut pair.prod)], [expected; 2]);
    }
    for (leader, code) in
        [("prod/ci", "conflict"), ("ci", "invalid-value"), ("a/b/c", "invalid-value")]
    {
        let found = diagnostics(spec("prod", (0, 0), &following(leader, "Pod")));
        assert_eq!((found[0].code, &*found[0].path), (code, "spec.lifecycle.follows.jenkins"));
    }
}
