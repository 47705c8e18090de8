//! Starts a command in a container of the very Pod that a plan meant, or reads its log.

use jenkube::reconcile::Command;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{AttachParams, LogParams};
use kube::client::Connection;
use kube::core::Request;
use kube::{Api, Resource};
use tokio::sync::mpsc;

use super::{Cluster, process};
use crate::{Cause, Error};

impl Cluster {
    /// Exec takes no precondition, so this goes before it. A Pod of the same name takes far longer
    /// to start than the gap between the two.
    pub(crate) async fn require_pod(
        &self,
        namespace: &str,
        name: &str,
        uid: &str,
    ) -> Result<(), Error> {
        let pods = Api::<Pod>::namespaced(self.single_try.clone(), namespace);
        if self.call(pods.get_metadata(name)).await?.metadata.uid.as_deref() != Some(uid) {
            return Err(Error::new(Cause::Stale, "the Pod has been replaced"));
        }
        Ok(())
    }

    /// What the command printed, or why it failed. Call [`Self::require_pod`] first.
    pub(crate) async fn exec(
        &self,
        namespace: &str,
        name: &str,
        Command { container, words, timeout, .. }: Command<'_>,
        input: Option<&[u8]>,
    ) -> Result<Result<String, String>, Error> {
        let params = AttachParams::default().container(container).stdin(input.is_some());
        let connection = self.start(namespace, name, words, &params).await?;
        let (feed, stdin) = mpsc::channel(1);
        if let Some(input) = input {
            let _ = feed.send(input.to_vec()).await;
        }
        let ended = tokio::time::timeout(timeout, process::run(connection, stdin, None)).await;
        Ok(ended.unwrap_or_else(|_| Err(format!("it did not end in {} s", timeout.as_secs()))))
    }

    pub(crate) async fn log(
        &self,
        namespace: &str,
        name: &str,
        container: &str,
    ) -> Result<String, Error> {
        let params = LogParams { container: Some(container.into()), ..LogParams::default() };
        self.call(Api::<Pod>::namespaced(self.client.clone(), namespace).logs(name, &params)).await
    }

    pub(super) async fn start(
        &self,
        namespace: &str,
        name: &str,
        words: &[String],
        params: &AttachParams,
    ) -> Result<Connection, Error> {
        let request = Request::new(Pod::url_path(&(), Some(namespace))).exec(name, words, params);
        let request = request.map_err(|cause| Error::new(Cause::Setup, cause.to_string()))?;
        // By a retry another Pod may have the name, and its empty home would be the latest backup.
        self.call(self.single_try.connect(request)).await
    }
}
