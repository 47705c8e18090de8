//! A spec for the home of a Jenkins that ran without Kubernetes.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::catalog::is_jenkins_version;
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::model::Options;
use crate::spec::layout::{API_VERSION, JENKINS_CONTAINER, KIND};

const SMALLEST_GIBIBYTES: u64 = 20;

/// The version of the Jenkins that last saved `settings`, which is a home's `config.xml`.
pub(crate) fn version_of_a_home(settings: &Source) -> Result<String, Box<Diagnostic>> {
    let text = settings.text().unwrap_or_default();
    let element = text.lines().find_map(|line| line.strip_prefix("  <version>"));
    let version = element.and_then(|it| it.split(['<', '-', ' ']).next());
    let version = version.filter(|it| text.contains("<hudson>") && is_jenkins_version(it));
    version.map(str::to_owned).ok_or_else(|| {
        let message = format!("{} does not name a version of Jenkins", settings.name());
        Box::new(Diagnostic {
            help: Some("give the folder that JENKINS_HOME names".into()),
            ..Diagnostic::error(Code::InvalidValue, message)
        })
    })
}

/// `manifests` are the `META-INF/MANIFEST.MF` of its plugins, and `bytes` the size of its files.
pub(crate) fn resource(
    settings: &Source,
    manifests: &[Source],
    bytes: u64,
    options: &Options,
) -> Result<Value, Box<Diagnostic>> {
    let version = version_of_a_home(settings)?;
    let plugins: BTreeMap<_, _> = manifests.iter().map(plugin).collect::<Result<_, _>>()?;
    let plugins =
        plugins.into_iter().map(|(name, version)| json!({ "name": name, "version": version }));
    // A restore needs room for the home twice, and a home grows.
    let size = (bytes * 3).div_ceil(1 << 30).max(SMALLEST_GIBIBYTES);
    let image = format!("docker.io/jenkins/jenkins:{version}");
    let mut metadata = json!({ "name": "ci" });
    if let Some(namespace) = &options.namespace {
        metadata["namespace"] = namespace.as_str().into();
    }
    let master = json!({
        "containers": [{ "name": JENKINS_CONTAINER, "image": image }],
        "latestPlugins": false,
        "plugins": Value::from_iter(plugins),
    });
    let spec =
        json!({ "persistence": { "size": format!("{size}Gi"), "backup": {} }, "master": master });
    Ok(json!({ "apiVersion": API_VERSION, "kind": KIND, "metadata": metadata, "spec": spec }))
}

fn plugin(manifest: &Source) -> Result<(String, String), Box<Diagnostic>> {
    // A manifest breaks a long line, and starts the rest with a space.
    let text = manifest.text().unwrap_or_default().replace("\r\n", "\n").replace("\n ", "");
    let word = |key: &str| {
        let value = text.lines().find_map(|line| line.strip_prefix(key))?;
        value.split_whitespace().next().map(str::to_owned)
    };
    word("Short-Name:").zip(word("Plugin-Version:")).ok_or_else(|| {
        let message = format!("{} does not name a plugin and its version", manifest.name());
        Box::new(Diagnostic {
            help: Some("install that plugin again, or remove its archive".into()),
            ..Diagnostic::error(Code::InvalidValue, message)
        })
    })
}
