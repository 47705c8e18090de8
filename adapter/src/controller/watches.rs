//! What wakes the controller. Of everything but the Jenkins resources only metadata is watched,
//! and none is kept.

use std::fmt::Debug;
use std::sync::Arc;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use jenkube::reconcile::{OWN_OBJECTS, is_state, owner};
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::apps::v1::{Deployment, StatefulSet};
use k8s_openapi::api::core::v1::{ConfigMap, Pod, Secret, Service, ServiceAccount};
use k8s_openapi::api::rbac::v1::{Role, RoleBinding};
use kube::core::{DynamicObject, PartialObjectMeta};
use kube::runtime::reflector::{self, ObjectRef};
use kube::runtime::watcher::Event;
use kube::runtime::{Controller, Predicate, WatchStreamExt, predicates, watcher};
use kube::{Api, Resource, ResourceExt};
use tracing::warn;

use super::jenkins_resource;
use super::reconciler::Reconciler;

pub(super) fn controller(
    reconciler: &Arc<Reconciler>,
    namespace: Option<&str>,
) -> Controller<DynamicObject> {
    let (client, kind) = (reconciler.adapter.cluster.client.clone(), jenkins_resource());
    let api = match namespace {
        Some(namespace) => Api::<DynamicObject>::namespaced_with(client, namespace, &kind),
        None => Api::all_with(client, &kind),
    };
    let (writer, forgetful) = (reflector::store::Writer::new(kind.clone()), reconciler.clone());
    let store = writer.as_reader();
    // A reconcile reads the resource afresh, and its own status must not wake it.
    let edits = watcher(api, watcher::Config::default())
        .default_backoff()
        .inspect_ok(move |event| {
            if let Event::Delete(gone) = event {
                forgetful.forget(&gone.namespace().unwrap_or_default(), &gone.name_any());
            }
        })
        .modify(|resource| {
            resource.managed_fields_mut().clear();
            resource.data.take();
        })
        .reflect(writer)
        .applied_objects()
        .predicate_filter(
            predicates::generation.combine(predicates::annotations),
            Default::default(),
        );
    let changes = stream::select_all([
        changes::<Pod>(reconciler, namespace, OWN_OBJECTS),
        changes::<StatefulSet>(reconciler, namespace, OWN_OBJECTS),
        changes::<Deployment>(reconciler, namespace, OWN_OBJECTS),
        changes::<Service>(reconciler, namespace, OWN_OBJECTS),
        changes::<ServiceAccount>(reconciler, namespace, OWN_OBJECTS),
        changes::<Role>(reconciler, namespace, OWN_OBJECTS),
        changes::<RoleBinding>(reconciler, namespace, OWN_OBJECTS),
        // The user's own have no labels of jenkube's, and get none.
        changes::<ConfigMap>(reconciler, namespace, ""),
        changes::<Secret>(reconciler, namespace, ""),
    ]);
    Controller::for_stream_with(edits, store, kind).reconcile_on(changes)
}

/// The Jenkins resources that each change to an object of one kind concerns.
fn changes<K>(
    reconciler: &Arc<Reconciler>,
    namespace: Option<&str>,
    labels: &str,
) -> BoxStream<'static, ObjectRef<DynamicObject>>
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + Send + 'static,
{
    let (client, reconciler) = (reconciler.adapter.cluster.client.clone(), reconciler.clone());
    let api = match namespace {
        Some(namespace) => Api::<PartialObjectMeta<K>>::namespaced(client, namespace),
        None => Api::all(client),
    };
    let events = watcher(api, watcher::Config::default().labels(labels)).default_backoff();
    let concerned = events.flat_map(move |event| {
        let concerned = match event {
            Ok(Event::Apply(object))
                if is_state(&K::kind(&()), &object.name_any(), object.labels()) =>
            {
                Vec::new()
            }
            Ok(Event::Apply(object) | Event::InitApply(object) | Event::Delete(object)) => {
                let namespace = object.namespace().unwrap_or_default();
                let mut names = reconciler.readers(&namespace, &K::kind(&()), &object.name_any());
                names.extend(owner(object.labels()).map(str::to_owned));
                names.into_iter().map(|name| (namespace.clone(), name)).collect()
            }
            // A watch that had to start over says nothing of what was deleted in the meantime.
            Ok(Event::InitDone) => reconciler.resources(),
            Ok(Event::Init) => Vec::new(),
            Err(cause) => {
                warn!(kind = %K::kind(&()), %cause, "cannot watch");
                Vec::new()
            }
        };
        stream::iter(concerned).map(|(namespace, name)| {
            ObjectRef::new_with(&name, jenkins_resource()).within(&namespace)
        })
    });
    concerned.boxed()
}
