//! The scripts that are due in a Jenkins that is ready.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::builder::PlanBuilder;
use crate::json::{Gather, ValueExt, digest, to_json};
use crate::k8s::Kind;
use crate::model::script_types::{BASE, CASC, ScriptType};
use crate::observe::context::Context;
use crate::observe::live::LiveWorkload;
use crate::observe::state::{Configured, RanScript, StateStore};
use crate::plan::{Action, ConfigurationFile, Problem, ProblemCode, Step};
use crate::render::base_scripts;
use crate::render::configuration::{self, ScriptSource};
use crate::render::script::Request;
use crate::spec::layout::JENKINS_CONTAINER;

struct File<'a> {
    /// What the state notes of it once it has run.
    ran: RanScript,
    source: &'a ScriptSource,
    text: &'a str,
    secrets: Vec<&'a Value>,
}

/// Adds the step for the files that have not run in this Pod as they are now. While a ConfigMap or
/// a Secret is missing it says so, and runs none of the user's: a part may be less safe than none.
pub(crate) fn scripts(
    context: &Context<'_>,
    pod: &Value,
    manifests: &[Value],
    out: &mut PlanBuilder<'_>,
) -> Result<(), Problem> {
    let mut configured = run_since_the_start(pod, &out.state);
    if let Some(inspection) = &context.snapshot.inspection {
        configured.jenkins_version.clone_from(&inspection.version);
    }
    let sources = configuration::sources(context.jenkins);
    let mut files = Vec::new();
    let found = sources.iter().try_for_each(|source| {
        files.extend(files_in(context, source, manifests)?);
        Ok(())
    });
    files.retain(|file| found.is_ok() || file.ran.is_of(&BASE));
    let is_new = |file: &File<'_>| !configured.scripts.contains(&file.ran);
    let bundle = files.iter().map(|file| &file.ran).filter(|ran| ran.is_of(&CASC));
    // The bundle is applied whole, and overrides the base settings, so it follows a change to those.
    let is_bundle_due = files.iter().any(|file| file.ran.is_of(&BASE) && is_new(file))
        || (found.is_ok() && !bundle.eq(configured.scripts.iter().filter(|ran| ran.is_of(&CASC))));
    // With no bundle left to apply, the run of a base script takes back the last one's credentials
    // and cloud.
    let is_bundle_gone = found.is_ok()
        && configured.scripts.iter().any(|ran| ran.is_of(&CASC))
        && !files.iter().any(|file| file.ran.is_of(&CASC));
    let has_cloud = files.iter().any(|file| file.ran.name == base_scripts::CLOUD);
    let takes_back = if has_cloud { base_scripts::CLOUD } else { base_scripts::BASIC };
    let is_due = |file: &&File<'_>| match &file.ran {
        ran if ran.is_of(&CASC) => is_bundle_due,
        ran if ran.is_of(&BASE) && ran.name == takes_back => is_new(file) || is_bundle_gone,
        _ => is_new(file),
    };
    let due: Vec<_> = files.iter().filter(is_due).collect();

    // What is replaced is forgotten first, so that taking a failed edit back applies it again.
    let noted = configured.scripts.len();
    configured.scripts.retain(|ran| {
        let is_present = files.iter().any(|file| file.ran == *ran);
        let is_unknown = found.is_err() && !ran.is_of(&BASE);
        let runs_again = due.iter().any(|file| file.ran == *ran);
        (is_present || is_unknown) && !runs_again && !(is_bundle_due && ran.is_of(&CASC))
    });
    if !due.is_empty() {
        // With no state at all, nothing but kubectl or Helm has ever managed this Jenkins.
        let is_housekeeping = !out.state.exists();
        if configured.scripts.len() < noted {
            out.state.configured = Some(configured.clone());
        }
        // A container that starts again runs the same files from its mounts.
        let earlier =
            out.state.configured_before(pod).filter(|it| it.restarts != configured.restarts);
        let is_repeat =
            earlier.is_some_and(|it| {
                it.scripts.len() == due.len()
                    && due.iter().all(|file| it.scripts.contains(&file.ran))
            }) && super::start_scripts::unmounted(context, &LiveWorkload::find(context)).is_empty();
        let step = step(pod, &due, found.is_ok()).housekeeping_if(is_housekeeping || is_repeat);
        out.push(Step { is_repeat, ..step });
        configured.scripts.extend(due.iter().map(|file| file.ran.clone()));
        if due.iter().any(|file| file.ran.is_of(&BASE)) {
            configured.base_time = context.now();
        }
        if found.is_ok() {
            configured.user_time = context.now();
        }
    }
    out.state.configured = Some(configured);
    found
}

/// The files of Configuration as Code, if they differ from what has been applied to this Pod.
pub(crate) fn edited_bundle(
    context: &Context<'_>,
    pod: &Value,
    manifests: &[Value],
    state: &StateStore<'_>,
) -> Option<Vec<Value>> {
    let applied = state.configured_before(pod)?.scripts.iter().filter(|ran| ran.is_of(&CASC));
    let sources = configuration::bundle_sources(context.jenkins);
    let mut files = Vec::new();
    for source in &sources {
        files.extend(files_in(context, source, manifests).ok()?);
    }
    let is_edited = !files.is_empty() && !files.iter().map(|file| &file.ran).eq(applied);
    let as_request = |File { ran, text, .. }: &File<'_>| json!({ "source": ran.source, "name": ran.name, "text": text });
    is_edited.then(|| files.iter().map(as_request).collect())
}

