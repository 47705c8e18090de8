//! The mistakes in Configuration as Code that show without a Jenkins.

use std::collections::BTreeSet;

use crate::diagnostic::{Code, closest, quoted};
use crate::hide::configuration::{Literal, literal_secret};
use crate::read::inline::{self, InlineFile};
use crate::spec::casc_keys::{self, ROOTS};
use crate::spec::{JenkinsSpec, Master};
use crate::yaml::{Entry, Node, Place};

/// Keys that people put at the root, after the root key that they belong under.
const MISPLACED: [(&str, &str); 3] = [
    (
        "jenkins",
        "authorizationStrategy clouds crumbIssuer globalNodeProperties labelString markupFormatter \
         nodes numExecutors proxy securityRealm systemMessage views",
    ),
    ("unclassified", "globalLibraries location mailer"),
    ("security", "apiToken scriptApproval"),
];

pub(super) fn check(spec: &JenkinsSpec, at: &Place<'_>) {
    let mut bundle = Bundle::new(&spec.master);
    for file in inline::files(spec, at) {
        bundle.check(&file);
    }
}

/// The files that one Jenkins reads, as far as they have been seen.
pub(super) struct Bundle<'m> {
    master: &'m Master,
    /// The name and the content of each.
    files: Vec<(String, Node)>,
    missing_plugins: BTreeSet<&'static str>,
}

impl<'m> Bundle<'m> {
    pub(super) fn new(master: &'m Master) -> Self {
        Self { master, files: Vec::new(), missing_plugins: BTreeSet::new() }
    }

    /// Adds a file that has been checked already.
    pub(super) fn add(&mut self, name: &str, root: Node) {
        self.files.push((name.into(), root));
    }

    /// Checks a file by itself and against the earlier ones, and adds it.
    pub(super) fn check(&mut self, file: &InlineFile<'_>) {
        for entry in file.root.entries() {
            root_key(entry, self.master, file);
        }
        inline::each_entry(&file.root, &mut |path, parent, entry| {
            plugin(path, entry, self.master, file, &mut self.missing_plugins);
            secret(parent, entry, file);
        });
        if let Some(is_sure) = refuses_conflicts(self.master) {
            // Comparing each pair would be slow for thousands of files.
            for (name, earlier) in self.files.iter().rev().take(100) {
                conflicts("", (earlier, name), (&file.root, file), is_sure);
            }
        }
        self.add(file.name, file.root.clone());
    }
}

fn root_key(entry: &Entry, master: &Master, file: &InlineFile<'_>) {
    let key = &*entry.key;
    let may_be_a_plugins = || {
        let name = key.to_ascii_lowercase();
        may_have_other_plugins(master) || master.all_plugins().any(|it| it.name.contains(&name))
    };
    if key.starts_with("x-") || ROOTS.iter().any(|root| root.eq_ignore_ascii_case(key)) {
        return;
    }
    let at = file.place(entry.key_span);
    let message = format!("Configuration as Code has no root key {}", quoted(key));
    let parent = MISPLACED.iter().find(|(_, keys)| keys.split_whitespace().any(|it| it == key));
    match (closest(key, ROOTS), parent) {
        (_, Some((root, _))) => {
            at.strict_error(Code::UnknownRootKey, message).help(format!("put it under `{root}`"))
        }
        (Some(meant), _) => {
            at.strict_error(Code::UnknownRootKey, message).suggest(key, || Some(meant));
        }
        _ if may_be_a_plugins() => {}
        _ => at
            .warning(Code::UnknownRootKey, message + ", unless a plugin adds it")
            .help("run `jenkube rehearse FILE` to ask Jenkins; a key for anchors starts with `x-`"),
    }
}

/// An image that is not Jenkins' own may have any plugin, and an init container may bring any.
fn may_have_other_plugins(master: &Master) -> bool {
    master.skip_plugins || !master.has_official_image() || !master.init_containers.is_empty()
}

/// Warns once of each plugin.
fn plugin(
    path: &[&str],
    entry: &Entry,
    master: &Master,
    file: &InlineFile<'_>,
    missing: &mut BTreeSet<&'static str>,
) {
    let Some(providers) = casc_keys::providers(path) else { return };
    let needed = providers.split(' ').next().unwrap_or_default();
    let may_have_it =
        may_have_other_plugins(master) || providers.split(' ').any(|name| master.has_plugin(name));
    if !may_have_it && missing.insert(needed) {
        let message = format!("{} needs the plugin `{needed}`", quoted(&path.join(".")));
        file.place(entry.key_span)
            .warning(Code::MissingPlugin, message)
            .help("add it to `spec.master.plugins`");
    }
}

fn secret(parent: &Node, entry: &Entry, file: &InlineFile<'_>) {
    let Some(text) = entry.value.text().filter(|_| !entry.value.is_null()) else { return };
    let inside = || inline::has_a_secret_inside(text).then_some(Literal::Plain);
    let found = literal_secret(&entry.key, text, &|key| parent.text_of(key)).or_else(inside);
    let Some(found) = found else { return };
    let key = quoted(&entry.key);
    let (code, message) = match found {
        Literal::Plain => (
            Code::PlainSecret,
            format!("{key} holds a secret in plain text, which goes into a ConfigMap"),
        ),
        Literal::Encrypted => (
            Code::EncryptedValue,
            format!("only the Jenkins that encrypted {key} can read it, and a new home cannot"),
        ),
    };
    file.place(entry.key_span).warning(code, message).help(
        "write `${NAME}` here, and put the key `NAME` into a Secret of `spec.configurationAsCode.secrets`",
    );
}

/// `None` if a later file may override an earlier one. False if the spec does not show the setting.
fn refuses_conflicts(master: &Master) -> Option<bool> {
    let jenkins = master.jenkins()?;
    let is_chosen = jenkins.env.iter().any(|variable| {
        let value = variable.value.as_deref().unwrap_or_default();
        (variable.name == "CASC_MERGE_STRATEGY" && value != "errorOnConflict")
            || value.contains("-Dcasc.merge.strategy=override")
    });
    let is_in_sight = master.has_official_image()
        && jenkins.env_from.is_empty()
        && jenkins.env.iter().all(|it| it.value_from.is_none() || !it.name.ends_with("_OPTS"));
    (!is_chosen).then_some(is_in_sight)
}

/// The plugin merges maps and adds lists up. It refuses anything else that two files have.
fn conflicts(
    path: &str,
    (first, earlier): (&Node, &str),
    (second, file): (&Node, &InlineFile<'_>),
    is_sure: bool,
) {
    for entry in second.entries() {
        let Some(other) = first.entry(&entry.key) else { continue };
        let path = format!("{path}{}", entry.key);
        if other.value.is_map() && entry.value.is_map() {
            conflicts(&format!("{path}."), (&other.value, earlier), (&entry.value, file), is_sure);
        } else if !(other.value.is_list() && entry.value.is_list()) {
            let message = format!(
                "{} is set in {} too, so Jenkins refuses both files",
                quoted(&path),
                quoted(earlier)
            );
            let report = if is_sure { Place::strict_error } else { Place::warning };
            report(&file.place(entry.key_span), Code::SetTwice, message).help(
                "set it in one file, or set the variable `CASC_MERGE_STRATEGY` to `override`",
            );
        }
    }
}
