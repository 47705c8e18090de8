//! The arguments of commands that talk to a cluster.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use jenkube::Options;
use jenkube::reconcile::Selector;
use jenkube_adapter::Connection;
use tracing_subscriber::filter::LevelFilter;

use super::{ListArgs, Rendering, ReportFormat};
use crate::terminal::shell_word;

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct ClusterArgs {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the Pod's ServiceAccount]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
}

#[derive(Args, Default)]
pub(crate) struct JenkinsAccessArgs {
    /// Reach Jenkins at this URL
    #[arg(long, value_name = "URL", conflicts_with = "via")]
    pub(crate) jenkins_url: Option<String>,
    /// Reach Jenkins over HTTP, this way [default: through exec into its Pod]
    #[arg(long, value_enum)]
    pub(crate) via: Option<Via>,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Via {
    Service,
    PortForward,
}

// Which Jenkins a command is for. As a doc comment, this would replace the help of each command.
#[derive(Args, Default)]
pub(crate) struct Choice {
    /// The name of a Jenkins, or a file or folder with specs; `-` is standard input
    #[arg(required_unless_present_any = ["all_namespaces", "selector"])]
    pub(crate) target: Option<PathBuf>,
    /// Look for Jenkins in every namespace, instead of the one of `-n` or the context
    #[arg(short = 'A', long)]
    pub(crate) all_namespaces: bool,
    /// Only the Jenkins with these labels, such as team=pay or 'tier in (dev,test)'
    #[arg(short = 'l', long, value_name = "LABELS")]
    pub(crate) selector: Option<Selector>,
}

// A spec, and the way to its Jenkins. As a doc comment, this would replace the help of each command.
#[derive(Args, Default)]
pub(crate) struct SpecArgs {
    #[command(flatten)]
    pub(crate) choice: Choice,
    /// Show the values of variables, arguments and configuration, but never those of a Secret
    #[arg(long)]
    pub(crate) show_values: bool,
    #[command(flatten)]
    pub(crate) access_args: JenkinsAccessArgs,
    #[command(flatten)]
    pub(crate) rendering: Rendering,
}

#[derive(Args)]
pub(crate) struct ChangeArgs {
    #[command(flatten)]
    pub(crate) subject: SpecArgs,
    /// Restart and delete without asking
    #[arg(short, long)]
    pub(crate) yes: bool,
    /// Return once the change is under way
    #[arg(long)]
    pub(crate) no_wait: bool,
    /// Give up after this long, such as 90s or 5m
    #[arg(long, value_name = "TIME", default_value = "30m", value_parser = duration)]
    pub(crate) timeout: Duration,
}

#[derive(Args)]
pub(crate) struct ApplyArgs {
    #[command(flatten)]
    pub(crate) change: ChangeArgs,
    /// How long a restart waits for running builds, overriding `spec.lifecycle.drainTimeoutSeconds`
    #[arg(long, value_name = "TIME", value_parser = duration)]
    drain_timeout: Option<Duration>,
    /// Restart without waiting for a maintenance window
    #[arg(long)]
    pub(crate) now: bool,
}

#[derive(Args)]
pub(crate) struct StatusArgs {
    #[command(flatten)]
    pub(crate) subject: SpecArgs,
    /// The format
    #[arg(short, long, value_enum, default_value_t)]
    pub(crate) output: ReportFormat,
    /// Exit with 0 only if Jenkins matches the spec and has no problem; with 4 if the spec takes a
    /// restart or a stop; and otherwise with 3
    #[arg(long)]
    pub(crate) exit_code: bool,
    /// Give up after this long
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = duration)]
    pub(crate) timeout: Duration,
}

#[derive(Args)]
pub(crate) struct DoctorArgs {
    #[command(flatten)]
    pub(crate) list: ListArgs,
    /// How long each trial agent may take to connect
    #[arg(long, value_name = "TIME", default_value = "3m", value_parser = duration)]
    pub(crate) agent_timeout: Duration,
}

#[derive(Args)]
pub(crate) struct DriftArgs {
    #[command(flatten)]
    pub(crate) subject: SpecArgs,
    /// Take the changes into the spec's file, and keep its comments
    #[arg(short, long)]
    pub(crate) write: bool,
    /// Exit with 3 if Jenkins has a change that the spec lacks
    #[arg(long)]
    pub(crate) exit_code: bool,
    /// The format
    #[arg(short, long, value_enum, default_value_t)]
    pub(crate) output: ReportFormat,
}

