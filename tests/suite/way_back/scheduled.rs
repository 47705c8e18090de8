//! The CronJob of `persistence.backup`, and what the status says of it.

use jenkube::reconcile::{self, Goal, Tasks};
use jenkube::{Decision, Options, Source};
use serde_json::{Value, json};

use crate::support::fake_cluster::{FakeCluster, Fault, Simulator, drive};
use crate::support::json::items;
use crate::support::*;

const CRON_JOB: &str = "jenkube-backup-ci";
const CLAIM: &str = "jenkins-operator-backup-ci";

fn spec(fields: &str) -> Value {
    by_default(&format!("persistence: {{backup: {{{fields}}}}}"))
}

fn problems(cluster: &FakeCluster) -> String {
    cluster.plan(&spec("")).health.unwrap().problems.join("\n")
}

fn add_job(cluster: &mut FakeCluster, name: &str, status: &str) {
    cluster.clock += 60;
    let status = status.replace("NOW", &format!("'{}'", cluster.now()));
    cluster.add(&format!("{{kind: Job, metadata: {{name: {name}, labels: {{app: jenkins-operator, jenkins-cr: ci}}}}}}"));
    cluster.object("Job", name)["status"] = yaml(&status);
}

#[test]
fn backups_come_change_and_go_without_a_restart_and_their_claim_outlasts_a_purge() {
    let mut cluster = FakeCluster::running(&by_default("persistence: {}"));
    for next in [
        spec(""),
        spec("schedule: '@hourly', exclude: [a]"),
        by_default("persistence: {}"),
        spec(""),
    ] {
        assert_eq!(cluster.plan(&next).pod.decision, Decision::Keep);
        cluster.settle(&next);
        let wanted = manifests(&next).into_iter().find(|it| it["kind"] == "CronJob");
        let live = cluster.each().find(|it| it["kind"] == "CronJob");
        assert_eq!(live.map(|it| &it["spec"]), wanted.as_ref().map(|it| &it["spec"]));
    }
    for _ in 0..4 {
        cluster.round(Goal::Purge, &spec(""));
        cluster.tick();
    }
    assert_eq!(Vec::from_iter(cluster.each().map(json::name)), [CLAIM]);
}

#[test]
fn a_failed_or_overdue_backup_is_a_problem_until_one_succeeds() {
    let mut cluster = FakeCluster::running(&spec(""));
    assert_eq!(problems(&cluster), "");
    let message = "Container restic for pod build/a-x failed with exit code 12 matching FailJob rule at index 0";
    add_job(
        &mut cluster,
        "a",
        &format!(
            "conditions: [{{type: Failed, status: 'True', message: {message}, lastTransitionTime: NOW}}]"
        ),
    );
    assert!(
        problems(&cluster)
            .contains("Job a failed: the password is wrong; run `kubectl -n build logs job/a`")
    );
    add_job(&mut cluster, "b", "completionTime: NOW");
    cluster.clock += 29 * 3600;
    assert_eq!(problems(&cluster), "");
    assert_eq!(
        cluster.plan(&spec("")).health.unwrap().last_backup.unwrap().age_seconds,
        Some(29 * 3600)
    );

    cluster.clock += 2 * 3600;
    assert!(problems(&cluster).contains("no backup has been made since"));
    let weekly = "0 2 * * 0".into();
    let nightly =
        std::mem::replace(&mut cluster.object("CronJob", CRON_JOB)["spec"]["schedule"], weekly);
    assert_eq!(problems(&cluster), "");
    cluster.object("CronJob", CRON_JOB)["spec"]["schedule"] = nightly;
    add_job(&mut cluster, "c", "completionTime: NOW");
    add_job(&mut cluster, "d", "{active: 1, ready: 0}");
    assert_eq!(problems(&cluster), "");
    cluster.clock += 1000;
    assert!(problems(&cluster).contains("Job d has not started"));
    cluster.object("CronJob", CRON_JOB)["spec"]["suspend"] = true.into();
    assert!(
        problems(&cluster).contains("is suspended")
            && problems(&cluster).contains("[backup-overdue]")
    );
}

#[test]
fn a_restart_waits_for_a_running_backup() {
    let mut cluster = FakeCluster::running(&spec(""));
    add_job(&mut cluster, "a", "{active: 1, ready: 1}");
    let edit = edited(&spec(""), "master: {priorityClassName: builds}");
    (0..8).for_each(|_| drop(cluster.reconcile(&edit)));
    let steps = steps(&cluster.plan(&edit)).join("\n");
    assert!(cluster.pods_created == 1 && steps.contains("wait Job a"), "{steps}");
    cluster.object("Job", "a")["status"] = json!({ "completionTime": cluster.now() });
    cluster.settle(&edit);
    assert_eq!(cluster.pods_created, 2);
}

