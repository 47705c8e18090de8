//! `plugins audit`: the security warnings of each Jenkins resource in an input.

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::security::{Running, matching};
use crate::catalog::{Catalog, SecurityWarning};
use crate::diagnostic::{Code, Diagnostic, Severity, Source, has_errors};
use crate::input::{Input, LoadedJenkins};
use crate::model::Options;

/// The result of [`audit`].
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Audit {
    /// Empty when any diagnostic is an error.
    pub warnings: Vec<SecurityWarning>,
    /// Errors, and what could not be checked.
    pub diagnostics: Vec<Diagnostic>,
}

/// Lists the warnings about each listed plugin, and about the Jenkins of the image.
pub fn audit(sources: &[Source], catalog: &Catalog, options: &Options) -> Audit {
    let Input { resources, mut diagnostics, .. } = Input::require_jenkins(sources, options);
    // It asks for the catalog that this has.
    diagnostics.retain(|found| found.path != "spec.validateSecurityWarnings" || found.is_error());
    audit_resources(&Vec::from_iter(&resources), None, catalog, diagnostics)
}

/// With `running`, also about what that Jenkins has.
pub(crate) fn audit_resources(
    resources: &[&LoadedJenkins<'_>],
    running: Option<&Running<'_>>,
    catalog: &Catalog,
    mut diagnostics: Vec<Diagnostic>,
) -> Audit {
    diagnostics.extend(catalog.diagnostics.iter().cloned());
    let mut warnings = Vec::new();
    if !catalog.diagnostics.is_empty() {
        return Audit { warnings, diagnostics };
    }
    for LoadedJenkins { jenkins, document, .. } in resources {
        document.inspect(false, &mut diagnostics, |root| {
            let at = root.key("spec");
            let found = matching(&jenkins.name, &jenkins.spec.master, running, catalog, &at);
            warnings.extend(found.into_iter().map(|(warning, _)| SecurityWarning {
                namespace: jenkins.namespace.clone(),
                ..warning
            }));
        });
    }
    // What an outdated catalog finds is true, but it cannot give the all-clear.
    for found in diagnostics.iter_mut().filter(|it| it.code == Code::OutdatedCatalog.as_str()) {
        found.severity = if warnings.is_empty() { Severity::Error } else { Severity::Warning };
    }
    warnings.retain(|_| !has_errors(&diagnostics));
    Audit { warnings, diagnostics }
}

impl Audit {
    /// The warnings as indented JSON, without the diagnostics.
    pub fn to_json(&self) -> String {
        crate::json::to_pretty_json(&serde_json::json!({ "warnings": self.warnings }))
    }

    /// Two lines for each warning.
    pub fn to_text(&self) -> String {
        let lines = self.warnings.iter().map(
            |SecurityWarning { jenkins, namespace, component, version, id, message, url }| {
                let namespace = namespace.as_ref().map(|it| format!("{it}/")).unwrap_or_default();
                format!("{namespace}{jenkins}: {component} {version}: {id}: {message}\n  {url}\n")
            },
        );
        Some(lines.collect::<String>())
            .filter(|it| !it.is_empty())
            .unwrap_or("No security warning matches.\n".into())
    }
}