/// The ConfigMap, the name and the text of each file of Configuration as Code that can be read.
pub(crate) fn bundle_files(context: &Context<'_>) -> Vec<[String; 3]> {
    let inline = context.layout().inline_configuration();
    let mut files = Vec::new();
    for ScriptSource { config_map, .. } in configuration::bundle_sources(context.jenkins) {
        let stored = context.in_input(Kind::CONFIG_MAP.name, &config_map);
        let stored = stored.or(context.get(Kind::CONFIG_MAP, &config_map));
        let own = &context.jenkins.spec.configuration_as_code.inline;
        let data = if config_map == inline {
            Some(json!(own))
        } else {
            stored.map(|it| it["data"].clone())
        };
        let is_a_file = |key: &str| CASC.endings.iter().any(|ending| key.ends_with(ending));
        for (key, text) in data.unwrap_or_default().fields().filter(|(key, _)| is_a_file(key)) {
            files.push([config_map.clone(), key.clone(), text.text().into()]);
        }
    }
    files
}

/// A container can restart within its Pod. What that start has run itself is skipped in Jenkins.
fn run_since_the_start(pod: &Value, state: &StateStore<'_>) -> Configured {
    let nothing = Configured { pod_uid: pod.uid().to_owned(), ..Configured::default() };
    let mut configured = state.configured_before(pod).cloned().unwrap_or(nothing);
    let status = pod["status"]["containerStatuses"].item_where("name", JENKINS_CONTAINER);
    let restarts = status.and_then(|status| status["restartCount"].as_i64()).unwrap_or(0);
    if std::mem::replace(&mut configured.restarts, restarts) != restarts {
        configured.scripts.clear();
    }
    configured
}

/// One step for all files, so that Jenkins can put security back if any of them fails.
fn step(pod: &Value, due: &[&File<'_>], is_whole: bool) -> Step {
    let mut scripts = Vec::new();
    let mut secrets = json!({});
    let mut files = Vec::new();
    for File { ran, source, text, secrets: mounted } in due {
        let secret_path = source.script_type.secret_path;
        scripts.push(json!({
            "type": ran.configuration_type,
            "source": ran.source,
            "name": ran.name,
            "text": text,
            "secretPath": secret_path,
        }));
        if !mounted.is_empty() {
            secrets[secret_path] = mounted_digest(mounted).into();
        }
        files.push(ConfigurationFile {
            script_type: ran.configuration_type.clone(),
            source: ran.source.clone(),
            key: ran.name.clone(),
        });
    }
    let action = Action::RunScript {
        script_type: "configuration".into(),
        key: files.iter().map(|file| &*file.key).collect::<Vec<_>>().join(", "),
        files,
        script: Request::Configure { scripts, secrets, is_whole }.into(),
    };
    Step::new(pod, action)
}

/// By which Jenkins knows that the kubelet has brought the mount of the Secrets up to date.
fn mounted_digest(secrets: &[&Value]) -> String {
    let mut by_key = BTreeMap::new();
    by_key.extend(secrets.iter().flat_map(|secret| secret["data"].fields()));
    let lines = by_key.into_iter().map(|(key, value)| format!("{key} {}\n", value.text()));
    digest(&lines.collect::<String>())
}

impl RanScript {
    fn is_of(&self, script_type: &ScriptType) -> bool {
        self.configuration_type == script_type.name
    }
}

/// In the byte order of their keys.
fn files_in<'a>(
    context: &Context<'a>,
    source: &'a ScriptSource,
    manifests: &'a [Value],
) -> Result<Vec<File<'a>>, Problem> {
    let get = |kind, name| {
        let missing = || format!("the {kind} {name} does not exist");
        context.get(kind, name).ok_or_else(|| Problem::new(ProblemCode::MissingObject, missing()))
    };
    let secrets = source.secrets.iter().map(|name| get(Kind::SECRET, name.as_str()));
    let secrets = secrets.collect::<Result<Vec<_>, _>>()?;
    let rendered =
        manifests.iter().find(|it| it.kind() == "ConfigMap" && it.name() == source.config_map);
    let config_map = match rendered {
        Some(own) if !context.policy(own).holds_user_data() => own,
        Some(empty) => context.get(Kind::CONFIG_MAP, &source.config_map).unwrap_or(empty),
        None => get(Kind::CONFIG_MAP, &source.config_map)?,
    };
    // The UID is a salt: whoever cannot read the Secret cannot test guesses against the digest.
    let salted =
        String::from_iter(secrets.iter().map(|it| to_json(&json!([it.uid(), it["data"]]))));
    let by_key: BTreeMap<_, _> = config_map["data"]
        .fields()
        .filter(|(key, _)| source.script_type.endings.iter().any(|ending| key.ends_with(ending)))
        .gather();
    let scripts = by_key.into_iter().map(|(key, script)| File {
        ran: RanScript {
            configuration_type: source.script_type.name.to_owned(),
            source: source.config_map.clone(),
            name: key.clone(),
            hash: digest(&[salted.as_str(), script.text()].concat()),
        },
        source,
        text: script.text(),
        secrets: secrets.clone(),
    });
    Ok(scripts.collect())
}
