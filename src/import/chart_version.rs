//! Which Jenkins each release of the official chart runs, unless the values name a tag.

use serde_json::{Value, json};

use crate::catalog::is_older;
use crate::catalog::lts::java_for;

/// The release whose keys and defaults `chart.yaml` has.
pub(super) const NEWEST: &str = "5.9.53";
/// Each release that moved to another Jenkins, with that Jenkins. Older ones had no `tagLabel`.
const JENKINS_SINCE: &str = "\
    3.8.6=2.303.2 3.8.8=2.303.3 3.9.2=2.319.1 3.10.3=2.319.2 3.11.4=2.319.3 3.11.6=2.332.1 \
    3.11.10=2.332.2 3.12.2=2.332.3 4.1.10=2.346.1 4.1.13=2.346.2 4.1.16=2.346.3 4.1.18=2.361.1 \
    4.2.9=2.361.2 4.2.12=2.361.3 4.2.15=2.361.4 4.2.17=2.375.1 4.2.21=2.375.2 4.3.4=2.375.3 \
    4.3.6=2.387.1 4.3.11=2.387.2 4.3.23=2.387.3 4.3.24=2.401.1 4.3.29=2.401.2 4.4.2=2.401.3 \
    4.5.1=2.414.1 4.6.5=2.414.2 4.7.3=2.414.3 4.8.3=2.426.1 4.9.2=2.426.2 4.12.1=2.426.3 \
    5.0.14=2.440.1 5.1.3=2.440.2 5.1.6=2.440.3 5.1.15=2.452.1 5.2.1=2.452.2 5.3.4=2.452.3 \
    5.4.0=2.452.2 5.4.1=2.452.3 5.5.4=2.462.1 5.5.14=2.462.2 5.7.2=2.462.3 5.7.10=2.479.1 \
    5.7.15=2.479.2 5.8.2=2.479.3 5.8.10=2.492.1 5.8.18=2.492.2 5.8.31=2.492.3 5.8.38=2.504.1 \
    5.8.53=2.504.2 5.8.61=2.504.3 5.8.69=2.516.1 5.8.82=2.516.2 5.8.88=2.516.3 5.8.102=2.528.1 \
    5.8.109=2.528.2 5.8.111=2.528.3 5.8.125=2.541.1 5.8.142=2.541.2 5.9.9=2.541.3 5.9.17=2.555.1 \
    5.9.19=2.555.2 5.9.23=2.555.3 5.9.33=2.568.1 5.9.51=2.568.2";
/// The same for the default `tagLabel`, the newest first.
const LABEL_SINCE: [(&str, &str); 2] = [("5.8.32", "jdk21"), ("4.9.0", "jdk17")];

pub(super) enum Release {
    /// With its Jenkins, and the defaults in which it differs from the newest release.
    Known(&'static str, Value),
    TooOld,
    /// It is newer than jenkube, or a range that may be.
    Unknown,
}

/// `version` is as Helm takes it: exact, or a range, of which Helm installs the newest.
pub(super) fn release(version: &str) -> Release {
    let Some(version) = newest_in(version.trim()).filter(|it| !is_older(NEWEST, it)) else {
        return Release::Unknown;
    };
    let Some((_, jenkins)) = moves().take_while(|(since, _)| !is_older(&version, since)).last()
    else {
        return Release::TooOld;
    };
    let label = LABEL_SINCE.iter().find(|(since, _)| !is_older(&version, since));
    let label = label.map_or("jdk11", |(_, label)| label);
    let mut defaults = json!({ "controller": { "image": { "tagLabel": label } } });
    if version != NEWEST {
        defaults["controller"]["installPlugins"] = older_plugins();
    }
    Release::Known(jenkins, defaults)
}

fn moves() -> impl Iterator<Item = (&'static str, &'static str)> {
    JENKINS_SINCE.split_ascii_whitespace().filter_map(|it| it.split_once('='))
}

/// The pins of an older release are not known. Without pins, the plugins keep the versions that the home has.
pub(super) fn older_plugins() -> Value {
    json!(["kubernetes", "workflow-aggregator", "git", "configuration-as-code"])
}

/// If `jenkins` has no image with this `tagLabel`, the last Jenkins of the chart's that has one.
pub(super) fn last_jenkins_with(label: &str, jenkins: &str) -> Option<&'static str> {
    let java =
        label.rsplit_once("jdk")?.1.parse::<u32>().ok().filter(|it| *it < java_for(jenkins))?;
    moves().map(|(_, jenkins)| jenkins).filter(|it| java_for(it) <= java).last()
}

/// `None` for a range with no upper end that is easy to tell.
fn newest_in(range: &str) -> Option<String> {
    const ANY: &str = "9999";
    let fixed = match range.chars().next()? {
        '^' => 1,
        '~' => 2,
        _ => 3,
    };
    let mut parts = range.trim_start_matches(['^', '~', '=', 'v']).split('.').take(fixed);
    let mut next = || match parts.next().unwrap_or("x") {
        "x" | "X" | "*" => Some(ANY),
        number => number.parse::<u16>().is_ok().then_some(number),
    };
    Some([next()?, next()?, next()?].join("."))
}
