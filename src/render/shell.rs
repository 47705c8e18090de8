//! The shell commands that work on a home. Each script comes with its command, because the Pod may
//! have none of jenkube's.

pub(crate) const IDENTIFY: &[&str] = &[HOME, REPORT, include_str!("scripts/home/identify.sh")];
pub(crate) const KEEP: &[&str] = &[include_str!("scripts/home/keep.sh")];
pub(crate) const CHECKPOINTS: &[&str] = &[
    HOME,
    include_str!("scripts/start/checkpoints.sh"),
    include_str!("scripts/home/checkpoints.sh"),
];
pub(crate) const STAGE: &[&str] = &[RECEIVE, include_str!("scripts/home/stage.sh")];
pub(crate) const UNSTAGE: &[&str] = &[include_str!("scripts/home/unstage.sh")];
pub(crate) const OPEN: &[&str] = &[HOME, REPORT, include_str!("scripts/copy/open.sh")];
pub(crate) const LIST: &[&str] = &[COMMON, include_str!("scripts/copy/list.sh")];
pub(crate) const PACK: &[&str] = &[RECEIVE, COMMON, PAUSE, include_str!("scripts/copy/pack.sh")];
pub(crate) const UNPACK: &[&str] = &[RECEIVE, COMMON, include_str!("scripts/copy/unpack.sh")];
pub(super) const RECEIVE: &str = include_str!("scripts/copy/receive.sh");
const COMMON: &str = include_str!("scripts/copy/common.sh");
const PAUSE: &str = include_str!("scripts/copy/pause.sh");
const HOME: &str = include_str!("scripts/start/home.sh");
const REPORT: &str = include_str!("scripts/home/report.sh");

pub(crate) fn command(script: &[&str], arguments: &[String]) -> Vec<String> {
    let start = ["bash".into(), "-c".into(), script.concat(), "jenkube".into()];
    [&start[..], arguments].concat()
}

/// The pattern with which `find` matches this path in the home, and no other.
pub(crate) fn pattern(path: &str) -> String {
    let mut pattern = String::from("./");
    for character in path.chars() {
        pattern.extend("\\*?[".contains(character).then_some('\\'));
        pattern.push(character);
    }
    pattern
}
