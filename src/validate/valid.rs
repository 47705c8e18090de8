//! The one way to a [`ValidJenkins`].

use std::ops::Deref;

use super::container::first_is_jenkins;
use crate::catalog;
use crate::model::Options;
use crate::model::home::ClusterFacts;
use crate::model::resolved::Resolved;
use crate::spec::{Jenkins, Listeners};
use crate::yaml::Place;

/// What rendering and planning take, so that neither can fail on user input.
#[derive(Clone)]
pub(crate) struct ValidJenkins(Resolved);

impl ValidJenkins {
    /// `None` when the resource has errors, which are reported at `root`.
    pub(crate) fn new(mut jenkins: Jenkins, options: &Options, root: &Place<'_>) -> Option<Self> {
        let at = root.key("spec");
        super::metadata(&jenkins.metadata, options, &root.key("metadata"));
        first_is_jenkins(&mut jenkins.spec.master, &at.key("master"));
        let resolved = Resolved::new(jenkins, options);
        super::spec(&resolved, &at);
        if resolved.spec.validate_security_warnings {
            let catalog = options.catalog.as_deref();
            catalog::check_security(&resolved.name, &resolved.spec.master, catalog, &at);
        }
        (!root.has_errors()).then_some(Self(resolved))
    }

    pub(crate) fn default_namespace_to(&mut self, namespace: &str) {
        self.0.namespace.get_or_insert_with(|| namespace.to_owned());
    }

    pub(crate) fn move_to(&mut self, namespace: &str) {
        self.0.namespace = Some(namespace.to_owned());
    }

    pub(crate) fn in_cluster(&self, facts: ClusterFacts) -> Self {
        Self(self.0.in_cluster(facts))
    }

    /// The same, with Services that lead to other ports.
    pub(crate) fn listening_on(&self, listeners: Listeners) -> Self {
        Self(Resolved { listeners, ..self.0.clone() })
    }

    /// The same, with the permissions and the network that agents in these namespaces need.
    pub(crate) fn still_building_in(&self, former_agent_namespaces: Vec<String>) -> Self {
        Self(Resolved { former_agent_namespaces, ..self.0.clone() })
    }
}

impl Deref for ValidJenkins {
    type Target = Resolved;

    fn deref(&self) -> &Resolved {
        &self.0
    }
}
