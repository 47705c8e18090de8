//! Finds the Jenkins of a cluster, with or without the CRD, and what the cluster has of their specs.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::control::invalid_spec;
use super::{Backend, Cause, Error};
use crate::diagnostic::Source;
use crate::json::{ValueExt, compact, to_json, to_value};
use crate::k8s::Kind;
use crate::k8s::selector::Selector;
use crate::model::Options;
use crate::model::record::Record;
use crate::observe::live;
use crate::reconcile::watch::OWN_OBJECTS;
use crate::reconcile::way_back::history::record_digest;
use crate::reconcile::way_back::served::{self, Served};
use crate::reconcile::{Origin, Query, Target, Targets, targets};
use crate::spec::layout::{HTTP_PORT, JENKINS_CONTAINER, Layout};
use crate::yaml::to_yaml;

/// A Jenkins in a cluster.
pub struct Installed {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// The Jenkins resource, or else the spec that was applied last.
    spec: Option<Source>,
    /// False if the Pod was made from another spec than that.
    is_current: bool,
    /// Specs that are close enough to look at Jenkins, the closest first.
    stand_ins: Vec<Source>,
    /// Those with which the spec was applied.
    options: Options,
}

/// The objects of one Jenkins that say something of its spec.
#[derive(Default)]
struct Traces<'a> {
    resource: Option<&'a Value>,
    served: Option<Served>,
    workload: Option<&'a Value>,
    pod: Option<&'a Value>,
    service: Option<&'a Value>,
}

/// Each Jenkins with this name and these labels, in order. `None` stands for any namespace or name.
pub async fn installed(
    backend: &impl Backend,
    namespace: Option<&str>,
    name: Option<&str>,
    labels: &Selector,
) -> Result<Vec<Installed>, Error> {
    let namespace = namespace.unwrap_or_default();
    let own = name.map_or(OWN_OBJECTS.into(), |name| Layout::of(name).label_selector());
    let kinds = [Kind::SECRET, Kind::STATEFUL_SET, Kind::DEPLOYMENT, Kind::POD, Kind::SERVICE];
    let mut queries = Vec::from(kinds.map(|kind| Query::listed(kind, namespace, &own)));
    queries.push(match name.filter(|_| !namespace.is_empty()) {
        Some(name) => Query::named(Kind::JENKINS, namespace, name).optional(),
        None => Query::listed(Kind::JENKINS, namespace, "").optional(),
    });
    let objects = backend.read(&queries).await?.objects;
    let mut found = BTreeMap::<_, Traces<'_>>::new();
    for object in &objects {
        let is_resource = object.kind() == Kind::JENKINS.name;
        let owner = if is_resource {
            object.name()
        } else {
            object.metadata("labels")["jenkins-cr"].text()
        };
        if name.is_none_or(|name| name == owner) {
            found.entry((object.namespace(), owner)).or_default().add(object, owner);
        }
    }
    let found =
        found.into_iter().filter(|(_, it)| it.labels().is_some_and(|it| labels.matches(it)));
    Ok(found.map(|((namespace, name), traces)| traces.into_installed(namespace, name)).collect())
}

impl<'a> Traces<'a> {
    fn add(&mut self, object: &'a Value, name: &str) {
        let runs_jenkins =
            |pod: &Value| pod["spec"]["containers"].item_where("name", JENKINS_CONTAINER).is_some();
        match object.kind() {
            "Jenkins" => self.resource = Some(object),
            "Secret" if object.name() == Layout::of(name).state() => {
                self.served = Served::of(object)
            }
            "Pod" if runs_jenkins(object) && (self.pod.is_none() || !live::has_ended(object)) => {
                self.pod = Some(object)
            }
            "Service" if object["spec"]["ports"][0]["name"] == HTTP_PORT.0 => {
                self.service = Some(object)
            }
            _ if runs_jenkins(&object["spec"]["template"]) => self.workload = Some(object),
            _ => {}
        }
    }

