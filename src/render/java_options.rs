//! Completes the user's `JAVA_OPTS`.

use crate::model::defaults::REQUIRED_JAVA_OPTIONS;
use crate::model::heap;
use crate::spec::Container;

/// `declared`, after the defaults that it leaves open.
pub(super) fn completed(declared: &str, jenkins: &Container) -> String {
    let heap = (!heap::is_declared(jenkins)).then(|| heap::default_flag(jenkins));
    let mut options = Vec::from_iter(heap.as_deref());
    options.extend(REQUIRED_JAVA_OPTIONS.into_iter().filter(|it| !declared.contains(it)));
    options.extend((!declared.is_empty()).then_some(declared));
    options.join(" ")
}
