//! The order in which objects are installed and uninstalled.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::Identity;
use crate::json::ValueExt;

/// The order of a list of manifests.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Order {
    /// Accounts, configuration and storage before the workloads that need them.
    #[default]
    Install,
    /// Traffic is cut off before workloads go, and workloads before what they need.
    Uninstall,
}

// Both orders are those of banzaicloud/operator-tools v0.28.10. One is not the reverse of the other.
const INSTALL: &[&str] = &[
    "CustomResourceDefinition",
    "Namespace",
    "ResourceQuota",
    "LimitRange",
    "PodSecurityPolicy",
    "PodDisruptionBudget",
    "Secret",
    "ConfigMap",
    "StorageClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "ServiceAccount",
    "ClusterRole",
    "ClusterRoleList",
    "ClusterRoleBinding",
    "ClusterRoleBindingList",
    "Role",
    "RoleList",
    "RoleBinding",
    "RoleBindingList",
    "Service",
    "DaemonSet",
    "Pod",
    "ReplicationController",
    "ReplicaSet",
    "Deployment",
    "HorizontalPodAutoscaler",
    "StatefulSet",
    "Job",
    "CronJob",
    "Ingress",
    "APIService",
    "ValidatingWebhookConfiguration",
    "MutatingWebhookConfiguration",
];

const UNINSTALL: &[&str] = &[
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
    "APIService",
    "Ingress",
    "Service",
    "CronJob",
    "Job",
    "StatefulSet",
    "HorizontalPodAutoscaler",
    "Deployment",
    "ReplicaSet",
    "ReplicationController",
    "Pod",
    "DaemonSet",
    "RoleBindingList",
    "RoleBinding",
    "RoleList",
    "Role",
    "ClusterRoleBindingList",
    "ClusterRoleBinding",
    "ClusterRoleList",
    "ClusterRole",
    "ServiceAccount",
    "PersistentVolumeClaim",
    "PersistentVolume",
    "StorageClass",
    "ConfigMap",
    "Secret",
    "PodDisruptionBudget",
    "PodSecurityPolicy",
    "LimitRange",
    "ResourceQuota",
    "Policy",
    "Gateway",
    "VirtualService",
    "DestinationRule",
    "Handler",
    "Instance",
    "Rule",
    "Namespace",
    "CustomResourceDefinition",
];

impl Order {
    pub(crate) fn rank(self, kind: &str) -> usize {
        let position = |kinds: &[&str]| kinds.iter().position(|listed| *listed == kind);
        match self {
            Self::Install => position(INSTALL).unwrap_or(INSTALL.len()),
            Self::Uninstall => position(UNINSTALL).unwrap_or(0),
        }
    }

    pub(crate) fn sort(self, manifests: &mut [Value]) {
        manifests.sort_by_cached_key(|manifest| self.position(manifest));
    }

    pub(crate) fn position(self, manifest: &Value) -> SortKey {
        let (group, _) = manifest.api_version().split_once('/').unwrap_or_default();
        let names = [group, manifest.kind(), manifest.name(), manifest.namespace()];
        SortKey(self.rank(manifest.kind()), names.map(Box::from))
    }
}

/// Manifests are sorted by this.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SortKey(usize, [Box<str>; 4]);

impl SortKey {
    pub(crate) fn identity(&self) -> Identity<'_> {
        let [_, kind, name, namespace] = &self.1;
        Identity { kind, name, namespace }
    }
}