    fn pod_or_template(&self) -> Option<&'a Value> {
        self.pod.or(self.workload.map(|workload| &workload["spec"]["template"]))
    }

    /// `None` if there is no Jenkins, but only what `delete` has kept. Manifests alone have only the Pod's labels.
    fn labels(&self) -> Option<&Value> {
        Some(self.resource.or(self.stored_spec()).or(self.pod_or_template())?.metadata("labels"))
    }

    fn stored_spec(&self) -> Option<&Value> {
        let served = self.served.as_ref()?;
        Some(if served.latest().is_null() { &served.resource } else { served.latest() })
    }

    /// Whether nothing has been applied since the stored spec, as far as the Pod tells.
    fn has_the_last_spec(&self) -> bool {
        let Some(served) = self.served.as_ref().filter(|it| !it.latest().is_null()) else {
            return false;
        };
        let has_started = served.latest()["spec"]["stopped"] == true
            && self.pod.is_some_and(|pod| !pod.is_terminating());
        let is_known =
            |record: String| record == served.record || served.applied["record"] == record;
        !has_started && self.pod_or_template().map(record_digest).is_none_or(is_known)
    }

    fn into_installed(self, namespace: &str, name: &str) -> Installed {
        let resource = |stored: &Value| {
            served::resource(name, namespace, &stored["metadata"], stored["spec"].clone())
        };
        let source = |text: String| Source::new(format!("{namespace}/{name}"), text);
        let served = self.stored_spec();
        let outline = json!({ "spec": self.outline(name) });
        let stand_ins = served.into_iter().chain([&outline]);
        Installed {
            namespace: namespace.into(),
            name: name.into(),
            spec: self.resource.or(served).map(|it| source(to_yaml(&resource(it)))),
            is_current: self.resource.is_some() || self.has_the_last_spec(),
            stand_ins: stand_ins.map(|it| source(to_json(&resource(it)))).collect(),
            options: self.served.as_ref().map(Served::options).unwrap_or_default(),
        }
    }

    /// The fields by which jenkube finds Jenkins, its login and its home, as far as the objects have them.
    fn outline(&self, name: &str) -> Value {
        let record =
            self.pod_or_template().and_then(|it| Record::parse(live::record(it).text()).ok());
        let intent = record.and_then(|record| record.intent(&[]).ok()).unwrap_or_default();
        let jenkins = self.pod_or_template().map(|it| &it["spec"]["containers"]);
        let jenkins = jenkins.and_then(|it| it.item_where("name", JENKINS_CONTAINER));
        let container =
            json!({ "name": JENKINS_CONTAINER, "image": jenkins.map(|it| &it["image"]) });
        let service = self.service.map(|service| {
            let own = Some(service.name()).filter(|it| *it != Layout::of(name).http_service());
            compact(json!({ "name": own, "port": service["spec"]["ports"][0]["port"] }))
        });
        compact(json!({
            "workload": self.workload.or(self.pod).map(ValueExt::kind),
            "master": compact(json!({
                "containers": [compact(container)],
                "securityContext": intent.master.security_context,
            })),
            "persistence": compact(json!({ "existingClaim": intent.home_claim, "subPath": intent.home_sub_path })),
            "admin": to_value(&intent.admin),
            "service": service,
        }))
    }
}

impl Installed {
    /// A flag that the command lacks is as it was when the spec was applied.
    fn read<'a>(&self, source: &'a Source, given: &Options) -> Targets<'a> {
        let cluster_domain = given.cluster_domain.clone().or(self.options.cluster_domain.clone());
        let workload = given.workload.or(self.options.workload);
        targets(
            std::slice::from_ref(source),
            &Options { cluster_domain, workload, ..given.clone() },
        )
    }

    /// The stored spec, which may be from before the Pod's last edit.
    pub fn spec(&self) -> Result<&Source, Error> {
        let message = "the cluster has no stored spec of this Jenkins, as when Helm or kubectl has \
            installed it, or it has never been ready: give the spec's file";
        self.spec.as_ref().ok_or_else(|| Error::new(Cause::NotReady, message))
    }

    /// A target with the [stored spec](Self::spec). It never writes that spec over a Jenkins resource.
    pub fn target(&self, options: &Options) -> Result<Target<'_>, Error> {
        let mut read = self.read(self.spec()?, options);
        let invalid = || Error::new(Cause::NotReady, invalid_spec(&read.diagnostics).to_string());
        let target = read.targets.pop().ok_or_else(invalid)?;
        Ok(Target { origin: Origin::Cluster, ..target })
    }

    /// The same, unless applying that spec would take back an edit that the Pod has.
    pub fn current_target(&self, options: &Options) -> Result<Target<'_>, Error> {
        let target = self.target(options)?;
        let message = "the Pod is from another spec than the one that jenkube has stored: give the \
            spec's file";
        if self.is_current { Ok(target) } else { Err(Error::new(Cause::NotReady, message)) }
    }

    /// A target to look at. Where there is no [current spec](Self::current_target), its plans have no steps.
    pub fn target_to_look_at(&self, options: &Options) -> Result<Target<'_>, Error> {
        let read = |source| self.read(source, options);
        let mut invalid = None;
        if let Some(mut stored) = self.spec.as_ref().filter(|_| self.is_current).map(read) {
            match stored.targets.pop() {
                Some(target) => return Ok(Target { origin: Origin::Cluster, ..target }),
                None => invalid = Some(invalid_spec(&stored.diagnostics)),
            }
        }
        match self.stand_ins.iter().find_map(|source| read(source).targets.pop()) {
            Some(target) => Ok(Target { origin: Origin::StandIn { invalid }, ..target }),
            None => self.target(options),
        }
    }
}
