//! The manual says what the code does.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use jenkube::{Options, Snapshot, reconcile};
use regex_lite::Regex;

use crate::support::*;

fn read(path: &str) -> String {
    fs::read_to_string(project_path(path)).unwrap()
}

fn captured(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// The path and text of each file with this ending, at any depth.
fn files(folder: &Path, ending: &str) -> Vec<(PathBuf, String)> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let found = paths.flat_map(|path| {
        if path.is_dir() {
            files(&path, ending)
        } else if path.to_string_lossy().ends_with(ending) {
            vec![(path.clone(), fs::read_to_string(path).unwrap())]
        } else {
            Vec::new()
        }
    });
    found.collect()
}

fn pages() -> Vec<(PathBuf, String)> {
    let others =
        ["README.md", "CHANGELOG.md", "js/README.md"].map(|it| (project_path(it), read(it)));
    [files(&project_path("docs"), ".md"), others.into()].concat()
}

/// As GitHub makes them.
fn anchors(page: &str) -> BTreeSet<String> {
    let is_kept = |letter: &char| letter.is_alphanumeric() || matches!(letter, '-' | '_');
    let anchor = |heading: &String| {
        heading.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()
    };
    captured(r"(?m)^#+ (.*)", page).iter().map(anchor).collect()
}

#[test]
fn every_link_leads_somewhere_and_the_readme_links_every_page() {
    let mut broken = Vec::new();
    for (path, text) in pages() {
        for link in captured(r"\]\(([^):\s]+)\)", &text) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = || anchors(&fs::read_to_string(&target).unwrap()).contains(anchor);
            if !target.exists() || !(anchor.is_empty() || has_anchor()) {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
    for (path, _) in files(&project_path("docs"), ".md") {
        let relative = path.strip_prefix(project_path("")).unwrap().display();
        assert!(read("README.md").contains(&format!("]({relative})")), "{relative}");
    }
}

#[test]
fn every_message_under_troubleshooting_is_in_the_source() {
    let folders = ["src", "adapter/src", "cli/src"].map(|it| files(&project_path(it), ""));
    let source: String = folders.into_iter().flatten().map(|(_, text)| text).collect();
    let source = Regex::new(r"\\\n *").unwrap().replace_all(&source, "");
    let page = read("docs/guides/troubleshooting.md");
    let messages = captured(r"(?m)^\| ([^|]+) \|", page.split("<!--").next().unwrap());
    let parts = messages.iter().flat_map(|it| it.split('…')).map(str::trim);
    let unknown: Vec<_> = parts.filter(|it| *it != "Message" && !source.contains(it)).collect();
    assert!(unknown.is_empty() && messages.len() > 5, "{unknown:?}");
}

#[test]
fn the_readme_shows_the_plan_that_its_command_prints() {
    let planned = plans(
        fixture("demo/jenkins.yaml"),
        &Snapshot::from_live(&source(fixture("demo/live.yaml"))[0]),
    );
    assert!(read("README.md").contains(&planned.to_text(false)), "{}", planned.to_text(false));
}

#[test]
fn every_spec_in_the_manual_is_valid() {
    let mut count = 0;
    for (path, text) in pages() {
        for example in captured(r"(?s)```yaml\n((?:spec:|apiVersion: jenkins).*?)```", &text) {
            let is_whole = example.starts_with("apiVersion");
            let head = if is_whole { String::new() } else { fixture("specs/minimal.yaml") };
            let spec = source(head + &example);
            let mut found = reconcile::targets(&spec, &Options::default()).diagnostics;
            found.retain(|it| it.code != "floating-version");
            assert_eq!(found, [], "{}", path.display());
            count += 1;
        }
    }
    assert!(count >= 18, "{count}");
}

#[test]
fn every_example_file_is_valid_but_the_one_with_mistakes() {
    for (name, text) in yaml_files(&project_path("examples")) {
        assert_eq!(diagnostics(text).is_empty(), name != "mistakes", "{name}");
    }
}
