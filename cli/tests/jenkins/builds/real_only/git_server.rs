//! A Git server in the cluster. Its one repository has a Job DSL script, a shared library and a Jenkinsfile.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use super::guides::blocks;
use crate::installation::*;

pub(super) const HOST: &str = "git.build.svc.cluster.local";
const JOB_DSL: &str = "pipelineJob('made') { definition { cps { sandbox(true); script('''
    node { sh 'git clone --quiet https://git.build.svc.cluster.local:8443/jobs cloned; ls cloned' }''') } } }";

/// Starts the server, and returns the folder with its keys.
pub(super) fn start_git_server(jenkins: &Installation) -> PathBuf {
    let folder = jenkins.cluster.path("git");
    jenkube_testbed::self_signed(&folder, &[HOST]);
    for key in ["host", "client"] {
        let mut generate = Command::new("ssh-keygen");
        generate.args(["-q", "-t", "ed25519", "-N", "", "-C", "", "-f"]).arg(folder.join(key));
        assert!(generate.status().unwrap().success());
    }
    fs::write(folder.join("made.groovy"), JOB_DSL).unwrap();
    let [step, pipeline] = blocks("shared-library", "groovy");
    fs::write(folder.join("greet.groovy"), step).unwrap();
    fs::write(folder.join("Jenkinsfile"), pipeline).unwrap();
    fs::write(folder.join("server.sh"), include_str!("git-server.sh")).unwrap();
    let path = folder.display();
    jenkins.kubectl(&format!("create configmap git --from-file={path}"), "");
    jenkins.kubectl(&format!("create configmap ca --from-file={path}/certificate.pem"), "");
    jenkins.kubectl(&format!("create secret generic key --from-literal=username=jenkins --from-file=privateKey={path}/client"), "");
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "git", "labels": { "app": "git" } },
        "spec": {
            "volumes": [{ "name": "files", "configMap": { "name": "git" } }],
            "containers": [{
                "name": "git", "image": "jenkins/inbound-agent", "command": ["bash", "/etc/git/server.sh", "start"],
                "ports": [{ "containerPort": 2222 }, { "containerPort": 8443 }],
                "volumeMounts": [{ "name": "files", "mountPath": "/etc/git" }],
            }],
        },
    });
    jenkins.kubectl("apply -f -", &pod.to_string());
    jenkins.kubectl("wait --for=condition=Ready pod/git", "");
    jenkins.kubectl("expose pod git", "");
    folder
}
