//! A first spec.

use super::manifests::validate;
use crate::diagnostic::{Diagnostic, Source};
use crate::model::Options;
use crate::spec::layout::DEFAULT_IMAGE;
use crate::spec::layout::GUESTS_ANNOTATION;
use crate::yaml::to_yaml;

/// A namespace's name has 63 characters at most, and `-agents` takes 7.
const LONGEST_OWNER: usize = 56;

/// The result of [`init`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Initial {
    /// The spec; empty if there is an error.
    pub text: String,
    /// Errors about the name, the host or the namespace.
    pub diagnostics: Vec<Diagnostic>,
}

/// A short, commented spec that is fit for production. With a `host`, it has an Ingress.
pub fn init(name: &str, host: Option<&str>, options: &Options) -> Initial {
    let namespace = options.namespace.as_deref();
    let owner = namespace.unwrap_or(name);
    let agents = scalar(&format!("{}-agents", &owner[..owner.floor_char_boundary(LONGEST_OWNER)]));
    let guests =
        namespace.map(|it| format!("  annotations:\n    {GUESTS_ANNOTATION}: {}\n", scalar(it)));
    let guests = guests.unwrap_or_default();
    let namespace =
        namespace.map(|it| format!("  namespace: {}\n", scalar(it))).unwrap_or_default();
    let ingress = match host {
        Some(host) => format!(
            "  ingress:
    host: {}
    tlsSecretName: {}  # Create this Secret, or have cert-manager issue it.",
            scalar(host),
            scalar(&format!("{name}-tls"))
        ),
        None => "  # ingress: {host: jenkins.example.com, tlsSecretName: jenkins-tls}".into(),
    };
    let name = scalar(name);
    let text = format!(
        "# `jenkube plan FILE` shows what an edit will do, and `jenkube apply FILE` does it.
apiVersion: jenkins.io/v1alpha2
kind: Jenkins
metadata:
  name: {name}
{namespace}spec:
  persistence:
    size: 20Gi  # Jobs and build history. The claim can grow, but not shrink.
    # Each night, to a second claim. To outlast the cluster, add a `repository` and its `secret`.
    backup: {{}}
{ingress}
  agents:
    namespace: {agents}  # From there, a build cannot mount Jenkins' home or Secrets.
  master:
    containers:
      - name: jenkins-master
        image: {DEFAULT_IMAGE}
        resources:
          requests: {{cpu: 1, memory: 2Gi}}
          limits: {{memory: 2Gi}}
    # Pipeline, Git, Kubernetes agents, Job DSL and Configuration as Code are installed already.
    # Add others by name, and pin them all with `jenkube plugins lock FILE --write`.
    plugins: []
  configurationAsCode:  # An edit of these files does not restart Jenkins.
    inline:
      jenkins.yaml: |
        jenkins:
          systemMessage: This Jenkins is managed with jenkube.
---
apiVersion: v1
kind: Namespace
metadata:
  name: {agents}
  labels:
    pod-security.kubernetes.io/enforce: baseline  # No build gets at its node.
{guests}"
    );
    let mut diagnostics = validate(&[Source::new("<init>", &text)], options).diagnostics;
    diagnostics.retain(Diagnostic::is_error);
    Initial { text: if diagnostics.is_empty() { text } else { String::new() }, diagnostics }
}

/// On one line, and in quotes if it needs them.
fn scalar(text: &str) -> String {
    let plain = to_yaml(&serde_json::json!({ "a": text }));
    if plain == format!("a: {text}\n") { text.into() } else { crate::json::to_json(&text.into()) }
}
