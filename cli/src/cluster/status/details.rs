//! The status of one Jenkins, with each problem and the way in.

use jenkube::reconcile::Access;
use jenkube::{Decision, LastBackup, Stage};

use super::{Status, age};
use crate::cluster::Subject;

pub(super) fn of(status: &Status<'_>, now: i64) -> String {
    let serving = status.preview.map(|it| &it.access).filter(|access| access.pod.is_some());
    let condition = match (status.stage, status.pod) {
        _ if status.is_silent() => "is up, but does not answer jenkube",
        (Some(Stage::Ready), _) if status.causes.is_empty() => "is ready",
        (Some(Stage::Ready | Stage::Configuring), _) if !status.causes.is_empty() => {
            "is up, but needs attention"
        }
        (Some(Stage::Stuck), _) => "needs attention",
        (Some(Stage::Stopped), _) => "is stopped",
        (Some(Stage::Ended), _) => "has ended",
        (Some(Stage::Configuring), _) => "is up, but not verified and configured",
        _ if serving.is_some() => "is up",
        (_, Some(_)) => "is not ready",
        (_, None) => "has no Pod",
    };
    let mut text = format!("Jenkins {} {condition}\n", status.subject.id());
    text.extend(status.version.map(|version| fact("Version", version)));
    text.extend(status.pod.map(|pod| fact("Pod", pod)));
    text += &fact("Spec", &status.subject.address.complete(&spec(status)));
    text.extend(status.pending.map(|pending| fact("Pending", pending)));
    text += &fact("Backup", &backup(status));
    text.extend(status.disk_used_percent.map(|percent| fact("Disk", &format!("{percent}% used"))));
    for line in &status.problems {
        let cause = status.causes.iter().find(|cause| cause.to_string() == *line);
        let lasted =
            cause.and_then(|cause| cause.age(now)).map(|it| format!(" (began {} ago)", age(it)));
        text += &fact("Problem", &format!("{line}{}", lasted.unwrap_or_default()));
    }
    text.extend(serving.map(|access| directions(status.subject, access)));
    text
}

fn spec(status: &Status<'_>) -> String {
    let plan = status.preview.map(|preview| preview.plan());
    match plan.filter(|plan| plan.interrupts()) {
        Some(plan) if plan.pod.decision == Decision::Stop => {
            "`jenkube apply` would stop Jenkins".into()
        }
        Some(plan) => format!("`jenkube apply` would restart Jenkins: {}", plan.pod.reason),
        None if !status.outstanding.is_empty() => status.outstanding.join("\n"),
        None if !status.knows_spec => {
            "not compared, since the cluster has no valid copy of the spec".into()
        }
        None if status.has_changes => {
            "some changes are not applied; `jenkube plan` lists them".into()
        }
        None => "in effect".into(),
    }
}

fn backup(status: &Status<'_>) -> String {
    let Some(LastBackup { number, age_seconds, .. }) = status.last_backup else {
        if status.health().is_some_and(|health| health.has_backups) {
            return "none has been made yet".into();
        }
        return "none is set up; add `spec.persistence.backup: {}`".into();
    };
    let number = (*number > 0).then(|| format!("number {number}"));
    let parts = number.into_iter().chain(age_seconds.map(|it| format!("{} ago", age(it))));
    Vec::from_iter(parts).join(", ")
}

/// Commands rather than the password itself, which would end up in logs.
pub(in crate::cluster) fn directions(subject: &Subject<'_>, access: &Access) -> String {
    let Access { service, service_port, scheme, prefix, .. } = access;
    let command = |words: &str| subject.address.command(words).unwrap_or_default();
    let urls = access.public_url.iter().chain([&access.service_url]).cloned();
    let mut text = fact("URL", &urls.collect::<Vec<_>>().join("\n"));
    let forward = command(&format!("kubectl port-forward service/{service} 8080:{service_port}"));
    text += &fact("From here", &format!("{forward}\nand open {scheme}://localhost:8080{prefix}/"));
    if access.account_secret.is_some() {
        text += &fact("Log in", &command("jenkube password"));
    }
    text
}

fn fact(label: &str, value: &str) -> String {
    format!("  {:11}{}\n", format!("{label}:"), value.replace('\n', &format!("\n{:13}", "")))
}
