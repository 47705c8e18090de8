//! The files of Configuration as Code in the ConfigMaps that stand beside a Jenkins resource.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::bundle::Bundle;
use super::{ValidJenkins, scripts};
use crate::diagnostic::{Code, Diagnostic, in_file_order};
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::model::script_types::CASC;
use crate::read::Document;
use crate::read::inline::{self, InlineFile};
use crate::spec::{Customization, Master};
use crate::yaml::{Finding, Place};

/// Collects both sides, because a ConfigMap may come before or after the Jenkins that lists it.
#[derive(Default)]
pub(crate) struct ConfigMaps<'a> {
    /// Each with its namespace.
    by_name: BTreeMap<String, Vec<(String, Document<'a>)>>,
    readers: Vec<Reader>,
}

/// A Jenkins that has `configurations`.
struct Reader {
    namespace: String,
    master: Master,
    declared: Customization,
}

impl<'a> ConfigMaps<'a> {
    /// `object` is the value of `document`.
    pub(crate) fn note_object(&mut self, object: &Value, document: Document<'a>) {
        if object.kind() == Kind::CONFIG_MAP.name && object["apiVersion"] == "v1" {
            let named = self.by_name.entry(object.name().into()).or_default();
            named.push((object.namespace().into(), document));
        }
    }

    pub(crate) fn note_jenkins(&mut self, jenkins: &ValidJenkins) {
        let declared = &jenkins.spec.configuration_as_code;
        if !declared.configurations.is_empty() {
            self.readers.push(Reader {
                namespace: jenkins.namespace.clone().unwrap_or_default(),
                master: jenkins.spec.master.clone(),
                declared: declared.clone(),
            });
        }
    }

    /// Reports a mistake once, however many Jenkins list its ConfigMap.
    pub(crate) fn check(&self, lenient: bool, diagnostics: &mut Vec<Diagnostic>) {
        let mut reported = BTreeSet::new();
        for reader in &self.readers {
            let mut bundle = reader.inline_files();
            let mut found = Vec::new();
            let mut seen = BTreeSet::new();
            for listed in &reader.declared.configurations {
                if seen.insert(listed.name.as_str())
                    && let Some(config_map) = self.find(&reader.namespace, &listed.name)
                {
                    let first = found.len();
                    config_map.inspect(lenient, &mut found, |root| {
                        check_files(&listed.name, root, &mut bundle);
                    });
                    in_file_order(&mut found[first..]);
                }
            }
            for diagnostic in found {
                let Diagnostic { file, line, severity, message, .. } = &diagnostic;
                if reported.insert(format!("{file:?} {line:?} {severity:?} {message}")) {
                    diagnostics.push(diagnostic);
                }
            }
        }
    }

    /// A namespace that is left out can become any.
    fn find(&self, namespace: &str, name: &str) -> Option<&Document<'a>> {
        let named = self.by_name.get(name)?;
        let exact = named.iter().find(|(own, _)| own == namespace);
        let possible = || named.iter().find(|(own, _)| own.is_empty() || namespace.is_empty());
        exact.or_else(possible).map(|(_, config_map)| config_map)
    }
}

impl Reader {
    /// Those were checked with the resource.
    fn inline_files(&self) -> Bundle<'_> {
        let mut bundle = Bundle::new(&self.master);
        for (name, text) in &self.declared.inline {
            if let Some(root) = inline::parse(text) {
                bundle.add(name, root);
            }
        }
        bundle
    }
}

fn check_files(name: &str, config_map: &Place<'_>, bundle: &mut Bundle<'_>) {
    let data = config_map.key("data");
    for entry in data.node().map_or(&[][..], |it| it.entries()) {
        let is_read = CASC.endings.iter().any(|ending| entry.key.ends_with(ending));
        let Some(text) = entry.value.text().filter(|_| is_read) else { continue };
        let at = data.key(&entry.key);
        match inline::parse(text) {
            Some(root) => {
                bundle.check(&InlineFile { name: &format!("{name}/{}", entry.key), root, at });
            }
            None => scripts::check_form(text, &at, report_flaw),
        }
    }
}

/// Jenkins accepts a key that a file repeats, so that must not stop a ConfigMap which is in use.
fn report_flaw<'a>(at: &Place<'a>, code: Code, message: String) -> Finding<'a> {
    if code == Code::DuplicateKey {
        at.warning(code, message)
    } else {
        at.strict_error(code, message)
    }
}
