//! The steps around the passes of a copy: a look at both homes before, and the handover after.

use super::obstacles::failed;
use super::{Move, findings};
use crate::observe::home::{Fate, LastHome};
use crate::observe::state::{CopyStage, StateStore};
use crate::plan::{Problem, Question, Step};
use crate::reconcile::identify;
use crate::render::{copy, shell};

impl Move<'_> {
    /// The steps until both homes have said what they are. A free folder is then reserved.
    pub(super) fn look(&self, state: &StateStore<'_>) -> Result<Vec<Step>, Problem> {
        let mut steps = self.mount();
        match identify::of_the_home(self.context) {
            _ if !self.home.has_source => {}
            None => steps.push(self.ask_the_source(state)),
            Some(Err(cause)) => return Err(failed(self, cause)),
            Some(Ok(_)) => {}
        }
        let purpose = "check that the claim holds no other home";
        steps.extend(self.open("look", Question::ClaimContent, purpose)?);
        let next = identify::answer(self.context, Question::ClaimContent).and_then(Result::ok);
        let source = findings::source(self.context, self.home);
        if let Some(entry) = source.and(next).and_then(|next| next.stray_entry()) {
            let cause = format!(
                "it holds `{entry}` and no Jenkins home, so empty it, or name a new folder as `subPath`"
            );
            return Err(failed(self, &cause));
        }
        Ok(steps)
    }

    fn ask_the_source(&self, state: &StateStore<'_>) -> Step {
        if let Some(pod) = self.jenkins_pod {
            return identify::ask(self.context, pod, state);
        }
        let is_settled = state.backups.iter().any(|it| it.had_settled(&self.home.from.uid));
        let facts = if is_settled { &["used", "backups"][..] } else { &[] };
        let (pod, container, path) = self.reader();
        let facts = facts.iter().map(|name| identify::flag(name)).collect();
        identify::write(&pod, container, path, facts).asking(Question::IdleHome)
    }

    /// The step that moves an older home out of the way. The plan that has it asks for consent.
    pub(super) fn set_aside(&self) -> Result<Option<Step>, Problem> {
        if self.stored.stage != CopyStage::Older {
            return Ok(None);
        }
        self.open("set-aside", Question::ClaimCleared, "move the older home to .jenkube-kept")
    }

    /// The step that lets Jenkins start in the next folder.
    pub(super) fn accept(&self) -> Result<Option<Step>, Problem> {
        self.open("accept", Question::ClaimAccepted, "let Jenkins start on the claim")
    }

    /// `None` once the step has run.
    fn open(&self, action: &str, asks: Question, purpose: &str) -> Result<Option<Step>, Problem> {
        if let Some(reply) = self.context.snapshot.reply(asks) {
            return reply.map(|_| None).map_err(|failure| failed(self, &failure.cause));
        }
        let Self { context, home, .. } = self;
        let id = findings::source(context, home).map_or("", |source| &source.id);
        let from = if home.outlasts_the_pod { home.from.place.label() } else { String::new() };
        let nested = home.to.path_of(&home.from.place).unwrap_or_default();
        let name = self.stored.since.to_string();
        let arguments = [copy::MOUNT_PATH, action, id, &from, nested, &name].map(str::to_owned);
        let step = identify::run(&self.writer(), copy::CONTAINER, shell::OPEN, &arguments);
        Ok(Some(step.asking(asks).because(purpose)))
    }

    /// The steps that make the next folder the home, for all later plans and for the start script.
    pub(super) fn hand_over(&self) -> Vec<Step> {
        let Self { context, home, .. } = self;
        let is_copied = home.fate == Fate::CarriedOver;
        let next = identify::answer(context, Question::ClaimContent).and_then(Result::ok);
        let identity = if is_copied { findings::source(context, home) } else { next };
        let id = identity.map(|it| it.id.clone()).unwrap_or_default();
        let note = LastHome { id, ..LastHome::of(context, &context.template.value) }.note(context);
        let mut steps = Vec::from_iter(note);
        if is_copied && home.outlasts_the_pod && !steps.is_empty() {
            let facts = vec![("jenkins", context.jenkins.name.clone()), ("moved", home.to.label())];
            let (pod, container, path) = self.reader();
            let mark = identify::write(&pod, container, path, facts);
            steps.push(mark.because("note in the old home where it has moved"));
        }
        steps
    }
}
