//! What holds for any Kubernetes object: kinds, quantities and the order of installation.

mod kind;
pub(crate) mod order;
pub(crate) mod quantity;

pub(crate) use self::kind::Kind;
