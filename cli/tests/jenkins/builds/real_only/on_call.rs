//! What people are paged for shows in `status`, the resource, a metric and a notification, and goes when it is mended.

use std::path::PathBuf;
use std::process::Command;

use jenkube_testbed::{Webhook, wait_until};
use serde_json::json;

use super::git_server::{HOST, start_git_server};
use crate::installation::Installation;
use crate::world::*;

const PAGER: &str = "notifications: [{name: pager, level: warning, slack: {webHookURLSecretKeySelector: {secret: {name: chat}, key: url}}}]";
/// Makes each build in the queue an hour older, so that the test need not wait for minutes.
const AGES_THE_QUEUE: &str = "j.queue.buildableItems.each { item ->
    hudson.model.Queue.BuildableItem.getField('buildableStartMilliseconds').with {
        it.accessible = true; it.setLong(item, System.currentTimeMillis() - 3600000) } }.size()";

struct OnCall<'a> {
    jenkins: &'a Installation,
    controller: Running<'a>,
    chat: Webhook,
}

impl<'a> OnCall<'a> {
    fn start(jenkins: &'a Installation) -> Self {
        let chat = Webhook::start();
        jenkins.kubectl(&format!("create secret generic chat --from-literal=url={}", chat.url), "");
        let controller =
            jenkins.spawn("run --listen=127.0.0.1:0 --log-format=json --ask-every=3s", "");
        controller.wait_for("leading");
        Self { jenkins, controller, chat }
    }

    /// Whether the resource, the metrics and the last notification each have this problem.
    fn channels(&self, code: &str) -> [bool; 3] {
        let resource = self.jenkins.get("jenkins/ci")["status"]["problemCodes"].to_string();
        [resource, self.controller.fetch("/metrics"), self.chat.last()].map(|it| it.contains(code))
    }

    #[track_caller]
    fn shows(&self, code: &str, words: &str) {
        wait_until(&format!("{code} shows"), || self.channels(code) == [true; 3]);
        let status = self.jenkins.run("status ci --exit-code", "");
        println!("{}", status.says(3, &format!("[{code}] (began ")).says(3, words).output);
    }

    #[track_caller]
    fn goes(&self, code: &str) {
        wait_until(&format!("{code} goes"), || {
            self.channels(code) == [false; 3] && self.chat.last().contains("is ready")
        });
        self.jenkins.run("status ci --exit-code", "").says(0, "build/ci is ready");
    }
}

/// A small file system in place of the home's claim. Mounting one takes root.
struct SmallDisk(PathBuf);

impl SmallDisk {
    fn at(folder: PathBuf) -> Self {
        let mounted = Command::new("mount")
            .args(["-t", "tmpfs", "-o", "size=1g", "tmpfs"])
            .arg(&folder)
            .status();
        assert!(
            mounted.unwrap().success(),
            "this test mounts a small disk, and so has to run as root"
        );
        Self(folder)
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

#[test]
#[ignore = "starts a real Jenkins: run `cargo xtask e2e`"]
fn a_full_home_a_quota_an_agent_that_cannot_connect_a_failed_seed_job_and_security_that_is_off() {
    let jenkins = Installation::with_crd(true);
    let _disk = SmallDisk::at(jenkins.machine.claim("jenkins-operator-home-ci"));
    start_git_server(&jenkins);
    let on_call = OnCall::start(&jenkins);
    let spec = |rest: &str| {
        let mount = "volumeMounts: [{name: ca, mountPath: /var/jenkins/certificates}]";
        by_default(
            mount,
            "volumes: [{name: ca, configMap: {name: ca}}]",
            &format!("{PAGER}, {rest}"),
        )
    };
    jenkins.apply(&spec(""));
    let healthy = jenkins
        .run("doctor ci", "")
        .says(0, "the template `default` has connected")
        .says(0, "plugins (");
    assert!(!healthy.output.contains("Reverse Proxy"), "{}", healthy.output);

    jenkins.shell("cat /dev/zero >$JENKINS_HOME/filler || true");
    on_call.shows("disk-full", "Disk:      100% used");
    jenkins.shell("rm $JENKINS_HOME/filler");
    on_call.goes("disk-full");

    let queue = |job: &str| {
        jenkins.schedule(job, "node { echo 'built' }");
        wait_until("the build waits for an agent", || jenkins.value(AGES_THE_QUEUE) == 1);
    };
    jenkins.kubectl("create quota small --hard=requests.memory=1Mi", "");
    wait_until("the quota counts", || {
        jenkins.get("resourcequotas/small")["status"]["used"].is_object()
    });
    queue("refused");
    on_call.shows("builds-waiting", "a quota or a policy refuses the Pods of their agents");
    on_call.shows("agents-refused", "exceeded quota");
    jenkins.kubectl("delete quota small", "");
    jenkins.log_of_success("refused");
    on_call.goes("agents-refused");

    // Jenkins' own image has no agent in it.
    let template = json!({ "name": "default", "spec": { "containers": [{ "name": "jnlp", "image": "jenkins/jenkins", "command": ["sleep", "3600"] }] } });
    jenkins.apply(&spec(&format!("agents: {{templates: [{template}]}}")));
    let sick = jenkins
        .run("doctor ci --agent-timeout=10s", "")
        .says(1, "the agent in it does not connect");
    println!("{}", sick.output);
    queue("offline");
    on_call.shows("agents-offline", "do not connect");
    jenkins.apply(&spec(""));
    jenkins.kubectl("delete pods -l jenkube.io/agent-of --wait=false", "");
    jenkins.log_of_success("offline");
    on_call.goes("agents-offline");

    let seeded = |branch: &str| {
        let url = format!("https://{HOST}:8443/jobs");
        spec(&format!(
            "seedJobs: [{{id: a, repositoryUrl: '{url}', repositoryBranch: {branch}, targets: '*.groovy'}}]"
        ))
    };
    jenkins.run("apply FILE --yes", &seeded("none")).says(1, "[seed-job-failed]");
    on_call.shows("seed-job-failed", "the branch does not exist");
    jenkins.apply(&seeded("main"));
    on_call.goes("seed-job-failed");

    let authorize = |strategy: &str| {
        jenkins.value(&format!("j.with {{ it.authorizationStrategy = {strategy}; 0 }}"))
    };
    authorize("hudson.security.AuthorizationStrategy.UNSECURED");
    on_call.shows("jenkins-open", "an anonymous visitor is an administrator");
    authorize(
        "new hudson.security.FullControlOnceLoggedInAuthorizationStrategy(allowAnonymousRead: false)",
    );
    on_call.goes("jenkins-open");
}
