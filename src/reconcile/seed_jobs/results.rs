//! Waits for the seed jobs' builds, and reports what kept one from succeeding.

use serde_json::Value;

use super::SCRIPT_TYPE;
use crate::diagnostic::printable;
use crate::json::{Timestamp, ValueExt};
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::inspection::{Inspection, SeedAgent};
use crate::plan::{Action, Problem, ProblemCode, Question, Stage, Step, WaitFor};
use crate::reconcile::Goal;
use crate::render::script::Request;
use crate::render::seed;
use crate::steps::builder::PlanBuilder;
use crate::steps::running::Readiness;

/// How long the agent may take to connect before that is a problem.
const AGENT_GRACE_SECONDS: i64 = 120;
const RECHECK_SECONDS: u32 = 120;

/// Keeps a Jenkins that is otherwise ready in the stage `Configuring` until its seed jobs have run.
pub(in crate::reconcile) fn check(
    context: &Context<'_>,
    goal: Goal,
    pod: &Value,
    progress: &mut Readiness,
    out: &mut PlanBuilder<'_>,
) {
    let jobs = &context.jenkins.spec.seed_jobs;
    let Some(inspection) = context.snapshot.inspection.as_ref().filter(|_| !jobs.is_empty()) else {
        return;
    };
    let is_offline = inspection.seed_agent == SeedAgent::Offline;
    if is_offline || !inspection.seed_jobs.is_empty() {
        progress.inspected = None;
        progress.recheck_within(Some(RECHECK_SECONDS));
    }
    if is_offline && let Some(problem) = overdue_agent(context, pod) {
        return progress.problems.push(problem);
    }
    let mut is_pending = false;
    for (index, job) in jobs.iter().enumerate() {
        let name = seed::job_name(&job.id);
        let Some(outcome) = inspection.seed_jobs.get(&name) else { continue };
        if outcome == "pending" {
            is_pending = true;
            continue;
        }
        progress.problems.push(failure(inspection, &name, outcome));
        // The user may have corrected the repository, which no plan sees.
        let question = Question::SeedJobQueued(index);
        if goal.is_apply() && outcome != "late" && !context.snapshot.is_answered(question) {
            let action = Action::script(SCRIPT_TYPE, &job.id, Request::Run { name });
            let step = Step::new(&context.resource_stub(), action).asking(question);
            out.push(step.because("its last build failed").housekeeping_if(true));
        }
    }
    if is_pending && progress.stage == Stage::Ready {
        progress.stage = Stage::Configuring;
        out.push(Step::wait(pod, WaitFor::SeedJobs));
    }
}

/// The seed jobs that have failed, for a plan that changes nothing.
pub(in crate::reconcile) fn failures(inspection: &Inspection) -> impl Iterator<Item = Problem> {
    let failed = inspection.seed_jobs.iter().filter(|(_, outcome)| *outcome != "pending");
    failed.map(|(name, outcome)| failure(inspection, name, outcome))
}

fn overdue_agent(context: &Context<'_>, pod: &Value) -> Option<Problem> {
    let name = context.layout().seed_agent();
    let agent = context.get(Kind::DEPLOYMENT, &name)?;
    let time_of = |object: &Value, condition: &str, field: &str| {
        object["status"]["conditions"].item_where("type", condition)?[field].timestamp()
    };
    let since = agent.metadata("creationTimestamp").timestamp();
    let since = since.max(time_of(agent, "Progressing", "lastUpdateTime"));
    let since = since.max(time_of(pod, "Ready", "lastTransitionTime"))?;
    let is_overdue = context.now()?.as_second() - since.as_second() > AGENT_GRACE_SECONDS;
    let message = "the agent of the seed jobs is not connected, so they cannot run";
    let namespace = context.namespace;
    let help = format!("run `kubectl -n {namespace} describe deployment {name}`, and read its log");
    is_overdue
        .then(|| Problem::new(ProblemCode::SeedAgentOffline, message).help(help).since(Some(since)))
}

/// `outcome` is one of the words of `inspect.groovy`.
fn failure(inspection: &Inspection, job: &str, outcome: &str) -> Problem {
    let (what, help) = match outcome {
        "late" => ("has not finished after 10 minutes", "look at its build in Jenkins"),
        "host-key" => (
            "failed, because the key of the SSH server is not known",
            "put what `ssh-keyscan HOST` prints into the seed job's `knownHosts`",
        ),
        "certificate" => (
            "failed, because the server's certificate is not trusted",
            "mount its authority at /var/jenkins/certificates in the Jenkins container",
        ),
        "login" => {
            ("failed, because the server refused the login", "check `credentialID` and its Secret")
        }
        "branch" => ("failed, because the branch does not exist", "correct `repositoryBranch`"),
        "clone" => {
            ("failed to clone the repository", "check `repositoryUrl`, and read the build's log")
        }
        "targets" => ("failed, because no file matches `targets`", "correct `targets`"),
        _ => {
            ("failed", "read the build's log in Jenkins, correct the cause, and run the job again")
        }
    };
    let built = inspection.vitals["seedBuilds"][job].as_i64().and_then(Timestamp::from_second);
    Problem::new(ProblemCode::SeedJobFailed, format!("the seed job {} {what}", printable(job)))
        .help(help)
        .since(built)
}
