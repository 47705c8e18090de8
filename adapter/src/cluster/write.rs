//! The requests behind the steps that change objects. kube repeats one while the server is busy.
//! After any other failure, a new plan says what is left to do.

use std::fmt::Write as _;

use http::Method;
use jenkube::reconcile::{self, FIELD_MANAGER, ObjectId, Write};
use serde_json::{Value, json};

use super::discovery::escaped;
use super::{ApiResult, Cluster, Refusal};
use crate::{Error, ErrorKind};

const JSON: &str = "application/json";
const MERGE_PATCH: &str = "application/merge-patch+json";

/// The object that a step acts on.
struct ObjectApi<'a> {
    cluster: &'a Cluster,
    collection: String,
    path: String,
    is_secret: bool,
}

impl Cluster {
    pub(crate) async fn write(&self, id: ObjectId<'_>, write: Write<'_>) -> Result<Value, Error> {
        let object_api = self.object_api(id).await?;
        let answer = match write {
            Write::Create(object) => object_api.create(object).await?,
            Write::Apply(object) => object_api.apply(object).await?,
            Write::Patch(patch) => object_api.patch(patch).await?,
            Write::PatchStatus(status) => object_api.patch_status(status).await?,
            Write::Delete(uid) => object_api.delete(uid).await?,
        };
        Ok(answer?)
    }

    pub(crate) async fn dry_run(
        &self,
        id: ObjectId<'_>,
        object: &Value,
    ) -> Result<Option<reconcile::Answer>, Error> {
        let refusal = self.object_api(id).await?.dry_run(object).await?.err();
        Ok(refusal.map(|Refusal(status)| reconcile::Answer::Refusal {
            reason: status.reason,
            message: status.message,
        }))
    }

    async fn object_api(&self, id: ObjectId<'_>) -> Result<ObjectApi<'_>, Error> {
        let ObjectId { api_version, kind, namespace, name } = id;
        let mut collection = self.collection(api_version, kind, namespace).await?;
        if collection.is_none() {
            // An earlier step may have brought its CRD.
            self.forget_discovery().await;
            collection = self.collection(api_version, kind, namespace).await?;
        }
        let collection = collection.ok_or_else(|| {
            let message = format!("the cluster does not serve {kind} of {api_version}");
            Error::new(ErrorKind::Refused, message)
        })?;
        let path = format!("{collection}/{}", escaped(name));
        Ok(ObjectApi { cluster: self, collection, path, is_secret: kind == "Secret" })
    }

    /// A token that expires in ten minutes, the shortest time that the API server allows.
    pub(crate) async fn account_token(&self, namespace: &str, name: &str) -> Result<String, Error> {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
        let request = json!({ "spec": { "expirationSeconds": 600 } }).to_string();
        let issued = self.send(Method::POST, &path, JSON, request.into()).await??;
        Ok(issued["status"]["token"].as_str().unwrap_or_default().to_owned())
    }
}

impl ObjectApi<'_> {
    async fn create(&self, object: &Value) -> Result<ApiResult, Error> {
        self.send(Method::POST, &self.collection, "fieldValidation=Strict", JSON, object).await
    }

    async fn dry_run(&self, object: &Value) -> Result<ApiResult, Error> {
        let query = "fieldValidation=Strict&dryRun=All";
        self.send(Method::POST, &self.collection, query, JSON, object).await
    }

    async fn apply(&self, object: &Value) -> Result<ApiResult, Error> {
        let query = "fieldValidation=Strict&force=true";
        self.send(Method::PATCH, &self.path, query, "application/apply-patch+yaml", object).await
    }

    async fn patch(&self, patch: &Value) -> Result<ApiResult, Error> {
        self.send(Method::PATCH, &self.path, "fieldValidation=Strict", MERGE_PATCH, patch).await
    }

    /// Not strict: under the Jenkins Operator's CRD, the fields that it knows are still of use.
    async fn patch_status(&self, status: &Value) -> Result<ApiResult, Error> {
        let (path, patch) = (format!("{}/status", self.path), json!({ "status": status }));
        self.send(Method::PATCH, &path, "fieldValidation=Ignore", MERGE_PATCH, &patch).await
    }

    async fn delete(&self, uid: Option<&str>) -> Result<ApiResult, Error> {
        let options = json!({ "preconditions": { "uid": uid }, "propagationPolicy": "Background" });
        match self
            .cluster
            .send(Method::DELETE, &self.path, JSON, options.to_string().into())
            .await?
        {
            Err(status) if status.0.code == 404 => Ok(Ok(Value::Null)),
            answer => Ok(answer),
        }
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        query: &str,
        content_type: &str,
        body: &Value,
    ) -> Result<ApiResult, Error> {
        let path = format!("{path}?fieldManager={FIELD_MANAGER}&{query}");
        let answer = self.cluster.send(method, &path, content_type, safe_json(body).into()).await?;
        Ok(answer.map_err(|Refusal(mut status)| {
            // The server quotes the value that it cannot take.
            if self.is_secret && !matches!(status.code, 401 | 403 | 404 | 409) {
                let causes = status.details.iter().flat_map(|details| &details.causes);
                let fields: String = causes.map(|cause| format!("; see {}", cause.field)).collect();
                status.message = format!("it is refused, for a reason that may quote it{fields}");
                status.code = status.code.min(422);
            }
            Refusal(status)
        }))
    }
}

/// An apply request is read as YAML, which takes some raw characters for line breaks.
fn safe_json(value: &Value) -> String {
    let mut text = String::new();
    for character in value.to_string().chars() {
        match character {
            '\u{7f}'..='\u{ffff}' => drop(write!(text, "\\u{:04x}", u32::from(character))),
            _ => text.push(character),
        }
    }
    text
}
