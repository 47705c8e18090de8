//! Completes the user's `JAVA_OPTS`.

use crate::model::defaults::{HEAP_OPTIONS, REQUIRED_JAVA_OPTIONS};
use crate::spec::Container;

/// Each of these reaches the JVM that runs Jenkins.
const VARIABLES: [&str; 4] =
    ["JAVA_OPTS", "JENKINS_JAVA_OPTS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"];
const HEAP_FLAGS: [&str; 5] = ["-Xmx", "-Xms", "-XX:MaxHeapSize", "-XX:MaxRAM", "-XX:MinRAM"];

/// `declared`, after the defaults that it leaves open.
pub(super) fn completed(declared: &str, jenkins: &Container) -> String {
    let words = jenkins.words_of(&VARIABLES);
    let sets_heap = words.iter().any(|word| HEAP_FLAGS.iter().any(|flag| word.starts_with(flag)));
    let mut options = Vec::from_iter((!sets_heap).then_some(HEAP_OPTIONS));
    options.extend(REQUIRED_JAVA_OPTIONS.into_iter().filter(|it| !declared.contains(it)));
    options.extend((!declared.is_empty()).then_some(declared));
    options.join(" ")
}
