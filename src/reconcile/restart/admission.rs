//! The gate `admission`: the cluster has to accept the new Pod as a dry run.

use super::{Gate, Restart, quota};
use crate::diagnostic::printable;
use crate::observe::state::StateStore;
use crate::plan::{Problem, ProblemCode, Question};
use crate::reconcile::rehearsal;
use crate::steps::workload;

pub(super) fn gate(restart: &Restart<'_>, _: &mut StateStore<'_>) -> Gate {
    let Restart { context, live, .. } = restart;
    let refusal = match context.snapshot.reply(Question::DryRun) {
        Some(Ok(_)) => return Gate::Open,
        Some(Err(refusal)) => &refusal.cause,
        // A quota would count the rehearsal's Pod against the new one. The gate `rehearsal` holds
        // until that Pod is gone, so the dry run still comes before the stop.
        None if rehearsal::pod(context).is_some() => return Gate::Open,
        None => return Gate::Work(vec![workload::dry_run(context)]),
    };
    let fits_later = |old| refusal.contains("exceeded quota") && quota::fits_without(old, refusal);
    if live.subject().is_some_and(fits_later) {
        return Gate::Open;
    }
    let refusal = printable(&context.redact(refusal));
    let message = format!("the cluster would refuse the new Pod: {refusal}");
    Gate::Refuse(Problem::new(ProblemCode::PodRefused, message))
}
