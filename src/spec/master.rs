//! `spec.master`: the Pod and its plugins.

use k8s_openapi::api::core::v1 as core;

use super::pod::pod_struct;
use super::{Container, DnsPolicy, HomeVolume, StringMap};
use crate::yaml::Place;

/// Without versions, because only the start knows which Jenkins the image has.
pub(crate) const BASE_PLUGINS: [&str; 6] = [
    "configuration-as-code",
    "git",
    "job-dsl",
    "kubernetes",
    "kubernetes-credentials-provider",
    "workflow-aggregator",
];

pod_struct! {
    /// The Jenkins Pod and its plugins.
    Master {
        /// Annotations of the Pod.
        pub(crate) annotations: StringMap,
        /// Labels of the Pod. `app` and `jenkins-cr` are set for you.
        pub(crate) labels: StringMap,
        /// The Jenkins container, named `jenkins-master`, followed by any sidecars.
        pub(crate) containers: Vec<Container>,
        /// A throwaway home, instead of a claim. Each restart then loses jobs and build history.
        pub(crate) home_volume: Option<HomeVolume>,
        /// By default six plugins for Pipelines, agents and configuration, at the newest versions that
        /// fit the image. `[]` means none.
        pub(crate) base_plugins: Option<Vec<Plugin>>,
        /// Further plugins. Each may be written as `name` or `name:version`.
        pub(crate) plugins: Vec<Plugin>,
        /// Added to `plugins`, for an overlay that must not replace that list. A pin here wins.
        pub(crate) additional_plugins: Vec<Plugin>,
        /// Install the newest version of each unlisted dependency (the default), or else the oldest
        /// that fits.
        pub(crate) latest_plugins: Option<bool>,
        /// Install no plugins, because the image has them.
        pub(crate) skip_plugins: bool,
        /// Turn off Jenkins' protection against cross-site request forgery.
        #[serde(rename = "disableCSRFProtection")]
        pub(crate) disable_csrf_protection: bool,
        /// `false` lets Jenkins send anonymous usage statistics. The default is true.
        pub(crate) disable_usage_statistics: Option<bool>,
    }
}

spec_structs! {
    /// A Jenkins plugin.
    pub(crate) struct Plugin {
        /// The plugin's ID in the update center.
        pub(crate) name: String,
        /// The version, in quotes. The default is `latest`: the newest that fits the image.
        pub(crate) version: String,
        /// Where to download the plugin, instead of the update center.
        #[serde(rename = "downloadURL")]
        pub(crate) download_url: String,
    }
}

impl Master {
    pub(crate) fn jenkins(&self) -> Option<&Container> {
        self.containers.iter().find(|container| container.is_jenkins())
    }

    pub(crate) fn base(&self) -> &[Plugin] {
        self.base_plugins.as_deref().unwrap_or_default()
    }

    pub(crate) fn has_plugin(&self, name: &str) -> bool {
        self.all_plugins().any(|plugin| plugin.name == name)
    }

    /// The three lists by their keys, in the order in which they override each other.
    pub(crate) fn plugin_lists(&self) -> [(&'static str, &[Plugin]); 3] {
        [
            ("basePlugins", self.base()),
            ("plugins", &self.plugins),
            ("additionalPlugins", &self.additional_plugins),
        ]
    }

    pub(crate) fn plugins_mut(&mut self) -> impl Iterator<Item = &mut Plugin> {
        let base = self.base_plugins.iter_mut().flatten();
        base.chain(&mut self.plugins).chain(&mut self.additional_plugins)
    }

    pub(crate) fn all_plugins(&self) -> impl Iterator<Item = &Plugin> {
        self.base().iter().chain(self.added_plugins())
    }

    /// `plugins` and `additionalPlugins` as one list.
    pub(crate) fn added_plugins(&self) -> impl Iterator<Item = &Plugin> {
        let is_pinned_there = |name: &str| {
            self.additional_plugins.iter().any(|it| it.name == name && it.names_a_release())
        };
        let own = self.plugins.iter().filter(move |it| !is_pinned_there(&it.name));
        // A name alone says nothing new of a plugin that another list has.
        let adds = |plugin: &&Plugin| {
            let mut others = self.base().iter().chain(&self.plugins);
            plugin.names_a_release() || others.all(|it| it.name != plugin.name)
        };
        own.chain(self.additional_plugins.iter().filter(adds))
    }

    /// Each plugin with its place under `at`, less those that another entry overrides.
    pub(crate) fn plugins_at<'p>(&self, at: &Place<'p>) -> Vec<(&Plugin, Place<'p>)> {
        let added = Vec::from_iter(self.added_plugins());
        let [base, own, additional] = self.plugin_lists().map(|(key, list)| at.each(key, list));
        let base = base.filter(|(base, _)| added.iter().all(|it| it.name != base.name));
        let others = own.chain(additional).filter(|(plugin, _)| added.contains(plugin));
        base.chain(others).collect()
    }

    /// Whether the image is one of Jenkins' own, which have no plugins and a user without a number.
    pub(crate) fn has_official_image(&self) -> bool {
        self.jenkins().is_some_and(|jenkins| is_official_image(&jenkins.image))
    }

    /// Whether Jenkins mounts private certificate authorities where its start looks for them.
    pub(crate) fn has_certificates(&self) -> bool {
        let mut mounts = self.jenkins().into_iter().flat_map(|jenkins| &jenkins.volume_mounts);
        mounts.any(|mount| mount.mount_path.starts_with("/var/jenkins/certificates"))
    }

    /// Kubernetes' own default, so a Pod reads the same with it and without.
    pub(crate) fn grace_period(&self) -> i64 {
        self.termination_grace_period_seconds.unwrap_or(30)
    }
}

pub(crate) fn is_official_image(image: &str) -> bool {
    let name = image.split('@').next().unwrap_or_default();
    let repository = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    repository.map_or(name, |(repository, _)| repository).ends_with("jenkins/jenkins")
}

impl Plugin {
    pub(crate) fn version(&self) -> &str {
        if self.version.is_empty() { "latest" } else { &self.version }
    }

    fn names_a_release(&self) -> bool {
        self.version() != "latest" || !self.download_url.is_empty()
    }

    /// Whether the update center picks the version anew at each start.
    pub(crate) fn floats(&self) -> bool {
        matches!(self.version(), "latest" | "experimental")
    }
}
