//! Compares the spec's plugins with those that Jenkins reports.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::by_hand::{self, Archive};
use super::context::Context;
use super::live::{self, LiveWorkload};
use super::snapshot::Snapshot;
use crate::catalog::security::Running;
use crate::diagnostic::{Code, Diagnostic, Source, printable, quoted};
use crate::json::{Gather, ValueExt};
use crate::plan::{PluginProblem, PluginStatus};
use crate::spec::Plugin;
use crate::validate::ValidJenkins;

pub(crate) type InstalledPlugins = BTreeMap<String, Installed>;

#[derive(Clone)]
pub(crate) struct Installed {
    version: String,
    failure: Option<PluginStatus>,
    /// Its required dependencies, if the list has those.
    needs: Option<Vec<String>>,
}

pub(crate) fn read(source: &Source) -> Result<InstalledPlugins, Box<Diagnostic>> {
    let invalid = |cause: String| Diagnostic {
        file: Some(source.name().to_owned()),
        help: Some(
            "save Jenkins' answer to \
             `/pluginManager/api/json?tree=plugins[shortName,version,active,enabled,deleted]`"
                .into(),
        ),
        ..Diagnostic::error(Code::InvalidPluginList, format!("this is not a plugin list: {cause}"))
    };
    let answer: Value = serde_json::from_str(source.text()?).map_err(|error| Diagnostic {
        line: Some(error.line() as u32),
        column: Some(error.column().max(1) as u32),
        ..invalid("it is not JSON".into())
    })?;
    let list = answer
        .get("plugins")
        .unwrap_or(&answer)
        .as_array()
        .ok_or_else(|| invalid("it has no list called `plugins`".into()))?;
    let installed = list.iter().enumerate().map(|(index, plugin)| {
        // Taking an absent field for "no" would restart Jenkins.
        let absent = |key: &str| Box::new(invalid(format!("`plugins[{index}]` has no `{key}`")));
        let text = |key: &str| plugin[key].as_str().map(str::to_owned).ok_or_else(|| absent(key));
        let flag = |key: &str| plugin[key].as_bool().ok_or_else(|| absent(key));
        let name = text("shortName")?;
        let failure = match (plugin["deleted"] == true, flag("enabled")?, flag("active")?) {
            (true, ..) => Some(PluginStatus::Deleted),
            (_, false, _) => Some(PluginStatus::Disabled),
            (_, _, false) => Some(PluginStatus::Inactive),
            _ => None,
        };
        let required = plugin["dependencies"].as_array().and_then(|all| {
            let required = all.iter().filter(|it| it["optional"] != true);
            required.map(|it| it["shortName"].as_str().map(str::to_owned)).collect()
        });
        Ok((name, Installed { version: text("version")?, failure, needs: required }))
    });
    Ok(installed.collect::<Result<Vec<_>, Box<Diagnostic>>>()?.into_iter().gather())
}

/// A plugin, and how Jenkins has it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PluginCheck {
    /// The plugin's ID.
    pub name: String,
    /// The version in the spec; empty for a plugin that was installed by hand.
    pub wanted: String,
    /// The version in Jenkins, if it has the plugin.
    pub installed: Option<String>,
    /// What is wrong, if anything.
    pub problem: Option<PluginStatus>,
}

/// By name. Empty without a plugin list.
pub(crate) fn check(jenkins: &ValidJenkins, snapshot: &Snapshot) -> Vec<PluginCheck> {
    let Some(installed) = &snapshot.plugins else { return Vec::new() };
    let checks = jenkins.intent.plugins().map(|wanted| {
        let found = installed.get(&wanted.name);
        let problem = match found {
            None => Some(PluginStatus::Missing),
            Some(Installed { failure: Some(failure), .. }) => Some(*failure),
            Some(_) if jenkins.spec.master.skip_plugins => None,
            Some(found) => {
                is_other_version(wanted, &found.version).then_some(PluginStatus::OtherVersion)
            }
        };
        PluginCheck {
            name: wanted.name.clone(),
            wanted: wanted.version().to_owned(),
            installed: found.map(|found| found.version.clone()),
            problem,
        }
    });
    checks.collect()
}

