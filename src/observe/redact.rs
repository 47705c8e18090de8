//! Which credentials to look for in text from a cluster.

use serde_json::Value;

use super::context::Context;
use super::live::LiveWorkload;
use super::snapshot::Snapshot;
use crate::diagnostic::printable;
use crate::hide::Redactor;
use crate::json::{ValueExt, to_value};
use crate::k8s::Kind;
use crate::render::configuration;
use crate::render::restic::RESTORE_CONTAINER;
use crate::spec::layout::OPERATOR_USER;

impl Snapshot {
    /// `text` without any value of a Secret in this snapshot, and with control characters other
    /// than line breaks and tabs spelt out.
    pub fn redact(&self, text: &str) -> String {
        redacted(&self.redactor(OPERATOR_USER), text)
    }

    /// `account` stays readable, like the default one, which is part of the name of every object.
    fn redactor(&self, account: &str) -> Redactor<'_> {
        let mut redactor = Redactor::default();
        self.objects.iter().for_each(|object| redactor.keep(object.name()));
        for secret in self.objects.iter().filter(|object| object.kind() == "Secret") {
            for (key, encoded) in secret["data"].fields() {
                let value = secret.secret_text(key).unwrap_or_default();
                if value != OPERATOR_USER && value != account {
                    redactor.add_secret(&value);
                    // Four digits of base64 stand for three bytes, which are too few to hide.
                    redactor.add_secret(if encoded.text().len() > 4 { encoded.text() } else { "" });
                }
            }
        }
        redactor
    }
}

impl Context<'_> {
    /// A setting without any value of a Secret. Permissions name the administrator, so that name stays.
    pub(crate) fn redact_secrets(&self, text: &str) -> String {
        self.snapshot.redactor(&super::inspection::account(self)).redact(text)
    }

    /// The same, and without what a plan would hide of the spec, the Pod and the user's scripts.
    pub(crate) fn redact(&self, text: &str) -> String {
        let mut redactor = self.snapshot.redactor(OPERATOR_USER);
        if !self.options.show_values && !text.is_empty() {
            let sources = configuration::sources(self.jenkins).into_iter();
            let users = sources.filter(|it| it.config_map != self.layout().base_configuration());
            let scripts = users.filter_map(|it| self.get(Kind::CONFIG_MAP, &it.config_map));
            let live = LiveWorkload::find(self);
            let objects = scripts.chain(live.all()).cloned();
            objects.for_each(|object| redactor.add_values_of(without_own_script(object)));
            redactor.add_values_of(to_value(&self.jenkins.spec));
        }
        redacted(&redactor, text)
    }
}

/// The script of `restoreFrom` holds no credential, and its words are those of its messages.
fn without_own_script(mut object: Value) -> Value {
    for pod in ["/spec", "/spec/template/spec"] {
        let first = object.pointer_mut(&format!("{pod}/initContainers/0"));
        if let Some(restore) = first.filter(|it| it["name"] == RESTORE_CONTAINER) {
            restore["command"].take();
            restore["args"].take();
        }
    }
    object
}

fn redacted(redactor: &Redactor<'_>, text: &str) -> String {
    let text = redactor.redact(text);
    let lines = text.lines().map(|line| printable(&line.replace('\t', "    ")));
    lines.collect::<Vec<_>>().join("\n")
}
