//! What holds for any Kubernetes object: kinds, quantities and the order of installation.

mod identity;
mod kind;
pub(crate) mod order;
pub(crate) mod quantity;

pub(crate) use self::identity::Identity;
pub(crate) use self::kind::Kind;
