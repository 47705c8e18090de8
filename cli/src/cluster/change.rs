//! `apply` and `delete`: show the plan, ask, and follow it through.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::time::Duration;

use jenkube::reconcile::{Goal, Target};
use jenkube::{Plan, Plans};
use jenkube_adapter::{Consent, Convergence, Outcome};

use super::progress::Reporter;
use super::{ClusterSession, Need, Subject, Tally, status, stop_signal};
use crate::args::ChangeArgs;
use crate::{Failure, terminal};

/// The default of `apply --timeout`.
pub(super) const TIMEOUT: Duration = Duration::from_secs(1800);

/// Whether a command asks, and how long it waits.
pub(super) struct Asking {
    pub(super) yes: bool,
    pub(super) waits: bool,
    pub(super) timeout: Duration,
}

pub(crate) async fn change(
    session: &ClusterSession,
    args: &ChangeArgs,
    goal: Goal,
) -> Result<(), Failure> {
    let asking = Asking { yes: args.yes, waits: !args.no_wait, timeout: args.timeout };
    let subjects =
        session.subjects(if goal.is_apply() { Need::CurrentSpec } else { Need::Spec })?;
    let plans = session.plans_of(&subjects, goal).await?;
    let mut agreed = agree(&plans, &asking).await?;
    if !goal.is_apply() && plans.plans.iter().all(|plan| plan.steps.is_empty()) {
        return Ok(());
    }
    let mut tally = Tally::of(&subjects);
    // One after another, so that a change that breaks one Jenkins reaches no second.
    for subject in &subjects {
        let outcome = converge(session, subject, &asking, goal, &mut agreed).await;
        let has_failed = outcome.is_err();
        tally.note(subject, outcome);
        if has_failed {
            break;
        }
    }
    tally.conclude()
}

/// `agreed` is what the user has let be put at stake so far.
pub(super) async fn converge(
    session: &ClusterSession,
    subject: &Subject<'_>,
    args: &Asking,
    goal: Goal,
    agreed: &mut BTreeSet<String>,
) -> Result<(), Failure> {
    let stop = stop_signal()?;
    let mut convergence = Convergence::new(&session.adapter, subject.target()?, goal);
    convergence.waits = args.waits;
    let outcome = tokio::select! {
        outcome = follow(&mut convergence, subject, args, agreed) => outcome,
        () = stop => Err(Failure::Interrupted("interrupted: run the same command again to continue")),
    };
    let mut failures = Vec::new();
    if outcome.is_err() {
        // A second interrupt ends this too.
        let abandoned =
            tokio::select! { done = convergence.abandon() => done, () = stop_signal()? => Ok(()) };
        failures.extend(abandoned.err());
    }
    for failure in failures.into_iter().chain(session.adapter.flush().await) {
        terminal::print_warning(&subject.line(&failure.to_string()));
    }
    terminal::print(&conclusion(subject, goal, outcome?))
}

async fn follow(
    convergence: &mut Convergence<'_>,
    subject: &Subject<'_>,
    args: &Asking,
    agreed: &mut BTreeSet<String>,
) -> Result<Outcome, Failure> {
    loop {
        convergence.consent = if args.yes { Consent::All } else { Consent::Only(agreed.clone()) };
        let reporter = Reporter::new(subject);
        let outcome = convergence.run(args.timeout, move |it| reporter.show(it)).await?;
        let Outcome::NeedsConsent(mut plans) = outcome else { return Ok(outcome) };
        plans.plans.iter_mut().for_each(|plan| subject.address.complete_plan(plan));
        agreed.extend(agree(&plans, args).await?);
    }
}

/// Shows the plans, and returns what they put at stake once the user has agreed to that.
pub(super) async fn agree(plans: &Plans, args: &Asking) -> Result<BTreeSet<String>, Failure> {
    terminal::print(&(plans.to_text(terminal::wants_color()) + "\n"))?;
    let at_stake: BTreeSet<_> =
        plans.plans.iter().flat_map(Plan::at_stake).map(str::to_owned).collect();
    confirm(args.yes || at_stake.is_empty()).await?;
    Ok(at_stake)
}

pub(super) async fn confirm(has_agreed: bool) -> Result<(), Failure> {
    if has_agreed {
        return Ok(());
    }
    if !io::stdin().is_terminal() {
        let refusal = "this restarts, deletes or overwrites something, and there is no terminal to ask on: give `--yes`";
        return Err(Failure::Other(refusal.into()));
    }
    eprint!("Go ahead? [y/N] ");
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()?.ok()).await;
    let answer = answer.ok().flatten().unwrap_or_default();
    if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
        return Err(Failure::Other("cancelled: nothing more was changed".into()));
    }
    Ok(())
}

fn conclusion(subject: &Subject<'_>, goal: Goal, outcome: Outcome) -> String {
    let jenkins = subject.id();
    match outcome {
        Outcome::Reached(access) if goal.is_apply() => {
            format!("Jenkins is ready: {jenkins}\n{}", status::directions(subject, &access))
        }
        Outcome::Reached(_) => format!("Jenkins is deleted: {jenkins}\n"),
        Outcome::Stopped => {
            format!(
                "Jenkins is stopped: {jenkins}. It starts once you take `stopped` out of its spec.\n"
            )
        }
        _ if goal.is_apply() && subject.target().is_ok_and(Target::is_stopped) => {
            subject.address.complete(&format!(
                "Jenkins is stopping: {jenkins}. Run `jenkube apply` again to finish the change.\n"
            ))
        }
        _ if goal.is_apply() => subject.address.complete(&format!(
            "Jenkins is starting: {jenkins}. Run `jenkube apply` again to finish the change.\n"
        )),
        _ => format!("Jenkins is being deleted: {jenkins}\n"),
    }
}
