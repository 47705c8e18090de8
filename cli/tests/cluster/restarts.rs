//! Replacing the Pod: consent, running builds, and each workload.

use std::collections::BTreeSet;
use std::io::Write;

use jenkube_testbed::wait_until;

use crate::homes::wait_for_step;
use crate::world::*;

const NO_REHEARSAL: &str = "lifecycle: {rehearsal: Never}";

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn a_restart_waits_for_builds_until_they_end_or_time_is_up() {
    let world = World::start();
    let is_quiet = || world.jenkins().state().is_quieting_down;
    world.apply(&spec("1", ""));
    world.jenkins().state().busy_executors = 2;
    let waiting = || {
        let running = world.spawn("apply FILE --yes --no-wait", &spec("2", ""));
        wait_for_step(&running, "until running builds finish, for 300 s at most");
        assert_eq!((is_quiet(), world.pods_started()), (true, 1));
        running
    };

    // An interrupt calls the restart off. After a kill, so does going back to the old spec.
    waiting().signal("INT").says(1, "interrupted");
    assert!(!is_quiet());
    waiting().signal("KILL");
    world.expire_lock();
    assert!(
        is_quiet() && world.apply(&spec("1", "")).contains("start builds again") && !is_quiet()
    );

    let running = waiting();
    world.jenkins().state().busy_executors = 0;
    running.finish().says(0, "+ create Pod jenkins-ci");
    world.apply(&spec("2", ""));
    world.jenkins().state().busy_executors = 1;
    world.run("apply FILE --yes --drain-timeout 8", &spec("3", "")).says(0, "for 8 s at most");
    assert_eq!(world.pods_started(), 3);
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn under_the_real_controllers_each_edit_makes_one_pod() {
    let world = World::start();
    let edits = ["StatefulSet", "Deployment", "Pod"]
        .into_iter()
        .flat_map(|kind| [(kind, "1"), (kind, "2")]);
    for (index, (kind, tag)) in edits.enumerate() {
        let edited = spec(tag, &format!("workload: {kind}"));
        world.apply(&edited);
        let writes = world.writes();
        world.apply(&edited);
        assert_eq!((world.pods_started(), world.writes()), (index + 1, writes), "{kind} {tag}");
    }

    // A StatefulSet does not replace a Pod that never got ready.
    let unrehearsed = spec("missing", &format!("workload: StatefulSet, {NO_REHEARSAL}"));
    let stuck = world.spawn("apply FILE --yes", &unrehearsed);
    stuck.wait_for("ImagePullBackOff");
    drop(stuck);
    world.apply(&spec("3", "workload: StatefulSet"));
    assert_eq!(world.pods_started(), 8);
    world.run("delete FILE --yes", &spec("3", "")).says(0, "- delete StatefulSet jenkins-ci");
    assert_eq!(world.kubectl("get pods,statefulsets -o name", ""), "");
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn on_a_terminal_it_asks() {
    let world = World::start();
    world.apply(&spec("1", ""));
    for (answer, code, pods) in [("\n", 1, 1), ("y\n", 0, 2)] {
        world.cluster.write("ci.yaml", &spec("2", ""));
        let (running, mut keyboard) = world.on_a_terminal("jenkube apply ci.yaml");
        running.wait_for("Go ahead? [y/N]");
        std::io::Write::write_all(&mut keyboard, answer.as_bytes()).unwrap();
        running.finish().says(code, "will restart");
        wait_until("the Pod has started", || world.pods_started() == pods);
    }
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn on_a_terminal_a_wait_is_one_line_that_counts_its_time() {
    let world = World::start();
    world.cluster.write("ci.yaml", &spec("missing", ""));
    // With `exec`, the exit code is jenkube's and not that of the shell, which Ctrl-C also reaches.
    let (running, mut keyboard) = world.on_a_terminal("exec jenkube apply ci.yaml");
    running.wait_for("ImagePullBackOff");
    let is_counting = |line: &str| {
        let times = line.split("until Jenkins is ready (00:").skip(1).filter_map(|it| it.get(..5));
        BTreeSet::from_iter(times).len() > 1
    };
    wait_until("one line shows two times", || running.output().split('\n').any(is_counting));
    // Ctrl-C.
    keyboard.write_all(b"\x03").unwrap();
    running.finish().says(1, "interrupted: run the same command again");
    world.run("status FILE --exit-code", &spec("missing", "")).says(3, "ImagePullBackOff");
}

#[test]
#[ignore = "needs kube-apiserver: run `cargo xtask test`"]
fn an_apply_that_is_overtaken_gives_way() {
    let world = World::start();
    for line in ["apply FILE --yes", "delete FILE --yes"] {
        let first = world.spawn("apply FILE --yes", &spec("missing", NO_REHEARSAL));
        first.wait_for("ImagePullBackOff");
        world.run(line, &spec("1", "")).says(0, "Jenkins is");
        first.finish().says(1, "something else changed or deleted this Jenkins");
    }
    assert_eq!((world.pods_started(), world.kubectl("get pods -o name", "")), (3, String::new()));
    world.run("delete FILE -n mistyped", &spec("1", "")).says(0, "mistyped/ci is not installed");
}
