//! `run`: the controller, with its log.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};

use jenkube::Options;
use jenkube_adapter::{Adapter, controller};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::stop_signal;
use crate::Failure;
use crate::args::{ClusterArgs, JenkinsAccessArgs, ReportFormat, RunArgs};

pub(crate) async fn run(
    args: RunArgs,
    cluster: &ClusterArgs,
    options: Options,
) -> Result<(), Failure> {
    if args.all_namespaces && options.namespace.is_some() {
        return Err(Failure::Usage("give `--namespace` or `--all-namespaces`, not both"));
    }
    if !args.namespaces.is_empty() && options.namespace.is_some() {
        return Err(Failure::Usage("give `--namespace` or `--namespaces`, not both"));
    }
    let log = tracing_subscriber::fmt::layer().with_target(false).with_writer(io::stderr);
    let log = match args.log_format {
        ReportFormat::Text => log.with_ansi(io::stderr().is_terminal()).boxed(),
        ReportFormat::Json => log.json().flatten_event(true).with_span_list(false).boxed(),
    };
    // The libraries below may log what they send and receive.
    let own = Targets::new().with_target("jenkube_adapter", args.log_level);
    tracing_subscriber::registry().with(log).with(own).init();

    let stop = stop_signal()?;
    let adapter = Adapter::connect(
        cluster.connection(&JenkinsAccessArgs { jenkins_url: None, via: args.via }),
    )
    .await?;
    let mut settings = controller::Settings::default();
    let namespace = options.namespace.as_deref().unwrap_or(adapter.default_namespace());
    settings.namespaces = BTreeSet::from_iter(args.namespaces).into_iter().collect();
    if settings.namespaces.is_empty() && !args.all_namespaces {
        settings.namespaces.push(namespace.to_owned());
    }
    settings.most_restarts = args.max_restarts.unwrap_or(settings.most_restarts);
    settings.ask_every = args.ask_every.unwrap_or(settings.ask_every);
    settings.listen = Some(args.listen);
    settings.policy.options = options;
    settings.policy.options.cluster_domain = args.cluster_domain;
    settings.policy.roles = args.allow_role;
    settings.policy.agent_namespaces = args.allow_agent_namespace;
    settings.policy.mail_hosts = args.allow_mail_host;
    Ok(controller::run(adapter, settings, stop).await?)
}
