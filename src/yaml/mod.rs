//! YAML as Kubernetes reads it (version 1.1), with positions and source text kept.

mod documents;
pub(crate) mod edit;
mod node;
mod paths;
mod place;
mod scalar;
mod tree;
mod write;

pub(crate) use documents::{TEMPLATE_HELP, documents};
pub(crate) use node::{Entry, Kind, Node, Span};
pub(crate) use place::{Collector, Finding, Origin, Place};
pub(crate) use scalar::Scalar;
pub(crate) use tree::MAX_WEIGHT;
pub(crate) use write::{to_short_yaml, to_yaml};
