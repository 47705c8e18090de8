//! Finds the spec of a Jenkins by its name.

use super::{Backend, Cause, Error};
use crate::diagnostic::{Source, printable};
use crate::json::ValueExt;
use crate::k8s::Kind;
use crate::reconcile::Query;
use crate::reconcile::way_back::served::{self, Served};
use crate::spec::layout::Layout;
use crate::yaml::to_yaml;

/// The Jenkins resource if the cluster has one, and otherwise the spec with which Jenkins last served.
pub async fn stored_spec(
    backend: &impl Backend,
    namespace: &str,
    name: &str,
) -> Result<Source, Error> {
    let queries = [
        Query::named(Kind::JENKINS, namespace, name).optional(),
        Query::named(Kind::SECRET, namespace, Layout::of(name).state()),
    ];
    let found = backend.read(&queries).await?.objects;
    let of_kind = |kind: Kind| found.iter().find(|it| it.kind() == kind.name);
    let served = || Some(Served::of(of_kind(Kind::SECRET)?)?.resource);
    let Some(resource) = of_kind(Kind::JENKINS).cloned().or_else(served) else {
        let message = format!(
            "there is no file {0}, and the namespace {namespace} has no stored spec of a Jenkins {0}: \
             give the spec's file, or the namespace with `-n`",
            printable(name)
        );
        return Err(Error::new(Cause::NotReady, message));
    };
    let resource = served::resource(
        name,
        namespace,
        resource.metadata("annotations"),
        resource["spec"].clone(),
    );
    Ok(Source::new(format!("{namespace}/{name}"), to_yaml(&resource)))
}
