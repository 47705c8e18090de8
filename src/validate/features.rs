//! What acts on a running Jenkins: seed jobs, backups and notifications.

use super::{Unique, agents, checks, formats, image, probes};
use crate::diagnostic::{Code, Diagnostic, quoted};
use crate::model::resolved::Resolved;
use crate::spec::{CredentialType, JenkinsSpec, Notification, SecretKey, SeedJob, is_default};
use crate::yaml::Place;

const FOR_AN_ADAPTER: [&str; 5] =
    ["seedJobs", "backup", "restore", "notifications", "lifecycle.follows"];

pub(super) fn check(jenkins: &Resolved, at: &Place<'_>) {
    let spec = &jenkins.spec;
    let mut ids = Unique::new("seed job");
    for (job, at) in at.each("seedJobs", &spec.seed_jobs) {
        ids.add(&job.id, &at.key("id"));
        seed_job(job, spec, &at);
    }
    image::IMAGE.allow(&spec.seed_job_agent_image, &at.key("seedJobAgentImage"));
    agents::java(jenkins, &spec.seed_job_agent_image, &at.key("seedJobAgentImage"));
    backup_and_restore(spec, at);
    for (declared, at) in at.each("notifications", &spec.notifications) {
        notification(declared, &at);
    }
    if spec.seed_jobs.is_empty() && !spec.seed_job_agent_image.is_empty() {
        at.key("seedJobAgentImage")
            .on_key()
            .warning(Code::NoEffect, "this has no effect without `seedJobs`");
    }
    let are_set = [
        !spec.seed_jobs.is_empty(),
        !is_default(&spec.backup),
        !is_default(&spec.restore),
        !spec.notifications.is_empty(),
        spec.lifecycle.follows.is_some(),
    ];
    for (key, _) in FOR_AN_ADAPTER.into_iter().zip(are_set).filter(|(_, is_set)| *is_set) {
        let message = format!("rendered manifests alone do not carry `{key}` out");
        key.split('.')
            .fold(at.clone(), |at, key| at.key(key))
            .on_key()
            .warning(Code::NoEffect, message)
            .help("use `jenkube apply FILE`, or the jenkube controller");
    }
}

/// Whether this is a warning that manifests alone cannot deliver a field.
pub(crate) fn asks_for_an_adapter(found: &Diagnostic) -> bool {
    let field = found.path.strip_prefix("spec.").unwrap_or_default();
    found.code == Code::NoEffect.as_str() && FOR_AN_ADAPTER.contains(&field)
}

fn known_hosts(job: &SeedJob, spec: &JenkinsSpec, at: &Place<'_>) {
    let is_entry =
        |line: &str| line.split_whitespace().skip(2).any(|word| word.starts_with("AAAA"));
    let mut lines =
        job.known_hosts.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'));
    let help = "paste what `ssh-keyscan HOST` prints into `knownHosts`, after `|`";
    let has_one_key = |line: &str| line.matches(" AAAA").count() <= 1;
    if !lines.all(|line| is_entry(line) && has_one_key(line)) {
        let message =
            "each line of `knownHosts` must have one host, the type of its key, and the key";
        at.key("knownHosts").error(Code::InvalidValue, message).help(help);
    }
    let casc = &spec.configuration_as_code;
    let may_be_known = spec.seed_jobs.iter().any(|job| !job.known_hosts.is_empty())
        || !spec.seed_job_agent_image.is_empty()
        || !casc.configurations.is_empty()
        || casc.inline.values().any(|text| text.contains("gitHostKeyVerificationConfiguration"));
    if job.uses_ssh() && !may_be_known {
        let message = "the agent does not know the key of this SSH server, so the clone fails";
        at.key("repositoryUrl").warning(Code::UnknownHostKey, message).help(help);
    }
}

