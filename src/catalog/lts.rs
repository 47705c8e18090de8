//! Jenkins' lines of LTS releases, their upgrade guides, and the Java that a release needs.

use super::is_older;

const GUIDES: &str = "https://www.jenkins.io/doc/upgrade-guide/";
/// The second number of each line.
const LINES: [u32; 25] = [
    249, 263, 277, 289, 303, 319, 332, 346, 361, 375, 387, 401, 414, 426, 440, 452, 462, 479, 492,
    504, 516, 528, 541, 555, 568,
];
/// A new line begins about every 12 weekly releases.
const LONGEST_GAP: u32 = 18;
/// The releases of Jenkins that began to need a newer Java, the newest first.
const JAVA_SINCE: [(&str, u32); 3] = [("2.545", 21), ("2.463", 17), ("2.357", 11)];

/// The oldest Java on which this Jenkins and its agents run.
pub(crate) fn java_for(version: &str) -> u32 {
    JAVA_SINCE.into_iter().find(|(since, _)| !is_older(version, since)).map_or(8, |(_, java)| java)
}

/// The weekly release that a version is, or that its line began with.
pub(crate) fn line_of(version: &str) -> u32 {
    version.split('.').nth(1).and_then(|it| it.parse().ok()).unwrap_or(0)
}

/// The guide of each line on the way. The list of all guides follows where a line may be missing.
pub(crate) fn guides(from: Option<&str>, to: &str) -> Vec<String> {
    let last = line_of(to);
    let first = from.map_or(last, line_of);
    // A line's guide also has the steps between its own three releases.
    let is_ahead = |line: &u32| {
        let has_more = from.is_some_and(|from| is_older(from, &format!("2.{line}.3")));
        *line < last && has_more
    };
    let mut lines = Vec::from_iter(LINES.into_iter().filter(is_ahead));
    let is_lts = to.split('.').count() == 3;
    lines.extend(is_lts.then_some(last));
    let is_incomplete = from.is_none()
        || first < LINES[0]
        || last > first.max(LINES[LINES.len() - 1]) + LONGEST_GAP;
    let guides = lines.into_iter().map(|line| format!("{GUIDES}2.{line}/"));
    guides.chain(is_incomplete.then(|| GUIDES.to_owned())).collect()
}
