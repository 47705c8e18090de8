//! Where a Pod or a template has its home: the volume, the folder, and the volumes inside it.

use serde_json::{Map, Value};

use crate::diagnostic::printable;
use crate::json::ValueExt;
use crate::observe::live;
use crate::spec::layout::HOME_VOLUME;

/// Of the official images.
const IMAGE_HOME: &str = "/var/jenkins_home";
/// The user of the official images.
const IMAGE_USER: i64 = 1000;
/// Where Jenkins keeps its history. A volume at such a path hides what was there.
const HISTORY: &str = "jobs builds users secrets nodes fingerprints config.xml credentials.xml \
    secret.key secrets/master.key";
/// Jenkins fills these folders again by itself, and so do the tools that have a dot folder.
const SCRATCH: &str = "workspace caches cache war plugins logs updates tools tmp";
/// The kinds of volume whose files Kubernetes writes.
const FILES: &str = "configMap secret projected downwardAPI image";
const THROWAWAY: &str = "emptyDir";

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Place {
    /// Empty for a volume that goes with its Pod.
    pub(crate) claim: String,
    /// The folder of that claim; empty for its root.
    pub(crate) folder: String,
    /// By its path in the home, a description of each other volume that can hold or hide history.
    pub(crate) inside: Map<String, Value>,
}

impl Place {
    pub(crate) fn of(pod: &Value) -> Self {
        let home = clean(path(pod));
        let mut place = Self::default();
        let mut longest = 0;
        for mount in jenkins(pod)["volumeMounts"].items() {
            let at = clean(mount["mountPath"].text());
            let volume = pod["spec"]["volumes"].item_where("name", mount["name"].text());
            let volume = volume.unwrap_or(&Value::Null);
            let sub_path = mount["subPath"].text();
            if let Some(rest) = below(&at, &home).filter(|_| at.len() >= longest) {
                longest = at.len();
                place.claim = volume["persistentVolumeClaim"]["claimName"].text().into();
                place.folder = clean(&format!("{sub_path}/{rest}"));
            } else if let Some(path) = below(&home, &at) {
                let source = describe(volume, sub_path);
                let is_scratch = path.starts_with('.') || is_among(SCRATCH, top_folder(path));
                if is_history(path) || (outlasts_its_pod(&source) && !is_scratch) {
                    place.inside.insert(path.into(), source);
                }
            }
        }
        place
    }

    /// Whether both are the same folder of the same claim.
    pub(crate) fn has_folder_of(&self, other: &Self) -> bool {
        !self.claim.is_empty() && self.claim == other.claim && self.folder == other.folder
    }

    /// The claim and the folder, as messages and the home's identity name them.
    pub(crate) fn label(&self) -> String {
        printable(&clean(&format!("{}/{}", self.claim, self.folder)))
    }

    /// The path at which `other` lies inside this home, if it does.
    pub(crate) fn path_of<'a>(&self, other: &'a Self) -> Option<&'a str> {
        let is_shared = !self.claim.is_empty() && self.claim == other.claim;
        below(&self.folder, &other.folder).filter(|path| is_shared && !path.is_empty())
    }

    /// The paths whose content Jenkins no longer sees in `next`. Without `has_home`, only the
    /// volumes that outlast a Pod have any content.
    pub(super) fn hidden_in(&self, next: &Self, has_home: bool) -> Vec<String> {
        let taken_away = self.inside.iter().filter(|(path, source)| {
            next.inside.get(*path) != Some(source) && (has_home || outlasts_its_pod(source))
        });
        let covered = next
            .inside
            .iter()
            .filter(|(path, _)| has_home && is_history(path) && !self.inside.contains_key(*path));
        taken_away.chain(covered).map(|(path, _)| printable(path)).collect()
    }

    /// The paths whose volumes are deleted with the Pod.
    pub(crate) fn throwaway_paths(&self) -> Vec<String> {
        let found = self.inside.iter().filter(|(_, source)| *source == THROWAWAY);
        found.map(|(path, _)| printable(path)).collect()
    }

    /// Whether the jobs have a volume of their own that outlasts the Pod.
    pub(crate) fn has_lasting_jobs_volume(&self) -> bool {
        self.inside.get("jobs").is_some_and(outlasts_its_pod)
    }
}

fn jenkins(pod: &Value) -> &Value {
    pod["spec"]["containers"].item_where("name", live::container_name(pod)).unwrap_or(&Value::Null)
}

/// The home's path in the Jenkins container.
pub(crate) fn path(pod: &Value) -> &str {
    let container = jenkins(pod);
    let variable = container["env"].item_where("name", "JENKINS_HOME").map(|it| &it["value"]);
    let mount =
        container["volumeMounts"].item_where("name", HOME_VOLUME).map(|it| &it["mountPath"]);
    variable.into_iter().chain(mount).find_map(Value::as_str).unwrap_or(IMAGE_HOME)
}

/// Each path in the home at which the Jenkins container mounts a volume.
pub(crate) fn mount_points(pod: &Value) -> Vec<String> {
    let home = clean(path(pod));
    let paths = jenkins(pod)["volumeMounts"].items().iter().map(|it| clean(it["mountPath"].text()));
    let inside = paths.filter_map(|path| Some(below(&home, &path)?.to_owned()));
    inside.filter(|path| !path.is_empty()).collect()
}

/// The user that Jenkins runs as.
pub(crate) fn user(pod: &Value) -> i64 {
    let mut holders = [jenkins(pod), &pod["spec"]].into_iter();
    holders.find_map(|it| it["securityContext"]["runAsUser"].as_i64()).unwrap_or(IMAGE_USER)
}

pub(crate) fn top_folder(path: &str) -> &str {
    path.split('/').next().unwrap_or_default()
}

/// The volume's kind, and for one that outlasts its Pod, what tells it from others of that kind.
fn describe(volume: &Value, sub_path: &str) -> Value {
    match volume.fields().find(|(key, _)| *key != "name") {
        Some((kind, _)) if is_among(FILES, kind) => kind.as_str().into(),
        Some((kind, source)) if kind != THROWAWAY && kind != "ephemeral" => {
            let names = ["claimName", "server", "path", "driver"].map(|key| source[key].text());
            format!("{kind}:{}", clean(&format!("{}/{sub_path}", names.join("/")))).into()
        }
        _ => THROWAWAY.into(),
    }
}

fn outlasts_its_pod(source: &Value) -> bool {
    source.text().contains(':')
}

fn is_history(path: &str) -> bool {
    is_among(HISTORY, path) || top_folder(path) == "jobs"
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|it| it == word)
}

/// One spelling for each path: no empty part, no `.`, and no slash at either end.
fn clean(path: &str) -> String {
    let parts = path.split('/').filter(|part| !["", "."].contains(part));
    parts.collect::<Vec<_>>().join("/")
}

/// What follows `parent` in `path`. Both are [clean].
fn below<'a>(parent: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(parent)?;
    if parent.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}
