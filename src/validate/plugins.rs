//! The plugin lists. Each entry becomes a line of a file, so none may hold a line break or a
//! separator.

use std::collections::BTreeMap;

use super::formats::{Format, consists_of};
use crate::diagnostic::{Code, quoted};
use crate::spec::{JenkinsSpec, Master, Plugin, is_default};
use crate::yaml::Place;

const NAME: Format = Format {
    code: Code::InvalidPlugin,
    longest: 256,
    shape: "a plugin ID: letters, digits, `-` and `_`; a version follows it after a `:`",
    matches: |name| consists_of(name, "-_"),
};

const VERSION: Format = Format {
    code: Code::InvalidPlugin,
    longest: 256,
    shape: "a plugin version: letters, digits, `.`, `-`, `_` and `+`; or `incrementals;GROUP;VERSION`",
    matches: |version| match version.strip_prefix("incrementals;") {
        Some(rest) => rest.split_once(';').is_some_and(|(group, version)| {
            [group, version].iter().all(|it| !it.is_empty() && consists_of(it, ".-_+"))
        }),
        None => consists_of(version, ".-_+"),
    },
};

pub(super) fn check(master: &Master, at: &Place<'_>) {
    let (mut first_by_name, mut seen) = (BTreeMap::new(), Vec::new());
    let mut floating = Vec::new();
    let in_effect = Vec::from_iter(master.all_plugins());
    let lists = master.plugin_lists().into_iter();
    let listed = lists.flat_map(|(key, list)| at.each(key, list).map(move |it| (key, it)));
    // A default base plugin has no place in the text, and gives way to an entry of `plugins`.
    for (key, (plugin, at)) in listed.filter(|(_, (_, at))| at.node().is_some()) {
        entry(plugin, &at);
        let floats = plugin.floats() && plugin.download_url.is_empty() && !plugin.name.is_empty();
        if floats && in_effect.contains(&plugin) {
            floating.push((plugin, at.clone()));
        }
        // `additionalPlugins` may override the other lists, and not itself.
        let name = format!("{} {}", key == "additionalPlugins", plugin.name);
        let first = *first_by_name.entry(name).or_insert(seen.len());
        seen.push((plugin, at.clone()));
        let (first, at_first) = &seen[first];
        if (first.version(), &first.download_url) != (plugin.version(), &plugin.download_url)
            && !plugin.name.is_empty()
        {
            let name = quoted(&plugin.name);
            let version = quoted(first.version());
            let message = format!(
                "{name} is listed again with another version or URL: {} has {version}",
                at_first.path()
            );
            at.key("version").error(Code::Conflict, message);
        }
    }
    if let [(first, at), others @ ..] = &floating[..] {
        let subject = match others.len() {
            0 => format!("{} has", quoted(&first.name)),
            count => format!("{} and {count} more of the plugins have", quoted(&first.name)),
        };
        let message = format!("{subject} no pinned version, so a new home may get another");
        at.key("version")
            .warning(Code::FloatingVersion, message)
            .help("write `name:version`, or run `jenkube plugins lock FILE --write`");
    }
    for (key, list) in &master.plugin_lists()[1..] {
        if master.skip_plugins && !list.is_empty() {
            let message = "these plugins are not installed, because `skipPlugins` is set";
            at.key(key).warning(Code::NoEffect, message);
        }
    }
}

/// A plugin is required only by a field that needs it. An image may have any of them.
pub(super) fn required(spec: &JenkinsSpec, at: &Place<'_>) {
    let has_seed_jobs = !spec.seed_jobs.is_empty();
    let has_git_secret = spec.seed_jobs.iter().any(|job| job.credential_type.is_in_secret());
    for (key, is_set, plugin) in [
        ("configurationAsCode", !is_default(&spec.configuration_as_code), "configuration-as-code"),
        ("agents", !is_default(&spec.agents), "kubernetes"),
        ("seedJobs", has_seed_jobs, "job-dsl"),
        ("seedJobs", has_seed_jobs, "git"),
        ("seedJobs", has_git_secret, "kubernetes-credentials-provider"),
    ] {
        if is_set && !spec.master.skip_plugins && !spec.master.has_plugin(plugin) {
            at.key(key)
                .on_key()
                .error(Code::MissingPlugin, format!("`{key}` needs the plugin `{plugin}`"))
                .help("add it to `spec.master.plugins`");
        }
    }
}

fn entry(plugin: &Plugin, at: &Place<'_>) {
    NAME.require(&plugin.name, &at.key("name"));
    VERSION.allow(&plugin.version, &at.key("version"));
    // The URL is not repeated: it may hold a password.
    if !plugin.download_url.is_empty() && !is_download_url(&plugin.download_url) {
        at.key("downloadURL").error(
            Code::InvalidPlugin,
            "`downloadURL` must be an http or https URL without spaces, whose host has a dot",
        );
    }
}

fn is_download_url(url: &str) -> bool {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
    let host = rest.and_then(|rest| rest.split(['/', '?', '#']).next()?.rsplit('@').next());
    host.is_some_and(|host| host.trim_matches('.').contains('.'))
        && url.bytes().all(|byte| byte.is_ascii_graphic())
        && url.len() <= 2048
}
