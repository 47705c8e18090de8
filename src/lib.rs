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

mod api;
mod catalog;
mod decide;
mod diagnostic;
mod hide;
mod import;
mod input;
mod json;
mod k8s;
mod model;
mod observe;
mod plan;
mod pod;
mod preview;
mod read;
pub mod reconcile;
mod render;
mod report;
mod spec;
mod steps;
mod validate;
mod yaml;

pub use self::api::audit::{Audit, audit};
pub use self::api::init::{Initial, init};
pub use self::api::krm::krm;
pub use self::api::lock::{Locked, lock, public_catalog};
pub use self::api::manifests::{
    Manifests, Validation, convert, import, import_home, render, sort, validate,
};
pub use self::api::render_as::{Format, Listing, render_as};
pub use self::api::upgrade::{LTS_CATALOG, upgrade};
pub use self::catalog::{Catalog, SecurityWarning};
pub use self::diagnostic::{Diagnostic, Fix, MAX_INPUT_BYTES, Severity, Source};
pub use self::hide::Payload;
pub use self::k8s::order::Order;
pub use self::model::{AppliedWith, Options};
pub use self::observe::snapshot::Snapshot;
pub use self::plan::{
    Action, Awaited, ConfigurationFile, Decision, Delay, Difference, Drift, ExpectedGate,
    FieldChange, Health, LastBackup, Loss, Plan, Plans, PluginProblem, PluginStatus, PodPlan,
    Problem, Rule, Side, Stage, Step, Verdict,
};
pub use self::preview::plan;
pub use self::report::upgrade::{ImageMove, PluginMove, Upgraded};
pub use self::spec::Workload;
pub use self::spec::hints::kustomize_schema;
pub use self::spec::schema::{crd, schema};
