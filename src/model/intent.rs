//! The part of a spec that shapes the Pod.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::defaults;
use super::record::hash_long_values;
use crate::catalog::version_in_tag;
use crate::json::{Gather, compact_map, digest, to_json, to_value};
use crate::spec::layout::SELECTOR_KEYS;
use crate::spec::{
    Admin, AuthorizationStrategy, JenkinsSpec, Master, Plugin, RestoreFrom, spec_structs,
};

spec_structs! {
    /// The Pod is rendered from this alone, so an edit that is not seen here cannot need a restart.
    /// Its JSON is the `spec` of the intent record: renaming a field needs a migration.
    pub(crate) struct Intent {
        pub(crate) master: Master,
        pub(crate) groovy_secret: String,
        pub(crate) casc_secret: String,
        /// The Secrets that share the volume of `groovy_secret`, and of `casc_secret`.
        pub(crate) more_groovy_secrets: Vec<String>,
        pub(crate) more_casc_secrets: Vec<String>,
        pub(crate) authorization_strategy: AuthorizationStrategy,
        pub(crate) home_claim: String,
        pub(crate) home_sub_path: String,
        /// Empty for the derived name.
        pub(crate) service_account: String,
        pub(crate) admin: Admin,
        pub(crate) restore_from: Option<RestoreFrom>,
        pub(crate) rollback_to: String,
    }
}

impl Intent {
    pub(crate) fn of(spec: &JenkinsSpec, home_claim: String) -> Self {
        let mut master = spec.master.clone();
        // A base script applies these to a running Jenkins.
        master.disable_csrf_protection = false;
        master.disable_usage_statistics = None;
        master.labels.retain(|key, _| !SELECTOR_KEYS.contains(&key.as_str()));
        // Moving a plugin from one of these lists to the other is no edit.
        master.plugins = spec.master.added_plugins().cloned().collect();
        master.additional_plugins.clear();
        let [mut groovy, mut casc] = [&spec.groovy_scripts, &spec.configuration_as_code]
            .map(|declared| declared.secret_names().into_iter());
        Self {
            master,
            groovy_secret: groovy.next().unwrap_or_default(),
            casc_secret: casc.next().unwrap_or_default(),
            more_groovy_secrets: groovy.collect(),
            more_casc_secrets: casc.collect(),
            authorization_strategy: spec.jenkins_api_settings.authorization_strategy,
            home_claim,
            home_sub_path: spec.persistence.iter().map(|it| it.sub_path.as_str()).collect(),
            service_account: spec.service_account.name.clone(),
            admin: spec.admin.clone(),
            restore_from: spec.restore_from().map(RestoreFrom::for_the_pod),
            rollback_to: spec.lifecycle.rollback_to.clone(),
        }
    }

    pub(crate) fn home(&self) -> &str {
        let declared = self.master.jenkins().and_then(|jenkins| jenkins.env_value("JENKINS_HOME"));
        declared.unwrap_or(defaults::HOME)
    }

    /// The version of Jenkins, if the image's tag names one.
    pub(crate) fn version(&self) -> Option<&str> {
        version_in_tag(&self.master.jenkins()?.image)
    }

    /// The image and the plugins, in the spec's own words. A checkpoint keeps them for a rollback.
    pub(crate) fn release(&self) -> Value {
        let master = &self.master;
        let sorted = |plugins: &[Plugin]| {
            let by_name: BTreeMap<_, _> = plugins.iter().map(|it| (&it.name, it)).gather();
            Value::from_iter(by_name.into_values().map(to_value))
        };
        json!({
            "image": master.jenkins().map(|jenkins| &jenkins.image),
            "basePlugins": sorted(master.base()),
            "plugins": sorted(&master.plugins),
            "latestPlugins": master.latest_plugins != Some(false),
            "skipPlugins": master.skip_plugins,
        })
    }

    pub(crate) fn sub_path(&self) -> Option<String> {
        (!self.home_sub_path.is_empty()).then(|| self.home_sub_path.clone())
    }

    /// Both plugin lists as one, by name. An entry of `plugins` overrides a base plugin.
    pub(crate) fn plugins(&self) -> impl Iterator<Item = &Plugin> {
        let mut by_name = BTreeMap::new();
        for plugin in self.master.all_plugins() {
            by_name.insert(&plugin.name, plugin);
        }
        by_name.into_values()
    }

    /// What the init script is told to install.
    pub(crate) fn plugin_settings(&self) -> Value {
        if self.master.skip_plugins {
            return json!({ "skipPlugins": true });
        }
        let plugins = self.plugins().map(|plugin| {
            compact_map([
                ("name", plugin.name.as_str().into()),
                ("version", plugin.version().into()),
                ("downloadURL", plugin.download_url.as_str().into()),
            ])
        });
        let mut settings =
            json!({ "latestPlugins": self.master.latest_plugins, "skipPlugins": false });
        settings["plugins"] = plugins.collect();
        settings
    }

    /// What takes effect only at a start, although it is no field of the Pod.
    pub(crate) fn start_settings(&self) -> Value {
        let mut settings = self.plugin_settings();
        settings["authorizationStrategy"] = json!(self.authorization_strategy);
        if !self.rollback_to.is_empty() {
            settings["rollbackTo"] = self.rollback_to.as_str().into();
        }
        settings
    }
}

/// Labels and annotations are left out, so that patching them leaves the digest true.
pub(crate) fn pod_digest(mut normalized_pod: Value) -> String {
    digest(&to_json(&hash_long_values(normalized_pod["spec"].take())))
}
