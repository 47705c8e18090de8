//! Which kinds the cluster serves, and under which paths.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use kube::Resource;
use kube::core::{ApiResource, DynamicObject, GroupVersionKind, Request};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::sync::Mutex;

use super::Cluster;
use crate::Error;

/// How long it takes a controller to notice that an API was installed.
const LIFETIME: Duration = Duration::from_secs(60);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

/// The resources of each API version, and when they were read.
#[derive(Default)]
pub(super) struct Discovery(Mutex<HashMap<String, (Instant, APIResourceList)>>);

/// kube escapes names, but the input may have any text as an API version too.
fn escaped(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

impl Cluster {
    /// Builds the requests for a kind's objects in a namespace, or with "" in all; `None` if the cluster does not serve it.
    pub(super) async fn collection(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
    ) -> Result<Option<Request>, Error> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let root = match group {
            "" => format!("/api/{}", escaped(version)),
            _ => format!("/apis/{}/{}", escaped(group), escaped(version)),
        };
        let mut known = self.discovery.0.lock().await;
        if known.get(&root).is_none_or(|(read, _)| read.elapsed() > LIFETIME) {
            let list = self.get(&root).await?.unwrap_or_default();
            known.insert(
                root.clone(),
                (Instant::now(), serde_json::from_value(list).unwrap_or_default()),
            );
        }
        let mut resources = known[&root].1.resources.iter();
        // Subresources have the kind of their object.
        let found =
            resources.find(|resource| resource.kind == kind && !resource.name.contains('/'));
        Ok(found.map(|found| {
            let gvk = GroupVersionKind::gvk(&escaped(group), &escaped(version), kind);
            let resource = ApiResource::from_gvk_with_plural(&gvk, &found.name);
            let namespace = Some(namespace).filter(|it| found.namespaced && !it.is_empty());
            Request::new(DynamicObject::url_path(&resource, namespace))
        }))
    }

    /// Whether the cluster is known not to serve a kind.
    pub(crate) async fn lacks(&self, api_version: &str, kind: &str) -> bool {
        matches!(self.collection(api_version, kind, "").await, Ok(None))
    }

    pub(super) async fn forget_discovery(&self) {
        self.discovery.0.lock().await.clear();
    }
}
