//! `spec.lifecycle.ignore`: which changes its rules cover, and which rules would cover the rest.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::change::ClassifiedChange;
use crate::json::{Gather, ValueExt, compact};
use crate::plan::{Rule, Verdict};
use crate::pod::diff::Path;
use crate::spec::IgnoreRules;
use crate::spec::layout::{JENKINS_CONTAINER, OWN_PREFIX, SELECTOR_KEYS};

const CONTAINER_LISTS: [&str; 3] = ["containers", "initContainers", "ephemeralContainers"];
/// What IRSA, EKS Pod Identity, Azure and Google workload identity, Istio and Linkerd add.
const WELL_KNOWN: [(&str, &str); 5] = [
    ("containers", "istio-* linkerd-* azwi-proxy* gke-gcsfuse-* gke-metadata-*"),
    (
        "volumes",
        "aws-iam-token eks-pod-identity-token azure-identity-token gcp-iam-token gke-* istio* \
         linkerd-* workload-socket workload-certs credential-socket",
    ),
    ("envs", "AWS_* AZURE_* GOOGLE_* CLOUDSDK_*"),
    ("labels", "*istio.io/* *linkerd.io/* azure.workload.identity/*"),
    (
        "annotations",
        "*istio.io/* *linkerd.io/* azure.workload.identity/* prometheus.io/* \
         kubectl.kubernetes.io/default-*",
    ),
];

pub(super) struct Ignore<'a> {
    rules: &'a IgnoreRules,
    /// The volumes that any of the compared Pods mounts, by container and path.
    mounts: BTreeMap<[String; 2], BTreeSet<String>>,
    /// The volumes that a rule names by one of their mount paths.
    named_by_path: BTreeSet<String>,
}

/// A section of the rules, and the names that it must all cover.
type Cover<'n> = (&'static str, Vec<&'n str>);

impl<'a> Ignore<'a> {
    pub(super) fn new<'p>(
        rules: &'a IgnoreRules,
        pods: impl IntoIterator<Item = &'p Value>,
    ) -> Self {
        let mut ignore = Self { rules, mounts: BTreeMap::new(), named_by_path: BTreeSet::new() };
        let containers = pods
            .into_iter()
            .flat_map(|pod| CONTAINER_LISTS.iter().flat_map(|list| pod["spec"][list].items()));
        for container in containers {
            for mount in container["volumeMounts"].items() {
                let volume = mount["name"].text();
                let path = mount["mountPath"].text();
                ignore
                    .mounts
                    .entry([container["name"].text(), path].map(str::to_owned))
                    .or_default()
                    .insert(volume.to_owned());
                let mut path_rules = rules.volumes.iter().filter(|rule| rule.starts_with('/'));
                if path_rules.any(|rule| {
                    glob_matches(rule.trim_end_matches('/'), path.trim_end_matches('/'))
                }) {
                    ignore.named_by_path.insert(volume.to_owned());
                }
            }
        }
        ignore
    }

    pub(super) fn covers(&self, path: &Path) -> bool {
        self.possible_covers(path)
            .iter()
            .any(|(section, names)| names.iter().all(|name| self.has_rule(section, name)))
    }

    pub(super) fn is_well_known(&self, path: &Path) -> bool {
        self.possible_covers(path).iter().any(|(section, names)| {
            let known = WELL_KNOWN.iter().filter(|(key, _)| key == section);
            let globs = known.flat_map(|(_, globs)| globs.split_whitespace());
            names.iter().all(|name| globs.clone().any(|glob| glob_matches(glob, name)))
        })
    }

    fn has_rule(&self, section: &str, name: &str) -> bool {
        let rules = self
            .rules
            .by_section()
            .into_iter()
            .filter(|(key, _)| *key == section)
            .flat_map(|(_, rules)| rules);
        rules.into_iter().any(|rule| glob_matches(rule, name))
            || (section == "volumes" && self.named_by_path.contains(name))
    }

    /// The ways in which rules could cover a path, the narrowest first.
    fn possible_covers<'n>(&'n self, path: &'n Path) -> Vec<Cover<'n>> {
        match path.names()[..] {
            ["metadata", _, key] if key.starts_with(OWN_PREFIX) => Vec::new(),
            ["metadata", "labels", key] if !SELECTOR_KEYS.contains(&key) => {
                vec![("labels", vec![key])]
            }
            ["metadata", "annotations", key] => vec![("annotations", vec![key])],
            ["spec", "volumes", name, ..] => vec![("volumes", vec![name])],
            ["spec", list, container, ref inside @ ..] if CONTAINER_LISTS.contains(&list) => {
                let part = match *inside {
                    ["env", name, ..] => Some(("envs", vec![name])),
                    ["volumeMounts", path, ..] => {
                        let volumes = self.mounts.get(&[container, path].map(str::to_owned));
                        volumes.map(|volumes| {
                            ("volumes", volumes.iter().map(String::as_str).collect())
                        })
                    }
                    _ => None,
                };
                let whole =
                    (container != JENKINS_CONTAINER).then(|| ("containers", vec![container]));
                part.into_iter().chain(whole).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The present rules plus those that cover what strict mode objects to. Notes what none can
    /// cover.
    pub(super) fn suggest(&self, findings: &mut [ClassifiedChange]) -> Option<Value> {
        let mut added = Vec::new();
        for finding in findings
            .iter_mut()
            .filter(|finding| (finding.verdict, finding.rule) == (Verdict::Recreate, Rule::Foreign))
        {
            let is_debugger = finding.change.path.names().get(1) == Some(&"ephemeralContainers");
            match self.possible_covers(&finding.change.path).first() {
                Some((section, names)) => added
                    .extend(names.iter().map(|name| (*section, lasting_rule(name, is_debugger)))),
                None => finding.note = Some("no ignore rule can cover this change"),
            }
        }
        if added.is_empty() {
            return None;
        }
        let sections = self.rules.by_section().map(|(section, present)| {
            let new = added.iter().filter(|it| it.0 == section).map(|it| it.1.clone());
            let rules = present.iter().cloned().chain(new.gather::<BTreeSet<_>>());
            (section, rules.collect::<Value>())
        });
        Some(compact(sections.into_iter().gather()))
    }
}

/// A name that ends in a hash or a random suffix will be another in the next Pod.
fn lasting_rule(name: &str, has_random_suffix: bool) -> String {
    let is_hash =
        |suffix: &str| suffix.len() >= 8 && suffix.bytes().all(|byte| byte.is_ascii_hexdigit());
    match name.rsplit_once('-') {
        Some((stem, suffix)) if has_random_suffix || is_hash(suffix) => format!("{stem}-*"),
        _ => name.to_owned(),
    }
}

/// `*` stands for any run of characters, `/` and `.` included. Nothing else is special.
fn glob_matches(glob: &str, text: &str) -> bool {
    let Some((first, rest)) = glob.split_once('*') else { return glob == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    between
        .and_then(|between| {
            middle.split('*').try_fold(between, |text, piece| Some(text.split_once(piece)?.1))
        })
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::glob_matches;

    #[test]
    fn a_star_matches_any_run_and_nothing_else_is_special() {
        for (glob, text, matches) in [
            ("istio-*", "istio-envoy", true),
            ("*.istio.io/*", "sidecar.istio.io/status", true),
            ("*", "", true),
            ("a*b*c", "abc", true),
            ("a*b*c", "acb", false),
            ("ab*bc", "abc", false),
            ("a.c", "abc", false),
            ("istio", "istio-envoy", false),
        ] {
            assert_eq!(glob_matches(glob, text), matches, "{glob} on {text}");
        }
    }
}
