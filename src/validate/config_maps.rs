//! The files of Configuration as Code in the ConfigMaps that stand beside a Jenkins resource.

use std::collections::{BTreeMap, BTreeSet};

use super::ValidJenkins;
use super::bundle::Bundle;
use crate::diagnostic::Diagnostic;
use crate::k8s::Identity;
use crate::model::script_types::CASC;
use crate::read::Document;
use crate::read::inline::{self, InlineFile};
use crate::spec::{Customization, Master};
use crate::yaml::Place;

/// Collects both sides, because a ConfigMap may come before or after the Jenkins that lists it.
#[derive(Default)]
pub(crate) struct ConfigMaps<'a> {
    by_name: BTreeMap<String, Document<'a>>,
    readers: Vec<Reader>,
}

/// A Jenkins that has `configurations`.
struct Reader {
    namespace: String,
    master: Master,
    declared: Customization,
}

impl<'a> ConfigMaps<'a> {
    pub(crate) fn note_config_map(&mut self, identity: Identity<'_>, config_map: Document<'a>) {
        self.by_name.insert([identity.namespace, identity.name].join("/"), config_map);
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
            for config_map in self.listed_by(reader) {
                config_map.inspect(lenient, &mut found, |root| check_files(root, &mut bundle));
            }
            for diagnostic in found {
                let file = diagnostic.file.as_deref().unwrap_or_default();
                let line = diagnostic.line.unwrap_or_default();
                if reported.insert(format!("{file}:{line}: {}", diagnostic.message)) {
                    diagnostics.push(diagnostic);
                }
            }
        }
    }

    /// A ConfigMap that names no namespace goes where Jenkins goes.
    fn listed_by(&self, reader: &Reader) -> Vec<&Document<'a>> {
        let mut seen = BTreeSet::new();
        let names = reader.declared.configurations.iter().map(|listed| listed.name.as_str());
        let get = |namespace: &str, name: &str| self.by_name.get(&[namespace, name].join("/"));
        let distinct = names.filter(|name| seen.insert(*name));
        distinct.filter_map(|name| get(&reader.namespace, name).or_else(|| get("", name))).collect()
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

fn check_files(config_map: &Place<'_>, bundle: &mut Bundle<'_>) {
    let data = config_map.key("data");
    for entry in data.node().map_or(&[][..], |it| it.entries()) {
        let name = &*entry.key;
        if CASC.endings.iter().any(|ending| name.ends_with(ending))
            && let Some(root) = entry.value.text().and_then(inline::parse)
        {
            bundle.check(&InlineFile { name, root, at: data.key(name) });
        }
    }
}
