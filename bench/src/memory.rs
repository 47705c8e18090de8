//! What a real Jenkins with the default plugins uses outside its heap.

use jenkube_testbed::{ControlPlane, Kubelet, wait_until};
use serde_json::json;

use crate::measure::{Budget, report};
use crate::restart::{apply, real_machine};

const HEAP_MEBIBYTES: f64 = 1536.0;
/// The whole heap is resident from the start, so that the rest of the resident memory is outside it.
/// The first two flags undo those by which the tests start Java faster.
const OPTIONS: &str =
    "-XX:TieredStopAtLevel=4 -XX:-UseSerialGC -XX:+UseG1GC -Xms1536m -Xmx1536m -XX:+AlwaysPreTouch";
/// Runs 100 Pipelines, ten at a time, and opens the pages of each. Files that Java maps can be dropped, and do not count.
const WORKS: &str = r#"Thread.start {
    def j = Jenkins.get()
    while (j.initLevel != hudson.init.InitMilestone.COMPLETED) { sleep 50 }
    hudson.security.ACL.impersonate(hudson.security.ACL.SYSTEM)
    def note = { when -> System.out.println when + new File('/proc/self/status').readLines().find { it.startsWith('RssAnon') } }
    note 'Idle '
    j.numExecutors = 10
    j.mode = hudson.model.Node.Mode.NORMAL
    def type = { j.pluginManager.uberClassLoader.loadClass('org.jenkinsci.plugins.workflow.' + it) }
    def jobs = (1..10).collect { j.createProject(type('job.WorkflowJob'), "job-$it") }
    jobs*.definition = type('cps.CpsFlowDefinition').newInstance("node('built-in') { for (int i = 0; i < 10; i++) { echo 'step ' + i } }", true)
    def login = ['user', 'password'].collect { new File('/var/jenkins/operator-credentials', it).text }.join(':').bytes.encodeBase64()
    10.times {
        jobs*.scheduleBuild2(0)*.get().each { assert it.result.toString() == 'SUCCESS' : it.log }
        for (page in ['', 'manage/'] + jobs.collectMany { [it.url, it.lastBuild.url + 'console'] }) {
            new URL('http://127.0.0.1:8080/' + page).getText(requestProperties: [Authorization: "Basic $login".toString()])
        }
    }
    note 'Busy '
}"#;

pub(crate) fn outside_the_heap() {
    let cluster = ControlPlane::start();
    cluster.start_controllers();
    let kubelet = Kubelet::on(&cluster, Some(real_machine()));
    let container =
        json!({ "name": "jenkins-master", "env": [{ "name": "JAVA_OPTS", "value": OPTIONS }] });
    let scripts = json!({ "inline": { "work.groovy": WORKS } });
    apply(
        &cluster,
        &format!("master: {{containers: [{container}]}}, groovyScripts: {scripts}"),
        &[],
    );
    let log = || kubelet.sandbox("build", "jenkins-ci-0").unwrap().log("jenkins-master");
    for (label, when) in [("Idle", "after the start"), ("Busy", "after 100 builds")] {
        let kibibytes = || {
            let log = log();
            assert!(!log.contains("died unexpectedly"), "{log}");
            log.split_once(&format!("{label} RssAnon:"))?
                .1
                .split_whitespace()
                .next()?
                .parse::<f64>()
                .ok()
        };
        wait_until(when, || kibibytes().is_some());
        let outside = kibibytes().unwrap() / 1024.0 - HEAP_MEBIBYTES;
        report(&format!("outside the heap, {when}"), outside, "MiB", Budget::AtMost(512.0));
    }
}
