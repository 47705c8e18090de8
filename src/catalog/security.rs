//! The published security warnings that apply to a spec.

use schemars::JsonSchema;
use serde::Serialize;

use super::lts::line_of;
use super::version_in_tag;
use super::{Catalog, Warning};
use crate::diagnostic::{Code, printable, quoted};
use crate::spec::Master;
use crate::spec::layout::DEFAULT_IMAGE;
use crate::yaml::Place;

/// A published warning about a plugin's version, or Jenkins' own.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SecurityWarning {
    /// The Jenkins resource's name.
    pub jenkins: String,
    /// Its namespace, if the input names one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The plugin's ID, or `core`.
    pub component: String,
    /// The version that the spec leads to, or that Jenkins runs.
    pub version: String,
    /// Such as `SECURITY-208`.
    pub id: String,
    /// What is wrong.
    pub message: String,
    /// The advisory.
    pub url: String,
}

/// `spec.validateSecurityWarnings`. As with the operator, only a plugin's warning is an error.
pub(crate) fn check_security(
    jenkins: &str,
    master: &Master,
    catalog: Option<&Catalog>,
    at: &Place<'_>,
) {
    let Some(catalog) = catalog.filter(|catalog| catalog.diagnostics.is_empty()) else {
        let at = at.key("validateSecurityWarnings").on_key();
        let message = "`validateSecurityWarnings` has no effect without a catalog";
        return at.warning(Code::NoEffect, message).help("give `--catalog`");
    };
    for (SecurityWarning { component, version, id, message, url, .. }, at) in
        matching(jenkins, master, None, catalog, at)
    {
        let message =
            format!("{} {version} has the security warning {id}: {message}", quoted(&component));
        let report = if component == "core" { Place::warning } else { Place::error };
        report(&at, Code::SecurityWarning, message).help(url);
    }
}

/// What a Jenkins says that it runs.
pub(crate) struct Running<'a> {
    pub(crate) version: Option<&'a str>,
    /// The name and the version of each plugin.
    pub(crate) plugins: Vec<(&'a str, &'a str)>,
}

/// An LTS release is up to half a year of weekly releases behind, so less than this says nothing.
const WEEKS_BEHIND: u32 = 30;

/// A catalog from long before this Jenkins cannot have a warning about it, or about its plugins.
fn require_recent(catalog: &Catalog, version: &str, at: &Place<'_>) {
    let is_outdated = |core: &&String| line_of(core) + WEEKS_BEHIND < line_of(version);
    if let Some(core) = catalog.core.as_ref().filter(is_outdated) {
        let message = format!(
            "the catalog is from the time of Jenkins {core}, so it lacks the warnings about Jenkins {} \
             and its plugins",
            printable(version)
        );
        at.warning(Code::OutdatedCatalog, message).help("give a current `update-center.json`");
    }
}

pub(crate) fn matching<'p>(
    jenkins: &str,
    master: &Master,
    running: Option<&Running<'_>>,
    catalog: &Catalog,
    spec: &Place<'p>,
) -> Vec<(SecurityWarning, Place<'p>)> {
    let at = spec.key("master");
    let Some(published) = &catalog.warnings else {
        spec.error(Code::InvalidCatalog, "the catalog has no security warnings")
            .help("they are in `update-center.json`");
        return Vec::new();
    };
    let at_image = at.key("containers").index(0).key("image");
    let mut versions = Vec::from_iter(catalog.jenkins_version(master));
    versions.extend(running.and_then(|it| it.version));
    // An image that does not say may be as new as the default one.
    let judged = versions.first().copied().or(version_in_tag(DEFAULT_IMAGE));
    require_recent(catalog, judged.unwrap_or_default(), &at_image);
    let core = versions.iter().map(|version| ("core", "core", *version, at_image.clone()));
    if versions.is_empty() {
        let message = "the image does not say which Jenkins it has, so only plugins are checked";
        at_image.warning(Code::UnknownJenkinsVersion, message).help("give `--jenkins-version`");
    }
    if running.is_none() && (master.latest_plugins != Some(false) || master.skip_plugins) {
        let message = "plugins that are not listed are not checked";
        at.warning(Code::FloatingDependencies, message)
            .help("`jenkube plugins lock` lists them all, and `jenkube plugins audit --running` asks Jenkins");
    }
    let listed = master.plugins_at(&at).into_iter().filter_map(|(plugin, at)| {
        let version = if plugin.floats() {
            &catalog.newest(&plugin.name, |_| true).filter(|_| running.is_none())?.version
        } else {
            plugin.version.rsplit(';').next()?
        };
        Some(("plugin", &*plugin.name, version, at.key("version")))
    });
    let installed = running.iter().flat_map(|it| &it.plugins);
    let installed = installed.map(|(name, version)| ("plugin", *name, *version, at.clone()));
    let mut seen = std::collections::BTreeSet::new();
    let all = core.chain(listed).chain(installed);
    let mut found = Vec::new();
    for (kind, name, version, at) in all.filter(|it| seen.insert([it.0, it.1, it.2].join(" "))) {
        let about =
            published.iter().filter(|warning| warning.r#type == kind && warning.name == name);
        for warning in about.filter(|warning| affects(warning, version, &at)) {
            let [component, version, id, message, url] =
                [name, version, &warning.id, &warning.message, &warning.url].map(printable);
            found.push((
                SecurityWarning {
                    jenkins: jenkins.to_owned(),
                    namespace: None,
                    component,
                    version,
                    id,
                    message,
                    url,
                },
                at.clone(),
            ));
        }
    }
    found
}

fn affects(warning: &Warning, version: &str, at: &Place<'_>) -> bool {
    let answers: Vec<_> = warning.versions.iter().map(|it| it.pattern.matches(version)).collect();
    let is_affected = answers.is_empty() || answers.contains(&Some(true));
    if !is_affected && answers.contains(&None) {
        let message =
            format!("{} may apply: its pattern of versions is not supported", quoted(&warning.id));
        at.warning(Code::UnsupportedPattern, message).help(printable(&warning.url));
    }
    is_affected
}

/// The IDs of the warnings about one version of a plugin that are not about the other.
pub(crate) fn closed(catalog: &Catalog, name: &str, from: &str, to: &str) -> Vec<String> {
    let matches = |warning: &Warning, version: &str| {
        let mut patterns = warning.versions.iter();
        patterns.any(|it| it.pattern.matches(version) == Some(true))
    };
    let about =
        catalog.warnings.iter().flatten().filter(|it| it.r#type == "plugin" && it.name == name);
    about.filter(|it| matches(it, from) && !matches(it, to)).map(|it| printable(&it.id)).collect()
}
