//! What the tests do to the Jenkins `ci` of a namespace, and what they ask about it.

use serde_json::Value;

use crate::namespace::{Finished, Namespace, text, wait_for};

/// A Pod, as it was when it was read.
pub(crate) struct Pod(pub(crate) Value);

impl Namespace {
    /// Runs a command of jenkube's, such as `apply --yes`, on the spec.
    pub(crate) fn with_spec(&self, line: &str, spec: &Value) -> Finished {
        let file = self.write("ci.json", &spec.to_string());
        let finished = self.jenkube(&line.split(' ').chain([&*file]).collect::<Vec<_>>());
        println!("$ jenkube {line}\n{}", finished.stderr);
        finished
    }

    /// Applies the spec, and returns the Pod, which is ready by then.
    #[track_caller]
    pub(crate) fn apply(&self, spec: &Value) -> Pod {
        self.with_spec("apply --yes", spec).succeeded();
        let pod = self.pod().expect("`apply` has left no Pod");
        assert!(pod.is_ready(), "`apply` has left a Pod that is not ready: {}", pod.0["status"]);
        pod
    }

    /// Checks that jenkube finds Jenkins ready, and nothing left to do.
    #[track_caller]
    pub(crate) fn assert_settled(&self, spec: &Value) {
        self.with_spec("status --exit-code", spec).succeeded();
    }

    /// Returns Jenkins' Pods, those that have ended included.
    pub(crate) fn pods(&self) -> Vec<Pod> {
        self.list("pods", "--selector=jenkins-cr=ci").into_iter().map(Pod).collect()
    }

    /// Returns the Pod that has not ended and is not being deleted.
    pub(crate) fn pod(&self) -> Option<Pod> {
        self.pods().into_iter().find(|Pod(pod)| {
            pod["metadata"]["deletionTimestamp"].is_null()
                && matches!(text(&pod["status"]["phase"]), "Pending" | "Running")
        })
    }

    #[track_caller]
    pub(crate) fn wait_for_pod(&self, what: &str, holds: impl Fn(&Pod) -> bool) -> Pod {
        wait_for(what, || self.pod().filter(&holds))
    }

    /// Runs a script of bash in the Jenkins container.
    pub(crate) fn exec(&self, pod: &Pod, script: &str) -> Finished {
        let container = "--container=jenkins-master";
        self.try_kubectl(&["exec", pod.name(), container, "--", "bash", "-euc", script])
    }

    /// Has Jenkins answer 503 to every request, as "Reload Configuration from Disk" does.
    pub(crate) fn begin_loading(&self, pod: &Pod) {
        self.serve(pod, "new hudson.util.HudsonIsLoading()");
    }

    pub(crate) fn end_loading(&self, pod: &Pod) {
        self.serve(pod, "jenkins.model.Jenkins.get()");
    }

    fn serve(&self, pod: &Pod, app: &str) {
        let groovy =
            format!("jenkins.model.Jenkins.get().servletContext.setAttribute('app', {app})");
        let script = format!("bash /var/jenkins/scripts/run-script.sh <<<\"{groovy}\"");
        let printed = self.exec(pod, &script).succeeded();
        assert_eq!(printed.trim(), "", "the script has failed");
    }

    pub(crate) fn events_of(&self, pod: &Pod) -> String {
        self.events(&format!("involvedObject.uid={}", pod.uid()))
    }
}

impl Pod {
    pub(crate) fn name(&self) -> &str {
        text(&self.0["metadata"]["name"])
    }

    pub(crate) fn uid(&self) -> &str {
        text(&self.0["metadata"]["uid"])
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.container()["ready"] == true
    }

    pub(crate) fn restarts(&self) -> u64 {
        self.container()["restartCount"].as_u64().unwrap_or_default()
    }

    /// Returns the status of the Jenkins container, or null if that has none yet.
    pub(crate) fn container(&self) -> &Value {
        let mut all = self.0["status"]["containerStatuses"].as_array().into_iter().flatten();
        all.find(|it| it["name"] == "jenkins-master").unwrap_or(&Value::Null)
    }
}