#[test]
fn the_claim_of_the_backups_grows_by_its_own_size_and_never_shrinks() {
    let mut cluster = FakeCluster::running(&spec(""));
    cluster.object("PersistentVolumeClaim", CLAIM)["status"]["phase"] = "Bound".into();
    cluster.settle(&spec("size: 20Gi"));
    let claim = cluster.object("PersistentVolumeClaim", CLAIM);
    assert_eq!(claim["spec"]["resources"]["requests"]["storage"], "20Gi");
    let live = jenkube::Snapshot::from_live(
        &source(json!({ "apiVersion": "v1", "kind": "List", "items": cluster.objects() }))[0],
    );
    let planned = jenkube::plan(&source(spec("size: 10Gi")), &live, &Options::default());
    let shrinking = planned.diagnostics.iter().find(|it| it.message.contains("cannot shrink"));
    assert_eq!(shrinking.unwrap().path, "spec.persistence.backup.size");
}

#[test]
fn backup_now_refuses_a_repository_that_is_not_applied_yet() {
    let mut cluster = FakeCluster::running(&spec(""));
    let sources = source(spec("claim: other"));
    let target = reconcile::targets(&sources, &Options::default()).targets.remove(0);
    let simulator = Simulator::new(&mut cluster, Fault::default());
    let error = drive(Tasks::new(&simulator, &target).back_up(|_| {})).unwrap().unwrap_err();
    assert!(error.to_string().contains("names another repository"), "{error}");
}

#[test]
fn restore_from_says_that_it_leaves_a_used_home_alone_and_an_empty_block_settles() {
    let restoring = by_default("persistence: {backup: {}, restoreFrom: {}}");
    let mut cluster = FakeCluster::running(&spec(""));
    let notes = cluster.plan(&restoring).notes;
    assert!(notes.iter().any(|it| it.contains("run `jenkube restore`")), "{notes:?}");
    assert_eq!(cluster.apply_all(&restoring), "");
    assert_eq!(verdicts(&cluster.plan(&restoring)), [""; 0]);
}

#[test]
fn the_backup_reads_the_home_as_jenkins_sees_it_and_no_service_selects_it() {
    let rest = "{persistence: {subPath: home}, master: {securityContext: {runAsUser: 7, fsGroup: 8},
        volumes: [{name: jobs, persistentVolumeClaim: {claimName: jobs}}, {name: files, configMap: {name: a}}],
        containers: [{name: jenkins-master, volumeMounts: [
          {name: jobs, mountPath: /var/lib/jenkins/jobs}, {name: files, mountPath: /var/lib/jenkins/files}]}]}}";
    let rendered = manifests(edited(&spec("exclude: ['$(RESTIC_PASSWORD)']"), rest));
    let pod = &find(&rendered, "CronJob", "")["spec"]["jobTemplate"]["spec"]["template"];
    let restic = &pod["spec"]["containers"][0];
    let expected =
        "[{name: jenkins-home, mountPath: /var/lib/jenkins, subPath: home, readOnly: true},
        {name: jobs, mountPath: /var/lib/jenkins/jobs, readOnly: true}]";
    assert_eq!(json!(items(&restic["volumeMounts"])[..2]), yaml(expected));
    assert_eq!(items(&pod["spec"]["volumes"]).len(), 4);
    assert_eq!(restic["securityContext"]["runAsUser"], 7);
    assert_eq!(restic["args"][0], "--exclude=/var/lib/jenkins/**/$$(RESTIC_PASSWORD)");
    assert!(pod["metadata"]["labels"]["app"].is_null());

    let mut long = spec("");
    long["metadata"]["name"] = "a".repeat(40).into();
    assert_eq!(json::name(find(&manifests(long), "CronJob", "")).len(), 52);
}

#[test]
fn a_key_with_nothing_under_it_asks_for_backups() {
    let text = "apiVersion: jenkins.io/v1alpha2\nkind: Jenkins\nmetadata: {name: ci}\nspec:\n  persistence:\n    backup:\n";
    assert_eq!(json::name(find(&manifests(text), "CronJob", "")), CRON_JOB);
}