fn seed_job(job: &SeedJob, spec: &JenkinsSpec, at: &Place<'_>) {
    for (key, value) in [
        ("id", &job.id),
        ("targets", &job.targets),
        ("repositoryUrl", &job.repository_url),
        ("repositoryBranch", &job.repository_branch),
    ] {
        checks::require(value, &at.key(key));
    }
    // Jenkins' own rule for the name of a job, which starts with this.
    let is_refused = |it: &char| it.is_control() || "?*/\\%!@#$^&|<>[]:;".contains(*it);
    if let Some(character) = job.id.chars().find(is_refused) {
        let message =
            format!("Jenkins allows no {} in a job's name", quoted(&character.to_string()));
        at.key("id").error(Code::InvalidName, message);
    }
    known_hosts(job, spec, at);
    match job.credential_type {
        CredentialType::None if job.repository_url.contains("git@") => {
            at.key("credentialType")
                .missing()
                .help("a repository reached over SSH needs a key: write `basicSSHUserPrivateKey`");
        }
        CredentialType::None => {}
        CredentialType::External => checks::require(&job.credential_id, &at.key("credentialID")),
        _ => formats::DNS_SUBDOMAIN.require(&job.credential_id, &at.key("credentialID")),
    }
    for (key, is_set, plugin) in [
        ("githubPushTrigger", job.github_push_trigger, "github"),
        ("bitbucketPushTrigger", job.bitbucket_push_trigger, "bitbucket"),
        (
            "credentialType",
            job.credential_type == CredentialType::GithubApp,
            "github-branch-source",
        ),
    ] {
        if is_set && !spec.master.all_plugins().any(|listed| listed.name == plugin) {
            at.key(key)
                .error(Code::MissingPlugin, format!("this `{key}` needs the plugin `{plugin}`"))
                .help("add it to `spec.master.plugins`");
        }
    }
}

fn backup_and_restore(spec: &JenkinsSpec, at: &Place<'_>) {
    let backup = &spec.backup;
    let restore = &spec.restore;
    let containers = spec.master.containers.iter().map(|container| container.name.as_str());
    let halves = [
        ("backup", !is_default(backup), &backup.container_name, &backup.action),
        ("restore", !is_default(restore), &restore.container_name, &restore.action),
    ];
    if halves.iter().all(|(_, is_set, ..)| !is_set) {
        return;
    }
    for (key, is_set, container, action) in halves {
        if is_set {
            checks::refers_to(
                "container",
                container,
                containers.clone(),
                &at.key(key).key("containerName"),
            );
            probes::command(&action.exec, &at.key(key).key("action").key("exec"));
        } else if key == "restore" {
            at.key(key).missing().help("a backup is of no use without its `restore`");
        }
    }
    checks::within(
        Some(backup.interval).filter(|seconds| *seconds != 0),
        1..=i64::MAX,
        &at.key("backup").key("interval"),
    );
    checks::within(
        Some(restore.recovery_once),
        -1..=i64::MAX,
        &at.key("restore").key("recoveryOnce"),
    );
}

fn notification(notification: &Notification, at: &Place<'_>) {
    checks::require(&notification.name, &at.key("name"));
    let Notification { slack, teams, mailgun, smtp, .. } = notification;
    // The operator takes the first of several providers, so more than one is no error.
    if slack.is_none() && teams.is_none() && mailgun.is_none() && smtp.is_none() {
        at.error(Code::MissingField, "a notification needs `slack`, `teams`, `mailgun` or `smtp`");
    }
    for (key, webhook) in [("slack", slack), ("teams", teams)] {
        if let Some(webhook) = webhook {
            secret_key(&webhook.url, &at.key(key).key("webHookURLSecretKeySelector"));
        }
    }
    if let Some(mailgun) = mailgun {
        let at = at.key("mailgun");
        if !mailgun.api_url.is_empty()
            && !["https://", "http://"].iter().any(|it| mailgun.api_url.starts_with(it))
        {
            at.key("apiURL")
                .error(Code::InvalidValue, "`apiURL` must be like `https://api.eu.mailgun.net`");
        }
        secret_key(&mailgun.api_key_secret_key_selector, &at.key("apiKeySecretKeySelector"));
        for (key, value) in [
            ("domain", &mailgun.domain),
            ("recipient", &mailgun.recipient),
            ("from", &mailgun.from),
        ] {
            checks::require(value, &at.key(key));
        }
    }
    if let Some(smtp) = smtp {
        let at = at.key("smtp");
        checks::port(smtp.port, &at.key("port"));
        if smtp.has_login() && smtp.plaintext {
            at.key("plaintext").error(Code::Conflict, "a password is never sent without TLS");
        }
        if smtp.has_login() {
            secret_key(&smtp.username_secret_key_selector, &at.key("usernameSecretKeySelector"));
            secret_key(&smtp.password_secret_key_selector, &at.key("passwordSecretKeySelector"));
        }
        for (key, value) in [("server", &smtp.server), ("to", &smtp.to), ("from", &smtp.from)] {
            checks::require(value, &at.key(key));
        }
    }
}

fn secret_key(selector: &SecretKey, at: &Place<'_>) {
    formats::DNS_SUBDOMAIN.require(&selector.secret.name, &at.key("secret").key("name"));
    formats::DATA_KEY.require(&selector.key, &at.key("key"));
}
