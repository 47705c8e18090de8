//! What an update center knows of plugins: their versions, dependencies and security warnings.

mod check;
mod classes;
pub(crate) mod lts;
mod pattern;
pub(crate) mod resolve;
pub(crate) mod security;
pub(crate) mod upgrade;
mod version;

use std::collections::BTreeMap;

use serde::Deserialize;

pub(crate) use self::check::check_plugins;
pub use self::security::SecurityWarning;
pub(crate) use self::security::check_security;
use crate::diagnostic::{Code, Diagnostic, Source, quoted};
use crate::spec::{Master, is_official_image};

/// The contents of `update-center.json` and `plugin-versions.json`, in any number.
///
/// Input that cannot be read is reported by the operation that uses the catalog.
#[derive(Default)]
pub struct Catalog {
    /// By name, then by version.
    pub(crate) releases: BTreeMap<String, BTreeMap<String, Release>>,
    /// `None` without an `update-center.json`.
    warnings: Option<Vec<Warning>>,
    /// Whether it has older releases too, from a `plugin-versions.json`.
    has_history: bool,
    jenkins_version: Option<String>,
    /// The newest Jenkins that an `update-center.json` offers.
    core: Option<String>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Release {
    pub(crate) version: String,
    #[serde(default)]
    required_core: String,
    #[serde(default)]
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    /// The oldest that will do.
    version: String,
    #[serde(default)]
    optional: bool,
}

#[derive(Deserialize)]
struct Warning {
    /// `plugin` or `core`.
    r#type: String,
    name: String,
    id: String,
    #[serde(default)]
    message: String,
    #[serde(default)]
    url: String,
    /// Empty when every version is affected.
    #[serde(default)]
    versions: Vec<Affected>,
}

#[derive(Deserialize)]
struct Affected {
    pattern: pattern::Pattern,
}

#[derive(Deserialize)]
struct File<Plugin> {
    plugins: BTreeMap<String, Plugin>,
    #[serde(default)]
    warnings: Vec<Warning>,
    #[serde(default)]
    core: serde_json::Value,
}

impl Catalog {
    /// Reads each file, which may be wrapped in a JavaScript call as Jenkins serves it.
    pub fn read(files: &[Source]) -> Self {
        let mut catalog = Self::default();
        for file in files {
            if let Err(diagnostic) = catalog.add(file) {
                catalog.diagnostics.push(*diagnostic);
            }
        }
        catalog
    }

    /// Names the version of Jenkins, for an image whose tag does not.
    #[must_use]
    pub fn for_jenkins(mut self, version: &str) -> Self {
        if !is_jenkins_version(version) {
            let message =
                format!("{} is no version of Jenkins, such as `2.541.1`", quoted(version));
            self.diagnostics.push(Diagnostic::error(Code::InvalidOption, message));
        }
        Self { jenkins_version: Some(version.into()), ..self }
    }

    fn add(&mut self, file: &Source) -> Result<(), Box<Diagnostic>> {
        let text = file.text()?;
        let json =
            text.find('{').zip(text.rfind('}')).and_then(|(start, end)| text.get(start..=end));
        let json = json.unwrap_or_default();
        let mut add = |name: &String, release: Release| {
            self.releases.entry(name.clone()).or_default().insert(release.version.clone(), release);
        };
        let newest_only = match serde_json::from_str::<File<Release>>(json) {
            Ok(File { plugins, warnings, core }) => {
                let offered = core["version"].as_str().filter(|it| is_jenkins_version(it));
                let known = self.core.take().into_iter().chain(offered.map(str::to_owned));
                self.core = known.max_by(|a, b| version::compare(a, b));
                plugins.into_iter().for_each(|(name, release)| add(&name, release));
                self.warnings.get_or_insert_default().extend(warnings);
                return Ok(());
            }
            Err(cause) => cause,
        };
        let history =
            serde_json::from_str::<File<BTreeMap<String, Release>>>(json).map_err(|cause| {
                // The reading that got further is the one that was meant.
                let cause =
                    [newest_only, cause].into_iter().max_by_key(|it| (it.line(), it.column()));
                let message = format!(
                    "this is no plugin catalog: {}",
                    cause.map(|it| it.to_string()).unwrap_or_default()
                );
                Box::new(Diagnostic {
                    file: Some(file.name().to_owned()),
                    help: Some(
                        "give Jenkins' `update-center.json` or `plugin-versions.json`".into(),
                    ),
                    ..Diagnostic::error(
                        Code::InvalidCatalog,
                        crate::diagnostic::printable(&message),
                    )
                })
            })?;
        for (name, releases) in history.plugins {
            releases.into_values().for_each(|release| add(&name, release));
        }
        self.has_history = true;
        Ok(())
    }

    /// The newest release of a plugin among those that `admits` lets pass.
    pub(crate) fn newest(&self, name: &str, admits: impl Fn(&Release) -> bool) -> Option<&Release> {
        let admitted = self.releases.get(name)?.values().filter(|release| admits(release));
        admitted.max_by(|a, b| version::compare(&a.version, &b.version))
    }

    /// The version that was asked for, or else the catalog's own if that is an LTS release.
    pub(crate) fn release_to_upgrade_to(&self) -> Option<&str> {
        let lts = self.core.as_deref().filter(|core| core.split('.').count() == 3);
        self.jenkins_version.as_deref().or(lts)
    }

    /// From a tag such as `2.541.1-lts-jdk21`. An image of another name may count its own way.
    pub(crate) fn jenkins_version<'a>(&'a self, master: &'a Master) -> Option<&'a str> {
        self.jenkins_version.as_deref().or_else(|| version_in_tag(&master.jenkins()?.image))
    }
}

/// The version of Jenkins in an official image, if its tag says.
pub(crate) fn version_in_tag(image: &str) -> Option<&str> {
    let (_, tag) = image.split('@').next()?.rsplit_once(':')?;
    tag.split('-').next().filter(|version| is_official_image(image) && is_jenkins_version(version))
}

pub(crate) fn is_older(version: &str, other: &str) -> bool {
    version::compare(version, other).is_lt()
}

pub(crate) fn is_jenkins_version(text: &str) -> bool {
    matches!(text.split('.').count(), 2 | 3)
        && text.split('.').all(|part| part.parse::<u16>().is_ok())
}

impl std::fmt::Debug for Catalog {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Catalog")
            .field("plugins", &self.releases.len())
            .finish_non_exhaustive()
    }
}