#[test]
fn pausing_takes_no_restart_and_holds_seed_jobs_back() {
    let seed = "seedJobs: [{id: a, repositoryUrl: 'https://example.com/a.git', repositoryBranch: main, targets: a.groovy}]";
    let clone = |paused| {
        edited(
            &by_default(&format!(
                "persistence: {{restoreFrom: {{paused: {paused}}}, backup: {{}}}}"
            )),
            seed,
        )
    };
    let mut cluster = FakeCluster::running(&clone(true));
    let has_seeded = |cluster: &FakeCluster| cluster.scripts_run.contains(&"add-agent".into());
    assert!(!has_seeded(&cluster));
    cluster.settle(&clone(false));
    assert!(has_seeded(&cluster) && cluster.pods_created == 1);
    let files = &cluster.object("ConfigMap", "jenkins-operator-init-configuration-ci")["data"];
    assert_eq!(files["paused"], "false");
}

#[test]
fn each_mistake_is_named_at_its_field() {
    let own_command = in_jenkins("command: [mine]");
    for (yaml, path) in [
        (
            "persistence: {backup: {repository: /backups, secret: a}}",
            "persistence.backup.repository",
        ),
        ("persistence: {backup: {repository: 's3:a/b'}}", "persistence.backup.secret"),
        (
            "persistence: {backup: {repository: 's3:a/b', secret: a, claim: b}}",
            "persistence.backup.claim",
        ),
        ("persistence: {backup: {claim: b, size: 1Gi}}", "persistence.backup.size"),
        ("persistence: {backup: {schedule: H 2 * * *}}", "persistence.backup.schedule"),
        ("persistence: {backup: {schedule: 0 24 * * *}}", "persistence.backup.schedule"),
        ("persistence: {backup: {schedule: 0 2 * *}}", "persistence.backup.schedule"),
        ("persistence: {backup: {timeZone: europe/oslo}}", "persistence.backup.timeZone"),
        ("persistence: {backup: {keep: {daily: -1}}}", "persistence.backup.keep.daily"),
        ("persistence: {backup: {exclude: ['/**']}}", "persistence.backup.exclude[0]"),
        ("persistence: {backup: {exclude: ['[a']}}", "persistence.backup.exclude[0]"),
        ("persistence: {backup: {repository: 's3:', secret: a}}", "persistence.backup.repository"),
        ("persistence: {existingClaim: a, backup: {claim: a}}", "persistence.backup.claim"),
        ("persistence: {backup: {}, accessModes: [ReadWriteOncePod]}", "persistence.backup"),
        ("persistence: {restoreFrom: {backup: yesterday}}", "persistence.restoreFrom.backup"),
        (
            &format!("{{persistence: {{restoreFrom: {{}}}}, {own_command}}}"),
            "persistence.restoreFrom",
        ),
        ("lifecycle: {rollbackTo: ../../jobs}", "lifecycle.rollbackTo"),
        (
            "{lifecycle: {rollbackTo: 20260102-030405}, master: {homeVolume: {emptyDir: {}}}}",
            "lifecycle.rollbackTo",
        ),
    ] {
        let errors = diagnostics(by_default(yaml)).into_iter().filter(|it| it.is_error());
        assert_eq!(Vec::from_iter(errors.map(|it| it.path)), [format!("spec.{path}")], "{yaml}");
    }
    assert_no_errors(&diagnostics(spec("schedule: '*/15 1-5,22 ? JAN-jun sat'")));
}

#[test]
fn a_home_gives_the_spec_of_its_version_and_plugins() {
    let settings = |text: &str| Source::new("config.xml", text);
    let manifest = "Manifest-Version: 1.0\r\nShort-Name: git\r\nPlugin-Version: 5.7.0-rc1.v0123456789abcdef0123456789abcdef0123456789abc\r\n def (private)\r\n";
    let import = |text, manifest: &str| {
        jenkube::import_home(
            &settings(text),
            &[Source::new("git.jpi", manifest)],
            30 << 30,
            &Options::default(),
        )
    };
    let home = "<?xml version='1.1'?>\r\n<hudson>\r\n  <version>2.504.3</version>\r\n</hudson>";
    let expected = "{persistence: {size: 90Gi, backup: {}}, master: {latestPlugins: false,
        containers: [{name: jenkins-master, image: 'docker.io/jenkins/jenkins:2.504.3'}],
        plugins: [{name: git, version: 5.7.0-rc1.v0123456789abcdef0123456789abcdef0123456789abcdef}]}}";
    assert_eq!(import(home, manifest).manifests[0]["spec"], yaml(expected));
    assert!(
        import("<project/>", manifest).diagnostics[0].message.contains("config.xml does not name")
    );
    assert!(import(home, "").diagnostics[0].message.contains("git.jpi does not name"));
}
