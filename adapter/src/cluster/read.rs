//! Reads what the core asks for. These reads are live, so a plan never lags behind a write.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use futures::future::try_join_all;
use jenkube::reconcile::{Observation, Query, Retry};
use kube::api::{GetParams, ListParams};
use kube::core::Request;
use serde_json::Value;

use super::{ApiResult, BuiltRequest, Cluster};
use crate::{Cause, Error};

const PAGE_SIZE: u32 = 100;

impl Cluster {
    pub(crate) async fn observe(&self, queries: &[Query]) -> Result<Observation, Error> {
        let mut collections = Vec::new();
        for Query { api_version, kind, namespace, .. } in queries {
            collections.push(self.collection(api_version, kind, namespace).await?);
        }
        let served =
            queries.iter().zip(collections).filter_map(|(query, path)| Some((query, path?)));
        let answers = served.map(async |(query, collection)| {
            let found = self.find(query, &collection).await.map_err(|error| {
                let name = query.name.as_deref().unwrap_or("objects");
                error.while_trying(&format!("read the {} {name}", query.kind))
            })?;
            Ok::<_, Error>(found.map(|objects| (query, objects)))
        });
        let answers: Vec<_> = answers.collect();
        let mut observation = Observation::default();
        for (query, objects) in try_join_all(answers).await?.into_iter().flatten() {
            observation.served.insert([query.api_version.clone(), query.kind.clone()]);
            observation.objects.extend(objects);
        }
        Ok(Observation { clock_offset: self.clock_offset.get(), ..observation })
    }

    /// `None` if an optional query is forbidden.
    async fn find(&self, query: &Query, collection: &Request) -> Result<Option<Vec<Value>>, Error> {
        let _connection = self.connections.acquire().await;
        let mut params = ListParams::default().labels(&query.labels);
        params.limit = query.labels.is_empty().then_some(PAGE_SIZE);
        let mut objects = Vec::new();
        loop {
            let request = || match &query.name {
                Some(name) => collection.get(name, &GetParams::default()),
                None => collection.list(&params),
            };
            match self.try_get(request).await? {
                Ok(object) if query.name.is_some() => objects.push(object),
                Ok(mut page) => {
                    if let Value::Array(items) = page["items"].take() {
                        objects.extend(items.into_iter().filter(|item| query.needs(item)));
                    }
                    let next = page["metadata"]["continue"].as_str().filter(|it| !it.is_empty());
                    params.continue_token = next.map(str::to_owned);
                }
                Err(status) if status.0.code == 404 => break,
                Err(status) if status.0.code == 403 && !query.required => return Ok(None),
                Err(status) => return Err(status.into()),
            }
            if params.continue_token.is_none() {
                break;
            }
        }
        // The items of a list come without these.
        for fields in objects.iter_mut().filter_map(Value::as_object_mut) {
            fields.insert("apiVersion".into(), query.api_version.as_str().into());
            fields.insert("kind".into(), query.kind.as_str().into());
        }
        Ok(Some(objects))
    }

    /// Without discovery, which lags behind a new CRD.
    pub(crate) async fn jenkins_resource(
        &self,
        namespace: &str,
        name: &str,
    ) -> Result<Option<String>, Error> {
        let resources =
            Request::new(format!("/apis/jenkins.io/v1alpha2/namespaces/{namespace}/jenkins"));
        let request = resources.get(name, &GetParams::default());
        let request = request.map_err(|cause| Error::new(Cause::Setup, cause.to_string()))?;
        match self.with_timeout(self.client.request_text(request)).await? {
            Ok(text) => Ok(Some(text)),
            Err(status) if status.0.code == 404 => Ok(None),
            Err(status) => Err(status.into()),
        }
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Option<Value>, Error> {
        let request = || {
            http::Request::get(path)
                .body(Vec::new())
                .map_err(kube::core::request::Error::BuildRequest)
        };
        match self.try_get(request).await? {
            Ok(found) => Ok(Some(found)),
            Err(status) if status.0.code == 404 => Ok(None),
            Err(status) => Err(status.into()),
        }
    }

    async fn try_get(&self, request: impl Fn() -> BuiltRequest) -> Result<ApiResult, Error> {
        let is_retried = |error: &Error| error.cause().retry() == Retry::Later;
        let attempt = || async {
            match self.send(request()).await? {
                Err(status) if is_retried(&Error::of_status(&status.0)) => Err(status.into()),
                answer => Ok(answer),
            }
        };
        let pauses =
            ExponentialBuilder::new().with_min_delay(Duration::from_millis(200)).with_max_times(2);
        attempt.retry(pauses).when(is_retried).await
    }
}
