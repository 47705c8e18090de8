//! What holds for any Kubernetes object: kinds, quantities, metadata and the order of installation.

mod identity;
mod kind;
pub(crate) mod order;
pub(crate) mod quantity;
pub(crate) mod selector;
pub(crate) mod types;

pub(crate) use self::identity::Identity;
pub(crate) use self::kind::Kind;

/// The annotation in which `kubectl apply` keeps what it last sent.
pub(crate) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
