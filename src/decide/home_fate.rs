//! Says what a start costs, once it is known what becomes of the home.

use super::PodDecision;
use crate::diagnostic::Code;
use crate::observe::context::Context;
use crate::observe::home::{Change, Fate};
use crate::observe::live::{self, LiveWorkload};
use crate::plan::{Loss, Rule};
use crate::render::restic::RESTORE_CONTAINER;
use crate::spec::FAILED_START;

const NOTHING_RESTORED: &str = "`restoreFrom` restores nothing once Jenkins has started in a home. \
    To replace this home with a backup, run `jenkube restore`.";

impl PodDecision {
    pub(crate) fn describe_losses(&mut self, context: &Context<'_>, live: &LiveWorkload<'_>) {
        if !self.changes_the_home(context) {
            return;
        }
        if let Some(old) = live.subject().filter(|_| self.restarts_now()) {
            let has_ended = self.pod.differences.iter().any(|found| found.rule == Rule::PodEnded);
            let has_builds = !has_ended || live::is_jenkins_up(old);
            self.pod.loses.extend(has_builds.then_some(Loss::RunningBuilds));
            if !matches!(self.home.fate, Fate::Kept | Fate::CarriedOver) {
                warn_of_new_plugins(context);
            }
        }
        let checkpoint = &context.jenkins.intent.rollback_to;
        if self.rolls_back() && !checkpoint.starts_with(FAILED_START) {
            self.pod.loses.push(Loss::NewerSettings);
            self.notes.push(format!(
                "The settings and plugins of the checkpoint {checkpoint} return. Builds, and jobs that \
                 were made since, stay. Settings that Jenkins has run with are saved as a checkpoint too."
            ));
        }
        let gets_a_backup = context.jenkins.intent.restore_from.is_some()
            && self.arriving().any(|found| found.path.contains(RESTORE_CONTAINER));
        if gets_a_backup && self.home.fate == Fate::Kept {
            self.notes.push(NOTHING_RESTORED.into());
        }
        self.notes.extend(notes(&self.home));
        self.pod.loses.extend(self.home.loses_history().then_some(Loss::Home));
    }
}

/// A sentence for each thing that happens to the home.
fn notes(home: &Change) -> Vec<String> {
    let from = home.from.place.label();
    let to = home.to.label();
    let fate = match home.fate {
        Fate::Kept | Fate::Empty => None,
        Fate::CarriedOver if home.outlasts_the_pod => Some(format!(
            "The home is copied to the claim {to}, and checked, and Jenkins is down during the last \
             pass. The claim {from} stays."
        )),
        Fate::CarriedOver => Some(format!(
            "The home is copied to the claim {to}, and checked, before the old Pod is deleted."
        )),
        Fate::LeftBehind => Some(format!(
            "Jenkins starts with another home. The present one stays in the claim {from}."
        )),
        Fate::BackedUp => {
            Some("The home is not persistent. The new Pod gets what the last backup holds.".into())
        }
        Fate::Dropped => Some("The home is not persistent, so it goes with the old Pod.".into()),
        Fate::Lost => Some(format!("The claim {from} is gone, or no longer has the whole home.")),
    };
    let doubt = (home.fate == Fate::CarriedOver && home.may_be_taken).then(|| {
        format!(
            "Nothing has looked into the claim {to} yet. If it holds another home, `apply` asks again, \
             and with `--yes` starts Jenkins on that one."
        )
    });
    let hidden = home.hidden.iter().map(|path| {
        format!("Jenkins no longer sees what `{path}` in its home has, since its volume changes.")
    });
    let emptied = home.emptied.iter().map(|path| {
        format!(
            "The volume at `{path}` in the home is not persistent, so it goes with the old Pod."
        )
    });
    fate.into_iter().chain(doubt).chain(hidden).chain(emptied).collect()
}

fn warn_of_new_plugins(context: &Context<'_>) {
    let master = &context.jenkins.intent.master;
    if master.skip_plugins || master.latest_plugins == Some(false) {
        return;
    }
    context.report(|root| {
        let message = "this restart installs the newest version of each plugin that is not listed";
        let at = root.key("spec").key("master").key("latestPlugins");
        at.warning(Code::FloatingDependencies, message).help("`jenkube plugins lock` pins them");
    });
}
