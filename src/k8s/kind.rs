//! The kinds of object that jenkube reads or writes by itself.

use std::fmt;

/// A kind, in the one API version that jenkube uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kind {
    pub(crate) name: &'static str,
    pub(crate) api_version: &'static str,
    /// The resource's name in URLs and in RBAC rules.
    pub(crate) plural: &'static str,
}

const RBAC: &str = "rbac.authorization.k8s.io/v1";

impl Kind {
    pub(crate) const JENKINS: Self = Self::new("jenkins.io/v1alpha2", "Jenkins", "jenkins");
    pub(crate) const NAMESPACE: Self = Self::new("v1", "Namespace", "namespaces");
    pub(crate) const POD: Self = Self::new("v1", "Pod", "pods");
    pub(crate) const SECRET: Self = Self::new("v1", "Secret", "secrets");
    pub(crate) const CONFIG_MAP: Self = Self::new("v1", "ConfigMap", "configmaps");
    pub(crate) const SERVICE: Self = Self::new("v1", "Service", "services");
    pub(crate) const SERVICE_ACCOUNT: Self = Self::new("v1", "ServiceAccount", "serviceaccounts");
    pub(crate) const CLAIM: Self =
        Self::new("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
    pub(crate) const STATEFUL_SET: Self = Self::new("apps/v1", "StatefulSet", "statefulsets");
    pub(crate) const DEPLOYMENT: Self = Self::new("apps/v1", "Deployment", "deployments");
    pub(crate) const CRON_JOB: Self = Self::new("batch/v1", "CronJob", "cronjobs");
    pub(crate) const JOB: Self = Self::new("batch/v1", "Job", "jobs");
    pub(crate) const ROLE: Self = Self::new(RBAC, "Role", "roles");
    pub(crate) const ROLE_BINDING: Self = Self::new(RBAC, "RoleBinding", "rolebindings");
    pub(crate) const LEASE: Self = Self::new("coordination.k8s.io/v1", "Lease", "leases");

    pub(crate) const fn new(
        api_version: &'static str,
        name: &'static str,
        plural: &'static str,
    ) -> Self {
        Self { name, api_version, plural }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}