#[derive(Args)]
pub(crate) struct RehearseArgs {
    /// A file or folder with specs; `-` is standard input. With `-n`, it runs in that namespace
    pub(crate) file: PathBuf,
    /// Give up after this long, such as 90s or 5m
    #[arg(long, value_name = "TIME", default_value = "20m", value_parser = duration)]
    pub(crate) timeout: Duration,
}

#[derive(Args)]
pub(crate) struct RunArgs {
    /// Watch every namespace, instead of the one of `-n` or the context
    #[arg(short = 'A', long)]
    pub(crate) all_namespaces: bool,
    /// Watch these namespaces, with permissions in them alone
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', conflicts_with = "all_namespaces", value_parser = namespace)]
    pub(crate) namespaces: Vec<String>,
    /// How many Jenkins restart for edits at once; 0 for any number [default: 3]
    #[arg(long, value_name = "N")]
    pub(crate) max_restarts: Option<usize>,
    /// How often to ask each Jenkins how it is [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub(crate) ask_every: Option<Duration>,
    /// Where to serve /healthz, /readyz and /metrics
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8081")]
    pub(crate) listen: SocketAddr,
    /// How to reach Jenkins [default: service inside the cluster, port-forward outside]
    #[arg(long, value_enum)]
    pub(crate) via: Option<Via>,
    /// The cluster's DNS domain [default: cluster.local]
    #[arg(long, value_name = "DOMAIN")]
    pub(crate) cluster_domain: Option<String>,
    /// A role that `spec.roles` may name, as Role/NAME or ClusterRole/NAME; may be repeated
    #[arg(long, value_name = "KIND/NAME", value_parser = role)]
    pub(crate) allow_role: Vec<String>,
    /// A mail server or Mailgun API to which a notification may log in; may be repeated
    #[arg(long, value_name = "HOST")]
    pub(crate) allow_mail_host: Vec<String>,
    /// A namespace that `spec.agents.namespace` may name; may be repeated
    #[arg(long, value_name = "NAMESPACE")]
    pub(crate) allow_agent_namespace: Vec<String>,
    /// error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    pub(crate) log_level: LevelFilter,
    /// The format of the log
    #[arg(long, value_enum, default_value_t)]
    pub(crate) log_format: ReportFormat,
}

fn role(text: &str) -> Result<String, &'static str> {
    match text.split_once('/') {
        Some(("Role" | "ClusterRole", name)) if !name.is_empty() => Ok(text.to_owned()),
        _ => Err("write Role/NAME or ClusterRole/NAME"),
    }
}

fn namespace(text: &str) -> Result<String, &'static str> {
    let name = text.trim();
    if is_a_name(name) { Ok(name.to_owned()) } else { Err("write names such as pay-dev,pay-prod") }
}

/// Whether a namespace or a Jenkins can have this name.
pub(crate) fn is_a_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| matches!(it, 'a'..='z' | '0'..='9' | '-'))
}

/// A bare number is seconds.
pub(super) fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))
}

impl SpecArgs {
    pub(crate) fn configure(&self, options: &mut Options) {
        self.rendering.configure(options);
        options.show_values = self.show_values;
    }
}

impl ApplyArgs {
    pub(crate) fn configure(&self, options: &mut Options) {
        let seconds = self.drain_timeout.map(|it| it.as_secs().try_into().unwrap_or(u32::MAX));
        options.drain_timeout_seconds = seconds;
    }
}

impl ClusterArgs {
    /// The flags that lead another command to the same cluster, each after a space.
    pub(crate) fn flags(&self) -> String {
        let kubeconfig = self.kubeconfig.iter().map(|it| ("kubeconfig", it.display().to_string()));
        let flags = kubeconfig.chain(self.context.iter().map(|it| ("context", it.clone())));
        flags.map(|(flag, value)| format!(" --{flag}={}", shell_word(&value))).collect()
    }

    pub(crate) fn connection(&self, access_args: &JenkinsAccessArgs) -> Connection {
        let mut connection = Connection::default();
        connection.kubeconfig.clone_from(&self.kubeconfig);
        connection.context.clone_from(&self.context);
        connection.via = access_args.jenkins_url.clone().map(jenkube_adapter::Via::Url).or(
            access_args.via.map(|via| match via {
                Via::Service => jenkube_adapter::Via::Service,
                Via::PortForward => jenkube_adapter::Via::PortForward,
            }),
        );
        connection
    }
}
