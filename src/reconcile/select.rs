//! Chooses among the Jenkins resources of an input, and puts them in the order in which to apply them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::{Target, Targets, targets};
use crate::diagnostic::Source;
use crate::json::{ValueExt, to_value};
use crate::k8s::Kind;
use crate::k8s::selector::Selector;
use crate::model::Options;
use crate::read;

/// The Jenkins resources that have these labels, with each leader before those that follow it.
///
/// In an input with several, [`Options::namespace`] chooses too. With one, another namespace is a mistake.
pub fn select<'a>(sources: &'a [Source], options: &Options, labels: &Selector) -> Targets<'a> {
    let default_namespace = options.fallback_namespace().map(str::to_owned);
    let mut read =
        targets(sources, &Options { namespace: None, default_namespace, ..options.clone() });
    if read.targets.len() == 1 {
        read = targets(sources, options);
    }
    let is_chosen = |target: &Target<'_>| {
        let resource = target.resource.document.inspect(true, &mut Vec::new(), read::jenkins);
        options.namespace.as_ref().is_none_or(|it| it == target.namespace())
            && labels.matches(&to_value(&resource.metadata.labels))
    };
    let (mut chosen, left): (Vec<_>, Vec<_>) = read.targets.into_iter().partition(is_chosen);
    let depths = depths(&chosen);
    chosen.sort_by_key(|target| depths[&id(target)]);
    let others = others_of(&chosen, &left);
    for (index, target) in chosen.iter_mut().enumerate() {
        target.is_first = index == 0;
        target.others = others.clone();
    }
    Targets { targets: chosen, ..read }
}

fn id(target: &Target<'_>) -> String {
    format!("{}/{}", target.namespace(), target.name())
}

/// How many leaders each Jenkins has above it.
fn depths(targets: &[Target<'_>]) -> BTreeMap<String, usize> {
    let leaders = BTreeMap::from_iter(targets.iter().map(|target| {
        let follows = target.resource.jenkins.spec.lifecycle.follows.as_ref();
        (id(target), follows.map(|it| &it.jenkins))
    }));
    let depth = |id: &String| {
        // A circle has no end.
        std::iter::successors(Some(id), |id| *leaders.get(*id)?).take(leaders.len()).count()
    };
    leaders.keys().map(|id| (id.clone(), depth(id))).collect()
}

/// The input's other objects, without those that only the Jenkins that are left name, or have in their namespaces.
fn others_of(chosen: &[Target<'_>], left: &[Target<'_>]) -> Arc<[Value]> {
    let namespaces = |targets: &[Target<'_>]| {
        let each = targets
            .iter()
            .flat_map(|it| [Some(it.namespace()), it.resource.jenkins.agent_namespace()]);
        BTreeSet::from_iter(each.flatten().map(str::to_owned))
    };
    let foreign = &namespaces(left) - &namespaces(chosen);
    let named_by_the_rest = &names(left) - &names(chosen);
    let is_foreign = |object: &Value| {
        let is_namespace = object.kind() == Kind::NAMESPACE.name;
        foreign.contains(if is_namespace { object.name() } else { object.namespace() })
            || named_by_the_rest.contains(&format!("{}/{}", object.namespace(), object.name()))
    };
    let all = chosen.first().map_or(&[][..], |target| &target.others);
    all.iter().filter(|object| !is_foreign(object)).cloned().collect()
}

/// Each text in the specs as `NAMESPACE/TEXT`, since so many fields can name an object.
fn names(targets: &[Target<'_>]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for target in targets {
        let spec = to_value(&target.resource.jenkins.spec);
        let mut values = vec![&spec];
        while let Some(value) = values.pop() {
            names.extend(value.as_str().map(|text| format!("{}/{text}", target.namespace())));
            values.extend(value.fields().map(|(_, it)| it).chain(value.items()));
        }
    }
    names
}
