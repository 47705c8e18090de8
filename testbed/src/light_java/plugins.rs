//! Stands in for `plugins.groovy` and the plugin tool. Each listed plugin exists, and needs no other.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use super::JENKINS_VERSION;
use crate::sandbox::{manifest_value, stub};

/// Has the image's plugin tool fetch the listed plugins, and leaves the result for `plugins.sh`.
/// The first argument is the folder of the scripts, and the last is the one to work in.
pub(super) fn choose(arguments: &[String]) {
    let [scripts, .., work] = arguments else { panic!("plugins.groovy got {arguments:?}") };
    let (list, result) = (Path::new(scripts).join("plugins.txt"), Path::new(work).join("result"));
    fs::create_dir_all(&result).unwrap();
    let mut tool = Command::new("jenkins-plugin-cli");
    tool.arg("--plugin-file").arg(&list).arg("--plugin-download-directory").arg(&result);
    assert!(tool.status().unwrap().success(), "the plugin tool failed");
    let chosen: String = versions_in(&result).keys().map(|name| format!("{name}.jpi\n")).collect();
    fs::write(result.join("chosen"), chosen).unwrap();
    fs::write(result.join("core"), JENKINS_VERSION).unwrap();
    fs::copy(list, result.join("listed")).unwrap();
}

/// Writes an archive with no code for each line of the list.
pub(super) fn download(arguments: &[String]) {
    let [_, list, _, folder] = arguments else { panic!("the plugin tool got {arguments:?}") };
    for line in fs::read_to_string(list).unwrap().lines() {
        let (name, version) = line.split_once(':').unwrap();
        let archive = stub(name, &version.replace("latest", "99"), JENKINS_VERSION, "");
        fs::write(format!("{folder}/{name}.jpi"), archive).unwrap();
    }
}

/// Returns the version of each archive in the folder, by the plugin's name.
pub(super) fn versions_in(folder: &Path) -> BTreeMap<String, String> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let archives = paths.filter(|path| path.extension().is_some_and(|it| it == "jpi"));
    let release = |archive: Vec<u8>| {
        (manifest_value(&archive, "Short-Name"), manifest_value(&archive, "Plugin-Version"))
    };
    archives.map(|path| release(fs::read(path).unwrap())).collect()
}
