//! Plans against a file, an earlier spec or a Helm release, with no cluster at hand.

mod adapter_fields;
mod as_manifests;
mod earlier_spec;
mod gates;
mod input_objects;
mod sequence;

use crate::diagnostic::{Code, Diagnostic, Source, alternatives, has_errors, quoted};
use crate::input::{Input, LoadedJenkins};
use crate::json::ValueExt;
use crate::model::Options;
use crate::observe::context::{Flags, Index, Surroundings};
use crate::observe::snapshot::{Scope, Snapshot};
use crate::plan::{Decision, Plan, Plans};
use crate::steps::references;

/// Says, for each Jenkins resource, whether its Pod restarts and what else has to happen.
pub fn plan(sources: &[Source], snapshot: &Snapshot, options: &Options) -> Plans {
    let Input { resources, others, mut diagnostics } = Input::require_jenkins(sources, options);
    diagnostics.extend(snapshot.diagnostics.iter().cloned());
    if snapshot.plugins.is_some() && resources.len() > 1 {
        let message =
            format!("a plugin list is of one Jenkins, but the input has {}", resources.len());
        diagnostics.push(Diagnostic::error(Code::InvalidPluginList, message));
    }
    let mut plans = Vec::new();
    if !has_errors(&diagnostics) {
        let index = Index::new(&snapshot.objects);
        let accompanying = &Index::new(&others);
        let world = Surroundings {
            snapshot,
            index: &index,
            accompanying,
            options,
            flags: Flags::default(),
            controller_policy: None,
        };
        for resource in &resources {
            let Some(namespace) = namespace(resource, &index, &mut diagnostics) else { continue };
            // As under `apply`, the first Jenkins brings the other objects.
            let first = if plans.is_empty() {
                input_objects::steps(&others, namespace, &world)
            } else {
                Vec::new()
            };
            plans.push(world.with_context(resource, namespace, &mut diagnostics, |context| {
                if snapshot.scope != Scope::EarlierSpec {
                    references::check(context, references::Searched::Snapshot);
                }
                sequence::plan(context, first)
            }));
        }
    }
    if has_errors(&diagnostics) {
        plans.clear();
    } else if snapshot.scope == Scope::EarlierSpec {
        diagnostics.extend(earlier_spec::removed(&snapshot.objects, &plans));
    } else {
        diagnostics.extend(plans.iter().filter_map(|plan| only_other_pods(snapshot, plan)));
    }
    Plans { plans, diagnostics }
}

/// Whoever pastes a Pod expects the plan to compare with that Pod.
fn only_other_pods(snapshot: &Snapshot, plan: &Plan) -> Option<Diagnostic> {
    let pod = snapshot.objects.iter().find(|object| object.kind() == "Pod")?;
    (snapshot.scope == Scope::Workloads && plan.pod.decision == Decision::Create).then(|| {
        let message = format!(
            "the cluster state has no Pod of the Jenkins {}, so the plan is that of a new \
             Jenkins: the Pod {} belongs to something else",
            quoted(&format!("{}/{}", plan.namespace, plan.name)),
            quoted(&format!("{}/{}", pod.namespace(), pod.name())),
        );
        let help = Some("check `metadata.name` and `metadata.namespace`".into());
        Diagnostic { help, ..Diagnostic::warning(Code::MissingObject, message) }
    })
}

/// A resource that names no namespace is looked for in the snapshot.
fn namespace<'a>(
    resource: &'a LoadedJenkins<'_>,
    index: &Index<'a>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<&'a str> {
    if let Some(named) = &resource.jenkins.namespace {
        return Some(named);
    }
    match Vec::from_iter(index.namespaces_of(&resource.jenkins.layout))[..] {
        [] => Some("default"),
        [only] => Some(only),
        ref several => resource.document.inspect(false, diagnostics, |root| {
            let message =
                format!("the snapshot has a Jenkins of this name in {}", alternatives(several));
            root.key("metadata")
                .key("namespace")
                .error(Code::NamespaceMismatch, message)
                .help("name the namespace, here or with `-n`");
            None
        }),
    }
}
