//! What jenkube's shell scripts do to a folder. `home_scripts.rs` runs the real ones.

use std::collections::BTreeMap;

use jenkube::reconcile::PodCommand;
use serde_json::Value;

use super::sidecar::Builds;
use super::volumes::{View, is_jenkins_pod};
use super::{Conflict, FakeCluster};

const IDENTIFY: &str = include_str!("../../../../src/render/scripts/home/identify.sh");
const KEEP: &str = include_str!("../../../../src/render/scripts/home/keep.sh");
const OPEN: &str = include_str!("../../../../src/render/scripts/copy/open.sh");

/// What a folder has beside its builds.
#[derive(Clone, Default)]
pub(crate) struct Folder {
    /// The lines of each file of the identity, and under `written-by` the version in `config.xml`.
    pub(crate) facts: BTreeMap<String, Vec<String>>,
    /// The builds in `.jenkube-kept`.
    pub(crate) kept: Builds,
    /// The name of a file that it has in place of a home.
    pub(crate) stray: Option<&'static str>,
    copy: Option<Copy>,
    /// The builds in `.jenkube-restore`.
    pub(crate) restored: Option<Builds>,
    /// The name and the release of each checkpoint.
    pub(crate) checkpoints: Vec<(String, String)>,
    pub(super) rollbacks: Vec<String>,
    pub(crate) started_with: String,
    pub(crate) is_full: bool,
}

/// `.jenkube-copy`.
#[derive(Clone)]
struct Copy {
    id: String,
    name: String,
    source: String,
    is_partial: bool,
}

impl Folder {
    fn fact(&self, name: &str) -> &str {
        self.facts.get(name).map_or("", |lines| &lines[0])
    }

    fn set(&mut self, name: &str, value: impl ToString) {
        self.facts.insert(name.into(), vec![value.to_string()]);
    }

    fn add(&mut self, name: &str, line: String) {
        self.facts.entry(name.into()).or_default().push(line);
    }

    fn is_partial(&self) -> bool {
        self.copy.as_ref().is_some_and(|copy| copy.is_partial && !copy.source.is_empty())
    }

    fn end_the_copy(&mut self) {
        if let Some(copy) = self.copy.take().filter(|copy| !copy.source.is_empty()) {
            self.add("from", copy.source);
        }
        self.facts.remove("moved");
    }
}

impl FakeCluster {
    pub(crate) fn folder(&mut self, folder: &str) -> &mut Folder {
        self.folders.entry(folder.into()).or_default()
    }

    /// As `init.sh`. False if that refuses to start.
    pub(super) fn start_on_home(&mut self, pod: &Value) -> bool {
        let view = View::of_jenkins(pod);
        let name = pod["metadata"]["labels"]["jenkins-cr"].as_str().unwrap();
        let (now, has_new_scripts) = (self.clock, !self.has_earlier_scripts);
        let is_allowed = self.each().any(|it| it["data"]["allow-downgrade"].is_string());
        let folder = self.folder(&view.home);
        let has_moved = !folder.fact("moved").is_empty() && folder.fact("jenkins") == name;
        if (folder.is_partial() || has_moved) && !is_allowed {
            return false;
        }
        folder.end_the_copy();
        if has_new_scripts {
            self.go_back(pod, &view);
            self.create_identity(&view);
            self.folder(&view.home).set("jenkins", name);
            self.folder(&view.home).set("started", format!("{now} 2.0"));
        }
        self.sidecar.homes.entry(view.home).or_default();
        true
    }

    /// What the command prints, if it is one of the scripts for a home.
    pub(super) fn run_on_home(
        &mut self,
        uid: &str,
        container: &str,
        words: &[String],
    ) -> Result<Option<String>, Conflict> {
        let is = |script| words.get(2).is_some_and(|text| text.ends_with(script));
        if ![IDENTIFY, KEEP, OPEN].into_iter().any(is) {
            return self.run_for_the_way_back(uid, container, words);
        }
        let view = View::of(self.pod_with(uid)?, container);
        self.has_written = true;
        Ok(Some(if is(IDENTIFY) {
            self.identify(&view, &words[5..])
        } else if is(OPEN) {
            self.open(&view, &words[5..])
        } else {
            let builds = self.builds(&view.jobs);
            self.folder(&view.home).kept.extend(builds);
            String::new()
        }))
    }

    fn builds(&self, folder: &str) -> Builds {
        self.sidecar.homes.get(folder).cloned().unwrap_or_default()
    }

