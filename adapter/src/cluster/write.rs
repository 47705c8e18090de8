//! The requests behind the steps that change objects. kube repeats one while the server is busy.
//! After any other failure, a new plan says what is left to do.

use std::fmt::Write as _;

use jenkube::reconcile::{FIELD_MANAGER, ObjectId, Write};
use k8s_openapi::api::core::v1::ServiceAccount;
use kube::Resource;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::Request;
use serde_json::{Value, json};

use super::{BuiltRequest, Cluster, Refusal};
use crate::{Cause, Error};

impl Cluster {
    pub(crate) async fn write(&self, id: ObjectId<'_>, write: Write<'_>) -> Result<Value, Error> {
        let objects = self.served_collection(id).await?;
        let name = id.name;
        let own = PatchParams::apply(FIELD_MANAGER);
        let request = match write {
            Write::Create(object) => create(&objects, object, false),
            Write::Apply(object) => {
                let params = own.force().validation_strict();
                let request = objects.patch(name, &params, &Patch::Apply(()));
                request.map(|request| request.map(|_| safe_json(object).into()))
            }
            Write::Patch(patch) => {
                objects.patch(name, &own.validation_strict(), &Patch::Merge(patch))
            }
            // Not strict: under the Jenkins Operator's CRD, the fields that it knows are still of use.
            Write::PatchStatus(status) => {
                let patch = Patch::Merge(json!({ "status": status }));
                objects.patch_subresource("status", name, &own.validation_ignore(), &patch)
            }
            Write::Delete(uid) => {
                let only = Preconditions { uid: uid.map(str::to_owned), resource_version: None };
                objects.delete(name, &DeleteParams::background().preconditions(only))
            }
        };
        match self.send(request).await? {
            Ok(stored) => Ok(stored),
            Err(gone) if gone.0.code == 404 && matches!(write, Write::Delete(_)) => Ok(Value::Null),
            Err(Refusal(status)) => Err(Error::of_write(&status, id.kind)),
        }
    }

    pub(crate) async fn dry_run(&self, id: ObjectId<'_>, object: &Value) -> Result<(), Error> {
        let request = create(&self.served_collection(id).await?, object, true);
        self.send(request).await?.map(drop).map_err(Error::from)
    }

    /// A token that expires in ten minutes, the shortest time that the API server allows.
    pub(crate) async fn account_token(&self, namespace: &str, name: &str) -> Result<String, Error> {
        let accounts = Request::new(ServiceAccount::url_path(&(), Some(namespace)));
        let body = json!({ "spec": { "expirationSeconds": 600 } }).to_string();
        let request =
            accounts.create_subresource("token", name, &PostParams::default(), body.into());
        let issued = self.send(request).await?.map_err(Error::from)?;
        Ok(issued["status"]["token"].as_str().unwrap_or_default().to_owned())
    }

    async fn served_collection(&self, id: ObjectId<'_>) -> Result<Request, Error> {
        let ObjectId { api_version, kind, namespace, .. } = id;
        if let Some(collection) = self.collection(api_version, kind, namespace).await? {
            return Ok(collection);
        }
        // An earlier step may have brought its CRD.
        self.forget_discovery().await;
        self.collection(api_version, kind, namespace).await?.ok_or_else(|| {
            let message = format!("the cluster does not serve {kind} of {api_version}");
            Error::new(Cause::Setup, message)
        })
    }
}

/// kube's parameters for a create have no `fieldValidation`.
fn create(objects: &Request, object: &Value, dry_run: bool) -> BuiltRequest {
    let params = PostParams { dry_run, field_manager: Some(FIELD_MANAGER.into()) };
    let (parts, body) = objects.create(&params, object.to_string().into())?.into_parts();
    let mut strict = http::Request::post(format!("{}&fieldValidation=Strict", parts.uri));
    for (name, value) in &parts.headers {
        strict = strict.header(name, value);
    }
    strict.body(body).map_err(kube::core::request::Error::BuildRequest)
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
