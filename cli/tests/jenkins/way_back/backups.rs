//! `backup`, `restore` and `restoreFrom`.

use jenkube_testbed::{ObjectStore, wait_until};
use serde_json::{Value, json};

use super::{IN_S3, REPOSITORY};
use crate::installation::*;
use crate::world::*;

/// It passes `restricted`.
fn spec(persistence: &str) -> String {
    by_default(
        "securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}",
        "basePlugins: [configuration-as-code],
         securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}",
        &format!("persistence: {{{persistence}}}"),
    )
}

impl Installation {
    fn backups(&self) -> Vec<Value> {
        let mut list = self.command(&self.cluster.kubeconfig(), "backup list ci -o json", "");
        let ran = list.output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        serde_json::from_slice::<Value>(&ran.stdout).unwrap()["backups"].as_array().unwrap().clone()
    }
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn under_restricted_a_home_is_backed_up_to_a_claim_verified_and_restored_in_place() {
    let (jenkins, spec) = (Installation::start(), spec("backup: {}"));
    jenkins.restrict("build");
    jenkins.apply(&spec);
    jenkins.add_a_job();
    jenkins.run("backup now ci", "").says(0, "The backup of build/ci is made.");
    jenkins.run("status FILE --exit-code", &spec).says(0, "Backup: ");
    let [first] = &jenkins.backups()[..] else { panic!("there is not one backup") };
    assert_eq!(
        json!([first["jenkins"], first["jobs"], first["complete"]]),
        json!(["build/ci", 1, true])
    );
    jenkins.run("backup verify ci", "").says(0, "Jobs and folders: 1.");

    jenkins.in_the_home("sed -i s/first/second/ jobs/a/config.xml");
    jenkins.run("restore ci", "").says(1, "--yes");
    jenkins
        .run("restore ci --yes --backup 0123abcd", "")
        .says(1, "no backup is meant by '0123abcd'");
    assert_eq!(jenkins.pods_started(), 1);
    let restored = jenkins.run("restore ci --yes", "").says(0, "The home is restored.").output;
    jenkins
        .in_the_home("grep first jobs/a/config.xml; grep second .jenkube-kept/*/jobs/a/config.xml");
    jenkins.assert_locked();
    jenkins.run("plan FILE --exit-code", &spec).says(0, "");
    jenkins
        .run("restore ci --yes --from-kept 1", "")
        .says(1, "has kept nothing as '1', but these: 2");
    let undo = restored.rsplit("`jenkube ").next().unwrap().split('`').next().unwrap();
    jenkins.run(&format!("{undo} --yes"), "").says(0, "The home is restored.");
    jenkins.in_the_home("grep second jobs/a/config.xml");

    jenkins.kubectl("scale statefulset jenkins-ci --replicas=0", "");
    wait_until("Jenkins has stopped", || jenkins.get("pods/jenkins-ci-0").is_null());
    jenkins.run("backup now ci", "").says(0, "is made");
    jenkins.run("history ci", "").says(0, "restart");
    assert_eq!(jenkins.backups().len(), 2);

    // The backups outlast even a purge, and fill the next home.
    jenkins.run("delete FILE --purge --yes", &spec).says(0, "");
    jenkins.apply(&self::spec("backup: {}, restoreFrom: {}"));
    jenkins.in_the_home("grep second jobs/a/config.xml");
    jenkins
        .run("backup verify ci --backup 0123abcd", "")
        .says(1, "error: build/ci: no backup is meant by '0123abcd'. Name a backup's ID,");
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn manifests_alone_make_a_paused_clone_with_no_update_center() {
    let store = ObjectStore::start();
    let (source, backed_up) = (Installation::beside(&store), spec(&format!("backup: {{{IN_S3}}}")));
    source.apply(&backed_up);
    source.add_a_job();
    source.run("backup now FILE", &backed_up).says(0, "is made");
    let of_the_source = store.restic(REPOSITORY, &["snapshots", "--json"]);

    source.kubectl(
        "patch secret restic -p {\"stringData\":{\"RESTIC_PASSWORD\":\"another-password\"}}",
        "",
    );
    source.run("backup now ci", "").says(1, "RESTIC_PASSWORD is not the password");
    source
        .run("status FILE", &backed_up)
        .says(0, "[backup-failed]")
        .says(0, "the password is wrong");
    drop(source);

    let clone = Installation::beside(&store);
    clone.machine.update_center.state().is_away = true;
    let cloned = |paused: bool| {
        spec(&format!("backup: {{{IN_S3}}}, restoreFrom: {{{IN_S3}, paused: {paused}}}"))
    };
    clone.render_and_apply(&cloned(true));
    clone.in_the_home("grep first jobs/a/config.xml");
    clone.assert_locked();
    assert_eq!(clone.value_without_an_adapter("j.quietingDown"), true);
    clone.apply(&cloned(true));
    clone.run("backup now ci", "").says(0, "is made");
    let all: Value = store.restic(REPOSITORY, &["snapshots", "--json"]).parse().unwrap();
    assert_eq!(json!([all[0]]), of_the_source.parse::<Value>().unwrap());
    assert!(all[1].is_object() && all[1]["hostname"] != all[0]["hostname"], "{all}");

    clone.apply(&cloned(false));
    wait_until("the pause has ended", || clone.value("j.quietingDown") == false);
    clone.apply(&cloned(true));
    wait_until("the pause is back", || clone.value("j.quietingDown") == true);
    assert_eq!(clone.pods_started(), 1);
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn under_the_spec_of_init_no_build_may_read_the_repositorys_secret() {
    let jenkins = Installation::start();
    let spec = jenkins.run("init ci -n build", "").says(0, "backup: {}").output;
    jenkins.apply(&spec);
    let may = |account: &str, action: &str| {
        let line = format!("auth can-i {action} -n build --as=system:serviceaccount:{account}");
        jenkins.cluster.try_kubectl(&Vec::from_iter(line.split(' ')), "").is_ok()
    };
    assert!(jenkins.get("cronjobs/jenkube-backup-ci").is_object());
    for action in ["get secrets/restic", "list secrets", "create pods"] {
        assert!(!may("build-agents:default", action), "{action}");
    }
    assert!(!may("build:jenkins-operator-ci", "create pods"));
}
