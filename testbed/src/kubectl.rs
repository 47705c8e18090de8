//! What the tests do with kubectl.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::{ControlPlane, wait_until};

impl ControlPlane {
    /// The address at which plain HTTP reaches the API server with the named kubeconfig.
    pub(crate) fn kubectl_proxy(&self, kubeconfig: &str) -> String {
        let arguments = ["proxy", "--port=0", "--reject-paths=^$", "--kubeconfig", kubeconfig];
        let mut proxy = self.kubectl_command(&arguments).stderr(Stdio::null()).spawn().unwrap();
        let mut greeting = String::new();
        let read = BufReader::new(proxy.stdout.as_mut().unwrap()).read_line(&mut greeting);
        self.processes().push(("kubectl", proxy));
        read.unwrap();
        greeting.split_whitespace().last().unwrap().into()
    }

    fn kubectl_command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("kubectl");
        command.args(["--kubeconfig=admin", "--cache-dir=cache"]).args(arguments);
        command.current_dir(self.path(""));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Standard output, or standard error if kubectl failed.
    pub fn try_kubectl(&self, arguments: &[&str], input: &str) -> Result<String, String> {
        let mut kubectl = self.kubectl_command(arguments).spawn().expect("kubectl is on PATH");
        kubectl.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = kubectl.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    /// Runs kubectl, which must succeed.
    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str], input: &str) -> String {
        match self.try_kubectl(arguments, input) {
            Ok(output) => output,
            Err(error) => panic!("kubectl {arguments:?}: {error}"),
        }
    }

    /// Returns once their kinds are served.
    pub fn install_crds(&self, definitions: &str) {
        self.kubectl(&["apply", "--filename=-"], definitions);
        // Discovery, by which kubectl finds a kind, lags behind the CRD's own condition.
        let names =
            self.kubectl(&["get", "crd", "--output=jsonpath={.items[*].metadata.name}"], "");
        let is_served = |name| self.try_kubectl(&["get", name], "").is_ok();
        wait_until("the CRDs are served", || names.split_whitespace().all(is_served));
    }

    /// Serves a kind of another project's, with a schema that takes anything.
    pub fn serve_kind(&self, api_version: &str, kind: &str) {
        let ((group, version), plural) =
            (api_version.split_once('/').unwrap(), kind.to_lowercase() + "s");
        let schema = json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true });
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {
                "name": format!("{plural}.{group}"),
                "annotations": { "api-approved.kubernetes.io": "unapproved" },
            },
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": { "kind": kind, "plural": plural },
                "versions": [
                    { "name": version, "served": true, "storage": true, "schema": { "openAPIV3Schema": schema } },
                ],
            },
        });
        self.install_crds(&definition.to_string());
    }
}
