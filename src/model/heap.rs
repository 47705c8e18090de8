//! The size of Java's heap, against the memory limit of the Jenkins container.

use crate::k8s::quantity::ParsedQuantity;
use crate::spec::Container;

/// What Jenkins needs beside its heap, in MiB. `docs/internals/performance.md` has the measurement.
const OUTSIDE_THE_HEAP: i64 = 512;
/// The garbage collector's own tables grow with the heap, so a large limit keeps a quarter free too.
const LARGEST_PERCENT: i64 = 75;
/// Java takes this share of the limit if no flag says otherwise.
const JAVAS_PERCENT: i64 = 25;

/// Each of these reaches the JVM that runs Jenkins. A flag in a later one wins.
const VARIABLES: [&str; 4] =
    ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "JAVA_OPTS", "JENKINS_JAVA_OPTS"];
const FLAGS: [&str; 5] = ["-Xmx", "-Xms", "-XX:MaxHeapSize", "-XX:MaxRAM", "-XX:MinRAM"];

pub(crate) fn is_heap_flag(word: &str) -> bool {
    FLAGS.iter().any(|flag| word.starts_with(flag))
}

pub(crate) fn is_declared(jenkins: &Container) -> bool {
    jenkins.words_of(&VARIABLES).iter().any(|word| is_heap_flag(word))
}

/// The flag for a container that declares no heap.
pub(crate) fn default_flag(jenkins: &Container) -> String {
    format!("-XX:MaxRAMPercentage={}.0", limit(jenkins).map_or(LARGEST_PERCENT, default_percent))
}

fn default_percent(limit: i64) -> i64 {
    let fitting = (limit - OUTSIDE_THE_HEAP).saturating_mul(100) / limit;
    fitting.clamp(JAVAS_PERCENT, LARGEST_PERCENT)
}

/// In MiB.
fn limit(jenkins: &Container) -> Option<i64> {
    let limit = jenkins.resources.limits.as_ref()?.get("memory")?;
    Some(limit.0.parse::<ParsedQuantity>().ok()?.mebibytes()).filter(|limit| *limit > 0)
}

/// A heap that leaves Jenkins too little of the container's limit.
pub(crate) struct Misfit {
    pub(crate) message: String,
    pub(crate) help: String,
}

/// `None` if the heap fits, or the container has no limit.
pub(crate) fn misfit(jenkins: &Container) -> Option<Misfit> {
    let limit = limit(jenkins)?;
    let heap = largest_heap(jenkins, limit);
    let needed = heap.saturating_add(OUTSIDE_THE_HEAP);
    let message = format!(
        "the heap may grow to {heap}Mi and Jenkins needs {OUTSIDE_THE_HEAP}Mi beside it, so the \
         container can be killed at its memory limit of {limit}Mi"
    );
    let help = if is_declared(jenkins) {
        format!(
            "take the heap's flags out of `JAVA_OPTS`, so that jenkube fits the heap to the limit, \
             or give `-Xmx{heap}m` a limit of {needed}Mi"
        )
    } else {
        "raise the container's `resources.limits.memory` to 1Gi or more".into()
    };
    (needed > limit).then_some(Misfit { message, help })
}

/// In MiB, by Java's rules: a size wins over a percentage, and the heap has at least its first size.
fn largest_heap(jenkins: &Container, limit: i64) -> i64 {
    let words = jenkins.words_of(&VARIABLES);
    let last = |flags: &[&str]| {
        words.iter().rev().find_map(|word| flags.iter().find_map(|flag| word.strip_prefix(flag)))
    };
    let percent = match last(&["-XX:MaxRAMPercentage="]) {
        Some(percent) => percent.split('.').next().and_then(|it| it.parse().ok()),
        None => (!is_declared(jenkins)).then(|| default_percent(limit)),
    };
    let memory = last(&["-XX:MaxRAM="]).and_then(mebibytes).unwrap_or(limit);
    let by_percent = memory.saturating_mul(percent.unwrap_or(JAVAS_PERCENT)) / 100;
    let largest = last(&["-Xmx", "-XX:MaxHeapSize="]).and_then(mebibytes).unwrap_or(by_percent);
    largest.max(last(&["-Xms"]).and_then(mebibytes).unwrap_or(0))
}

/// Reads a size as Java writes it, such as `6g`.
fn mebibytes(size: &str) -> Option<i64> {
    let digits = size.trim_end_matches(|it: char| it.is_ascii_alphabetic());
    let unit = size[digits.len()..].to_ascii_lowercase();
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == unit)?;
    Some(digits.parse::<i64>().ok()?.saturating_mul(1 << (10 * power)) >> 20)
}
