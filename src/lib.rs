//! See what a change will do to Jenkins on Kubernetes before it happens.
//!
//! [`render`] turns a `Jenkins` resource into manifests, and [`plan()`] says whether its Pod has to
//! restart, and why. Nothing here touches a file, the network, a clock or the environment: the same
//! input gives the same bytes everywhere. Mistakes in the input come back as [`Diagnostic`]s.
//!
//! ```
//! use jenkube::{Decision, Options, Snapshot, Source};
//!
//! let spec = |image: &str| {
//!     let text = format!(
//!         "{{apiVersion: jenkins.io/v1alpha2, kind: Jenkins, metadata: {{name: ci}},
//!           spec: {{master: {{containers: [{{name: jenkins-master, image: '{image}'}}]}}}}}}"
//!     );
//!     Source::new("ci.yaml", text)
//! };
//! let options = Options::default();
//! let running = Snapshot::from_spec(&spec("jenkins/jenkins:2.528.3"), &options);
//! let planned = jenkube::plan(&[spec("jenkins/jenkins:2.541.1")], &running, &options);
//!
//! let pod = &planned.plans[0].pod;
//! assert_eq!(pod.decision, Decision::Recreate);
//! assert_eq!(pod.differences[0].path, "spec.containers[jenkins-master].image");
//! ```

// `clippy.toml` lists what would make this crate impure.
#![forbid(clippy::disallowed_methods, clippy::disallowed_types, clippy::disallowed_macros)]
#![cfg_attr(not(test), warn(clippy::unwrap_used, clippy::panic))]

mod catalog;
mod diagnostic;
mod digest;
mod fleet;
mod gather;
mod input;
mod kind;
mod krm;
mod listing;
mod manifests;
mod names;
mod object;
mod options;
mod order;
mod plan;
mod pod;
mod quantity;
mod read;
mod render;
mod report;
mod resolve;
mod schema;
mod source;
mod spec;
mod validate;
mod versioned;
mod yaml;

pub use catalog::{Audit, Catalog, Locked, SecurityWarning, audit, lock};
pub use diagnostic::{Diagnostic, Severity};
pub use krm::krm;
pub use listing::{Format, Listing, render_as};
pub use manifests::{Manifests, Validation, convert, render, sort, validate};
pub use options::Options;
pub use order::Order;
pub use plan::{
    Action, ConfigurationFile, Decision, Difference, FieldChange, Health, Loss, Plan, Plans,
    PluginProblem, PluginStatus, PodPlan, Rule, Side, Snapshot, Stage, Step, Verdict, plan,
    reconcile,
};
pub use schema::{crd, schema};
pub use source::{MAX_INPUT_BYTES, Source};
pub use spec::Workload;
