//! Which kinds the cluster serves, and under which paths.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use tokio::sync::Mutex;

use super::Cluster;
use crate::Error;

/// How long it takes a controller to notice that an API was installed.
const LIFETIME: Duration = Duration::from_secs(60);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

/// The resources of each API version, and when they were read.
#[derive(Default)]
pub(super) struct Discovery(Mutex<HashMap<String, (Instant, Value)>>);

pub(super) fn escaped(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

impl Cluster {
    /// The path of a kind's objects in a namespace; `None` if the cluster does not serve it.
    pub(super) async fn collection(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
    ) -> Result<Option<String>, Error> {
        let root = match api_version.split_once('/') {
            Some((group, version)) => format!("/apis/{}/{}", escaped(group), escaped(version)),
            None => format!("/api/{}", escaped(api_version)),
        };
        let mut known = self.discovery.0.lock().await;
        if known.get(&root).is_none_or(|(read, _)| read.elapsed() > LIFETIME) {
            let list = self.get(&root).await?.unwrap_or_default();
            known.insert(root.clone(), (Instant::now(), list));
        }
        let mut resources = known[&root].1["resources"].as_array().into_iter().flatten();
        Ok(resources.find_map(|resource| {
            let plural = resource["name"].as_str().filter(|name| !name.contains('/'))?;
            (resource["kind"] == kind).then(|| match resource["namespaced"] == true {
                true => format!("{root}/namespaces/{}/{plural}", escaped(namespace)),
                false => format!("{root}/{plural}"),
            })
        }))
    }

    pub(super) async fn forget_discovery(&self) {
        self.discovery.0.lock().await.clear();
    }
}
