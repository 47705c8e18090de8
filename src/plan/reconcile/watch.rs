//! Which changes in a cluster concern which Jenkins.

use std::collections::BTreeMap;

use crate::names::Names;

/// The label selector of the objects that jenkube renders, for any Jenkins.
pub const OWN_OBJECTS: &str = "app=jenkins-operator,jenkins-cr";

/// The name of the Jenkins resource to which an object with these labels belongs.
pub fn owner(labels: &BTreeMap<String, String>) -> Option<&str> {
    labels.get("jenkins-cr").map(String::as_str)
}

/// Whether an object is the state of a Jenkins. Each try stores that, so a write to it must not
/// end the pause before the next try.
pub fn is_state(kind: &str, name: &str, labels: &BTreeMap<String, String>) -> bool {
    kind == "ConfigMap" && owner(labels).is_some_and(|owner| Names(owner).state() == name)
}