/// The plugins that the spec does not account for. A saved list tells that only with its `dependencies`.
pub(crate) fn by_hand(jenkins: &ValidJenkins, snapshot: &Snapshot) -> Vec<PluginCheck> {
    let reported = snapshot.by_hand().map(|it| it.plugins.clone());
    let saved = || {
        let archives = snapshot.plugins.iter().flatten().map(|(name, it)| {
            let (name, version) = (name.clone(), it.version.clone());
            Some(Archive { name, version, needs: it.needs.clone()?, chosen: None })
        });
        archives.collect::<Option<Vec<_>>>()
    };
    let archives = reported.or_else(saved).unwrap_or_default();
    let checks = by_hand::installed(&archives, jenkins).into_iter().map(|archive| PluginCheck {
        name: printable(&archive.name),
        wanted: String::new(),
        installed: Some(printable(&archive.version)),
        problem: Some(PluginStatus::ByHand),
    });
    checks.collect()
}

/// Each plugin that runs, or that waits in the home for a restart.
pub(crate) fn running(snapshot: &Snapshot) -> Running<'_> {
    let loaded = snapshot.plugins.iter().flatten().map(|(name, it)| (name, &it.version));
    let archives = snapshot.by_hand().into_iter().flat_map(|it| &it.plugins);
    let all = loaded.chain(archives.map(|it| (&it.name, &it.version)));
    // A private build has a remark after its version.
    let plugins = all.filter_map(|(name, version)| Some((&**name, version.split(' ').next()?)));
    let version = snapshot.inspection.as_ref().and_then(|it| it.version.as_deref());
    Running { version, plugins: plugins.collect() }
}

/// Whether the Pod was made for another version, so that the plan lists the change anyway.
fn is_edited(live: &LiveWorkload<'_>, name: &str, wanted: &str) -> bool {
    let record = live.pod_or_template().map(|pod| live::record(pod).text());
    let record: Value = record.and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
    let master = &record["spec"]["master"];
    let recorded =
        ["plugins", "basePlugins"].iter().find_map(|list| master[list].item_where("name", name));
    recorded.is_some_and(|it| it["version"] != wanted)
}

/// Every required plugin that is not as the spec says.
pub(crate) fn verify(context: &Context<'_>, live: &LiveWorkload<'_>) -> Vec<PluginProblem> {
    if live.pod_or_template().is_none() {
        return Vec::new();
    }
    let master = &context.jenkins.spec.master;
    let problems = check(context.jenkins, context.snapshot).into_iter().filter_map(|checked| {
        let PluginCheck { name, wanted, installed, problem } = checked;
        Some(PluginProblem { name, wanted, installed, status: problem? })
    });
    let problems: Vec<_> = problems.collect();
    context.report(|root| {
        let at = root.key("spec").key("master");
        for (plugin, at) in master.plugins_at(&at) {
            let problem = problems
                .binary_search_by_key(&&plugin.name, |problem| &problem.name)
                .map(|index| &problems[index]);
            if let Ok(PluginProblem {
                name,
                wanted,
                installed: Some(installed),
                status: PluginStatus::OtherVersion,
            }) = problem
                && !is_edited(live, name, wanted)
            {
                at.key("version").warning(
                    Code::PluginVersion,
                    format!("Jenkins runs `{name}` at {}, not {wanted}", quoted(installed)),
                );
            }
        }
    });
    problems
}

fn is_other_version(wanted: &Plugin, installed: &str) -> bool {
    // `incrementals;group;version` names the version last, and a private build appends a remark.
    let pinned = wanted.version().rsplit(';').next();
    !wanted.floats() && pinned != installed.split_whitespace().next()
}
