//! The manifests of a whole input: those of each Jenkins, and the objects that came with them.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::diagnostic::{Code, Diagnostic, Source, quoted};
use crate::input::{Input, LoadedJenkins};
use crate::k8s::Identity;
use crate::k8s::order::SortKey;
use crate::model::Options;
use crate::read::Holding;
use crate::render::{self, Applier, inventory};

/// What `keep` makes of each manifest as soon as it is built, in the order that was asked for.
/// `check` may add diagnostics about each resource.
pub(crate) fn render<T>(
    sources: &[Source],
    options: &Options,
    holding: Holding,
    check: impl Fn(&LoadedJenkins<'_>, &mut Vec<Diagnostic>),
    mut keep: impl FnMut(Value) -> T,
) -> (Vec<T>, Vec<Diagnostic>) {
    let mut checked = Vec::new();
    let Input { resources, others, mut diagnostics } =
        Input::load_as(sources, options, holding, |resource| {
            check(&resource, &mut checked);
            let LoadedJenkins { jenkins, template, document } = resource;
            if jenkins.agent_namespace().is_some() && jenkins.namespace.is_none() {
                document.inspect(false, &mut checked, |root| {
                    let message = "Jenkins gets no Role there, since its own namespace is unknown";
                    let at = root.key("spec").key("agents").key("namespace");
                    at.warning(Code::NoEffect, message)
                        .help("set `metadata.namespace`, or give `-n`");
                });
            }
            let manifests = render::unordered(&jenkins, &template, Applier::Tool).into_iter();
            let mut rendered: Vec<_> =
                manifests.map(|it| (options.order.position(&it), keep(it))).collect();
            sort(&mut rendered);
            (jenkins.layout.clone(), document.only_metadata(), rendered)
        });
    diagnostics.append(&mut checked);
    let mut is_users = BTreeMap::new();
    let mut claim = |Identity { kind, name, namespace }: Identity<'_>, by_user| {
        let named = Some(namespace).filter(|named| !named.is_empty());
        let namespace = named.or(options.fallback_namespace()).unwrap_or_default();
        is_users.insert([kind, name, namespace].join("\0"), by_user)
    };
    for other in &others {
        claim(Identity::of(other), true);
    }
    let mut kept = Vec::new();
    for (layout, document, rendered) in resources {
        for (position, content) in rendered {
            let identity @ Identity { kind, name, .. } = position.identity();
            match claim(identity, false) {
                None => kept.push((position, content)),
                // jenkube only makes sure that these exist, so the user's own take their place.
                Some(true) if inventory::policy(&layout, kind, name).holds_user_data() => {}
                Some(_) => document.inspect(false, &mut diagnostics, |root| {
                    let name = quoted(name);
                    let message = format!(
                        "this Jenkins renders the {kind} {name}, which the input has already"
                    );
                    root.key("metadata").key("name").error(Code::DuplicateObject, message);
                }),
            }
        }
    }
    kept.extend(others.into_iter().map(|other| (options.order.position(&other), keep(other))));
    sort(&mut kept);
    (kept.into_iter().map(|(_, content)| content).collect(), diagnostics)
}

fn sort<T>(items: &mut [(SortKey, T)]) {
    crate::json::sort_by(items, |(a, _), (b, _)| a.cmp(b));
}
