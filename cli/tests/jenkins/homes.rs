//! What Jenkins has written to its home is there after any restart.

use jenkube_testbed::wait_until;

use crate::installation::*;
use crate::world::*;

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn a_home_that_is_carried_over_boots_and_refuses_an_older_jenkins() {
    let jenkins = Installation::start();
    jenkins.apply(&spec_with("", "", ""));
    jenkins.shell("cd $JENKINS_HOME && mkdir -p userContent && echo kept >userContent/mine");
    let output = jenkins.apply(&by_default("", "", ""));
    jenkins.assert_locked_with_the_printed_login(&output);
    let found = "cd $JENKINS_HOME && cat userContent/mine && ! test -e .jenkube-copy";
    assert_eq!(jenkins.shell(found), "kept\n");
    // Jenkins holds the lock for which a second Pod would wait.
    jenkins.shell("! flock -n $JENKINS_HOME/.jenkube/lock true");

    jenkins
        .shell(r"printf '<hudson>\n  <version>9.1</version>\n</hudson>' >$JENKINS_HOME/config.xml");
    jenkins.delete_pod("jenkins-ci-0");
    wait_until("the next Pod has started", || jenkins.pods_started() == 3);
    wait_until("it has refused", || jenkins.log().contains("Jenkins 9.1 last wrote the home"));
}
