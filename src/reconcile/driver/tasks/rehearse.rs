//! `rehearse`: the rehearsal alone, in any namespace, with no Jenkins there.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{ObjectId, Tasks, failure};
use crate::json::{ValueExt, digest, to_json};
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::reply::{self, RehearsalReport, Reply};
use crate::plan::Question;
use crate::reconcile::Query;
use crate::reconcile::blame::Subject;
use crate::reconcile::driver::round::QUESTION_TIMEOUT;
use crate::reconcile::driver::{Backend, Command, Error, Progress};
use crate::render::{rehearsal, shell, task};
use crate::steps::references;

/// The kind and the name of an object.
type Named = (&'static str, String);

impl<B: Backend> Tasks<'_, B> {
    /// Starts the spec's Jenkins on an empty home, and checks its plugins and its Configuration as
    /// Code. Returns how many plugins it has loaded. What could not be checked is reported as a problem.
    pub async fn rehearse(&mut self, mut report: impl FnMut(Progress<'_>)) -> Result<usize, Error> {
        let target = self.round.target;
        // It reads only what the spec names, so that the account of a pull request needs few permissions.
        let named = references::all(&target.resource).into_iter();
        let named = named.filter(|(kind, _)| *kind != Kind::CLAIM);
        for (kind, name) in named {
            let query = Query::named(kind, target.namespace(), name).optional();
            self.read(query).await?.into_iter().for_each(|found| self.round.take_in(found));
        }
        let now = self.round.backend.now();
        let Objects { pod, files, missing } =
            target.look_at_the_spec(&self.round.snapshot(), |context| Objects::of(context, now))?;
        for (kind, name) in missing {
            report(Progress::Problem(&format!(
                "the {kind} {name} is neither in the file nor in this namespace, so if Configuration \
                 as Code needs a variable from it, only the keys are checked"
            )));
        }
        for object in &files {
            self.create(object).await?;
        }
        let pod = self.create(&pod).await?;
        report(Progress::Output(&format!("Starting Jenkins in the Pod {}.", pod.name())));
        let home = target.resource.jenkins.intent.home();
        match self.verdict(&pod, home, &mut report).await? {
            Ok(plugins) => Ok(plugins.lines().count()),
            Err([subject, cause]) => {
                let cause = target.look_at_the_spec(&self.round.snapshot(), |context| {
                    Subject::parse(&subject).explain(context, &cause)
                });
                Err(failure(format!("the rehearsal has failed: {cause}")))
            }
        }
    }

    /// Waits for what a rehearsal's hook says: its lines, or the subject and the cause of a failure.
    pub(super) async fn verdict(
        &self,
        pod: &Value,
        home: &str,
        report: &mut impl FnMut(Progress<'_>),
    ) -> Result<Result<String, [String; 2]>, Error> {
        let mut problems_only = |progress: Progress<'_>| {
            if matches!(progress, Progress::Problem(_)) {
                report(progress)
            }
        };
        let words = shell::command(rehearsal::REPORT, &[home.to_owned()]);
        let container = rehearsal::CONTAINER;
        loop {
            self.follow(pod, (container, false), &mut problems_only).await?;
            let command =
                Command { pod_uid: pod.uid(), container, words: &words, timeout: QUESTION_TIMEOUT };
            let answer = self.round.backend.exec(ObjectId::of(pod), command).await?;
            match reply::parse(Question::Rehearsal, answer) {
                Ok(Reply::Rehearsal(RehearsalReport::Passed { plugins })) => {
                    return Ok(Ok(plugins));
                }
                Ok(Reply::Rehearsal(RehearsalReport::Failed { subject, cause })) => {
                    return Ok(Err([subject, cause]));
                }
                Err(refusal) if refusal.is_forbidden => {
                    let cause = refusal.cause;
                    return Err(failure(format!(
                        "jenkube may not run a command in its Pod: {cause}"
                    )));
                }
                _ => self.round.backend.pause(3).await,
            }
        }
    }
}

/// All have names of their own, so that they meet neither a Jenkins nor another pull request.
struct Objects {
    pod: Value,
    /// The scripts, and a copy of each ConfigMap or Secret of the input that the Pod reads.
    files: Vec<Value>,
    /// What the spec names for the Pod, and is nowhere to be found.
    missing: Vec<Named>,
}

impl Objects {
    fn of(context: &Context<'_>, unix_seconds: i64) -> Result<Self, Error> {
        let jenkins = context.jenkins;
        let input = Value::from_iter(context.input_objects().cloned());
        let unique = digest(&to_json(&json!([unix_seconds, jenkins.spec, input])));
        let purpose = format!("rehearse-{}", &unique[unique.len() - 5..]);
        let mut pod =
            task::named(jenkins, &purpose, rehearsal::pod(jenkins, context.template, false));
        pod["spec"]["activeDeadlineSeconds"] = rehearsal::DEADLINE_SECONDS.into();
        let name = pod.name().to_owned();
        let exists = |kind, name: &str| context.get(kind, name).is_some();
        if !exists(Kind::SERVICE_ACCOUNT, pod["spec"]["serviceAccountName"].text()) {
            pod["spec"]["serviceAccountName"] = "default".into();
        }
        let named = references::named_by(context);
        let mut copies = BTreeMap::<Named, Value>::new();
        let mut missing = Vec::new();
        each_reference("", &mut pod["spec"], &mut |kind, reference, key| {
            let wanted = reference[key].text().to_owned();
            if wanted == context.layout().rehearsal() {
                reference[key] = name.as_str().into();
            } else if let Some(object) = context.in_input(kind.name, &wanted) {
                let next_name = format!("{name}-{}", copies.len());
                let copy =
                    copies.entry((kind.name, wanted)).or_insert_with(|| renamed(object, next_name));
                reference[key] = copy.name().into();
            } else if !exists(kind, &wanted) {
                let is_required = reference["optional"] != true || kind == Kind::CONFIG_MAP;
                reference["optional"] = true.into();
                let named = named.contains(&(kind, wanted.clone()));
                missing.extend((named && is_required).then_some((kind.name, wanted)));
            }
        });
        let bundle = &jenkins.spec.configuration_as_code.configurations;
        let is_of_the_bundle = |(kind, name): &&Named| {
            *kind == Kind::CONFIG_MAP.name && bundle.iter().any(|it| it.name == *name)
        };
        if let Some((_, name)) = missing.iter().find(is_of_the_bundle) {
            return Err(failure(format!(
                "the ConfigMap {name} of `configurationAsCode` is neither in the file nor in this \
                 namespace: put it into the file"
            )));
        }
        missing.sort_unstable();
        missing.dedup();
        let scripts = renamed(&rehearsal::files(jenkins, missing.is_empty()), name);
        let mut files = Vec::from_iter([scripts].into_iter().chain(copies.into_values()));
        pod["metadata"]["namespace"] = context.namespace.into();
        for file in &mut files {
            file["metadata"]["namespace"] = context.namespace.into();
            file["metadata"]["labels"] = task::labels(jenkins, &purpose);
        }
        Ok(Self { pod, files, missing })
    }
}

fn renamed(object: &Value, name: String) -> Value {
    let mut copy = object.clone();
    copy["metadata"] = json!({ "name": name });
    copy
}

/// Visits each block of a Pod that names a ConfigMap or a Secret, with the key of that name.
fn each_reference(field: &str, value: &mut Value, visit: &mut dyn FnMut(Kind, &mut Value, &str)) {
    let kind = match field {
        "secret" | "secretRef" | "secretKeyRef" => Some(Kind::SECRET),
        "configMap" | "configMapRef" | "configMapKeyRef" => Some(Kind::CONFIG_MAP),
        _ => None,
    };
    match value {
        Value::Object(fields) if let Some(kind) = kind => {
            let key = if fields.contains_key("secretName") { "secretName" } else { "name" };
            visit(kind, value, key)
        }
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(key, below)| each_reference(key, below, visit))
        }
        Value::Array(items) => items.iter_mut().for_each(|item| each_reference(field, item, visit)),
        _ => {}
    }
}