    pub(super) fn is_empty(&self, view: &View) -> bool {
        !self.sidecar.homes.contains_key(&view.home) && self.builds(&view.jobs).is_empty()
    }

    fn create_identity(&mut self, view: &View) {
        let (is_empty, now) = (self.is_empty(view), self.clock);
        let id = format!("{}@{}", view.home, self.serial);
        let folder = self.folder(&view.home);
        if folder.fact("id").is_empty() {
            folder.set("id", id);
            if is_empty {
                folder.set("created", now);
            }
        }
    }

    fn identify(&mut self, view: &View, arguments: &[String]) -> String {
        let is_serving = arguments[0] == "serving";
        if is_serving || !self.is_empty(view) {
            self.create_identity(view);
        }
        let now = self.clock;
        let folder = self.folder(&view.home);
        if is_serving {
            folder.end_the_copy();
        }
        for pair in arguments[1..].chunks(2) {
            match &*pair[0] {
                _ if folder.fact("id").is_empty() => {}
                "restores" => folder.add("restores", format!("{now} {}", pair[1])),
                "created" if !folder.fact("created").is_empty() => {}
                name => folder.set(name, &pair[1]),
            }
        }
        self.print_identity(view)
    }

    fn print_identity(&mut self, view: &View) -> String {
        let mut lines = vec![format!("now {}", self.clock)];
        lines.extend((!self.builds(&view.jobs).is_empty()).then(|| "jobs true".into()));
        let entry = self.folders.get(&view.home).and_then(|it| it.stray).unwrap_or("config.xml");
        lines.push(format!("entry {entry}"));
        let folder = self.folder(&view.home);
        for (name, values) in &folder.facts {
            lines.extend(values.iter().map(|value| format!("{name} {value}")));
        }
        lines.extend(folder.copy.iter().map(|copy| format!("from {}", copy.source)));
        lines.extend(folder.is_partial().then(|| "partial true".into()));
        lines.join("\n")
    }

    fn open(&mut self, view: &View, arguments: &[String]) -> String {
        let [action, id, source, _, name] = arguments else { panic!("{arguments:?}") };
        let has_files = self.sidecar.homes.contains_key(&view.home);
        let folder = self.folder(&view.home);
        if action == "accept" {
            folder.copy.iter_mut().for_each(|copy| copy.is_partial = false);
            folder.facts.remove("moved");
            return String::new();
        }
        let is_own = folder.copy.iter().any(|copy| ["", &copy.id].contains(&folder.fact("id")));
        if !id.is_empty() && (action == "set-aside" || is_own || !has_files) {
            let (id, name) = (id.clone(), name.clone());
            let copy = Copy { id, name, source: source.clone(), is_partial: true };
            let earlier = folder.copy.replace(copy.clone());
            if earlier.is_none_or(|it| (it.id, it.name) != (copy.id, copy.name)) {
                folder.facts.clear();
                let builds = self.sidecar.homes.remove(&view.home).unwrap_or_default();
                self.folder(&view.home).kept.extend(builds);
            }
        } else if has_files {
            return self.print_identity(view);
        }
        "free true".into()
    }

    /// Starts a pass of a copy. Returns the folder that it writes to, and the builds that this lacks.
    pub(super) fn begin_pass(&mut self, pass: &[PodCommand]) -> Result<(String, Builds), Conflict> {
        let from = View::of(self.pod_with(&pass[1].uid)?, &pass[1].container);
        let to = View::of(self.pod_with(&pass[2].uid)?, &pass[2].container).home;
        assert!(self.folder(&to).copy.is_some(), "a copy is written over the home in {to}");
        let is_in_use =
            |pod: &Value| is_jenkins_pod(pod) && View::of_jenkins(pod).home == from.home;
        let is_stopped = pass[1].container != "source" || !self.each().any(is_in_use);
        assert!(is_stopped, "the last copy of {} is made while Jenkins runs there", from.home);
        self.pauses += usize::from(pass[1].words[6] == "pause");
        self.folder(&to).facts = self.folder(&from.home).facts.clone();
        let builds = self.builds(&from.home);
        let there = self.sidecar.homes.entry(to.clone()).or_default();
        if from.jobs != from.home {
            return Ok((to, Builds::new()));
        }
        there.retain(|build| builds.contains(build));
        let missing = &builds - there;
        Ok((to, missing))
    }
}
