//! The published security warnings that apply to a spec.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Catalog, Warning, pattern};
use crate::diagnostic::{Code, Diagnostic, Place, has_errors, printable, quoted};
use crate::input::Input;
use crate::spec::Master;
use crate::{Options, Source};

/// The result of [`audit`].
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Audit {
    /// Empty when any diagnostic is an error.
    pub warnings: Vec<SecurityWarning>,
    /// Errors, and what could not be checked.
    pub diagnostics: Vec<Diagnostic>,
}

/// A published warning about a plugin's version, or Jenkins' own.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SecurityWarning {
    /// The Jenkins resource's name.
    pub jenkins: String,
    /// The plugin's ID, or `core`.
    pub component: String,
    /// The version that the spec leads to.
    pub version: String,
    /// Such as `SECURITY-208`.
    pub id: String,
    /// What is wrong.
    pub message: String,
    /// The advisory.
    pub url: String,
}

/// Lists the warnings about each listed plugin, and about the Jenkins of the image.
pub fn audit(sources: &[Source], catalog: &Catalog, options: &Options) -> Audit {
    let Input { resources, mut diagnostics, .. } = Input::require_jenkins(sources, options);
    // It asks for the catalog that this has.
    diagnostics.retain(|found| found.path != "spec.validateSecurityWarnings" || found.is_error());
    diagnostics.extend(catalog.diagnostics.iter().cloned());
    let mut warnings = Vec::new();
    for resource in resources.iter().filter(|_| catalog.diagnostics.is_empty()) {
        resource.located.inspect(false, &mut diagnostics, |root| {
            let found = matching(
                &resource.jenkins.name,
                &resource.jenkins.spec.master,
                catalog,
                &root.key("spec"),
            );
            warnings.extend(found.into_iter().map(|(warning, _)| warning));
        });
    }
    warnings.retain(|_| !has_errors(&diagnostics));
    Audit { warnings, diagnostics }
}

impl Audit {
    /// The warnings as indented JSON, without the diagnostics.
    pub fn to_json(&self) -> String {
        crate::yaml::to_pretty_json(&serde_json::json!({ "warnings": self.warnings }))
    }

    /// Two lines for each warning.
    pub fn to_text(&self) -> String {
        let lines = self.warnings.iter().map(
            |SecurityWarning { jenkins, component, version, id, message, url }| {
                format!("{jenkins}: {component} {version}: {id}: {message}\n  {url}\n")
            },
        );
        Some(lines.collect::<String>())
            .filter(|it| !it.is_empty())
            .unwrap_or("No security warning matches.\n".into())
    }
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
        matching(jenkins, master, catalog, at)
    {
        let message =
            format!("{} {version} has the security warning {id}: {message}", quoted(&component));
        let report = if component == "core" { Place::warning } else { Place::error };
        report(&at, Code::SecurityWarning, message).help(url);
    }
}

fn matching<'p>(
    jenkins: &str,
    master: &Master,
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
    let core =
        catalog.jenkins_version(master).map(|version| ("core", "core", version, at_image.clone()));
    if core.is_none() {
        let message = "the image does not say which Jenkins it has, so only plugins are checked";
        at_image.warning(Code::UnknownJenkinsVersion, message).help("give `--jenkins-version`");
    }
    if master.latest_plugins != Some(false) || master.skip_plugins {
        let message = "plugins that are not listed are not checked";
        at.warning(Code::FloatingDependencies, message)
            .help("`jenkube plugins lock` lists them all");
    }
    let mut seen = std::collections::BTreeSet::new();
    let listed = master.plugins_at(&at);
    let plugins = listed.into_iter().filter(|(plugin, _)| seen.insert(&plugin.name)).filter_map(
        |(plugin, at)| {
            let version = match plugin.floats() {
                true => &catalog.newest(&plugin.name, |_| true)?.version,
                false => plugin.version.rsplit(';').next()?,
            };
            Some(("plugin", &*plugin.name, version, at.key("version")))
        },
    );
    let mut found = Vec::new();
    for (kind, name, version, at) in core.into_iter().chain(plugins) {
        let about =
            published.iter().filter(|warning| warning.r#type == kind && warning.name == name);
        for warning in about.filter(|warning| affects(warning, version, &at)) {
            let [component, version, id, message, url] =
                [name, version, &warning.id, &warning.message, &warning.url].map(printable);
            found.push((
                SecurityWarning {
                    jenkins: jenkins.to_owned(),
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
    let answers: Vec<_> =
        warning.versions.iter().map(|it| pattern::matches(&it.pattern, version)).collect();
    let is_affected = answers.is_empty() || answers.contains(&Some(true));
    if !is_affected && answers.contains(&None) {
        let message =
            format!("{} may apply: its pattern of versions is not supported", quoted(&warning.id));
        at.warning(Code::UnsupportedPattern, message).help(printable(&warning.url));
    }
    is_affected
}
