//! The command line. Doc comments here are its help.

mod cluster;
mod plugins;
#[cfg(test)]
mod reference;
mod way_back;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use jenkube::Options;

pub(crate) use self::cluster::*;
pub(crate) use self::plugins::*;
pub(crate) use self::way_back::*;

/// See what a change will do to Jenkins before it happens.
#[derive(Parser)]
#[command(name = "jenkube", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// The namespace of resources that name none, or of the Jenkins to choose
    #[arg(short, long, global = true)]
    pub(crate) namespace: Option<String>,
    /// Only warn of unknown fields, and of values that not every cluster accepts
    #[arg(long, global = true)]
    pub(crate) lenient: bool,
    #[command(flatten)]
    pub(crate) cluster: ClusterArgs,
    #[command(flatten)]
    pub(crate) catalog: CatalogArgs,
}

// Only the subcommand that is named gets its arguments built, so that the command starts sooner.
#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Print a first spec, with comments
    Init {
        /// The name of the Jenkins resource
        #[arg(default_value = "ci")]
        name: String,
        /// Add an Ingress for this host
        #[arg(long)]
        host: Option<String>,
    },
    /// Turn Jenkins resources into manifests; other objects pass through
    Render {
        #[command(flatten)]
        listing: Listing,
        #[command(flatten)]
        rendering: Rendering,
    },
    /// Report every mistake, with its line
    Validate {
        /// YAML or JSON files, or folders of them; `-` is standard input
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// The format; JSON goes to standard output
        #[arg(short, long, value_enum, default_value_t)]
        output: ReportFormat,
        #[command(flatten)]
        rendering: Rendering,
    },
    /// Say whether Jenkins restarts, why, and what else changes
    Plan(PlanArgs),
    /// Apply the spec, and wait until Jenkins is ready
    Apply(ApplyArgs),
    /// Apply the spec and restart Jenkins once, which delivers whatever is pending or held
    Restart(ApplyArgs),
    /// Say how one Jenkins is doing, or list many
    Status(StatusArgs),
    /// Try an agent of each template, and check the backups, the disk and Jenkins' own warnings
    Doctor(DoctorArgs),
    /// List the plugins and the declared settings that were changed inside Jenkins
    Drift(DriftArgs),
    /// Start the spec's Jenkins in a Pod of its own, and check its plugins and its configuration
    Rehearse(RehearseArgs),
    /// Move the image to the newest LTS release, and the pins with it
    Upgrade(UpgradeArgs),
    /// Print the administrator's password
    Password(Choice),
    /// Make, list or check backups
    #[command(subcommand)]
    Backup(BackupCommand),
    /// Replace the home with a backup or a folder, at one restart, and keep what was there
    Restore(RestoreArgs),
    /// List the last changes and restarts, and the checkpoints
    History(ListArgs),
    /// Go back to the Jenkins, the plugins and the settings from before an upgrade
    Rollback(RollbackArgs),
    /// Remove Jenkins, and keep its home, its password and your configuration
    Delete {
        #[command(flatten)]
        change: ChangeArgs,
        /// Remove the home, the password and your configuration too
        #[arg(long)]
        purge: bool,
    },
    /// Run the jenkube controller, which reconciles the cluster's Jenkins resources
    Run(RunArgs),
    /// Check or pin a spec's plugins
    #[command(subcommand)]
    Plugins(PluginsCommand),
    /// Put any manifests in install or uninstall order
    Sort(Listing),
    /// Rewrite v1alpha1 resources as v1alpha2
    Convert {
        /// A YAML or JSON file; `-` is standard input
        file: PathBuf,
        /// The format; JSON is a v1 List
        #[arg(short, long, value_enum, default_value_t)]
        output: ManifestFormat,
    },
    /// Act as a Kustomize function: read a ResourceList, and render its Jenkins resources
    Krm(Rendering),
    /// Print a Jenkins resource for values of the official Helm chart, or for a home
    Import(ImportArgs),
    /// Print the JSON Schema of a Jenkins resource, for editors
    Schema {
        /// Print the merge keys for Kustomize's `openapi` field instead
        #[arg(long)]
        kustomize: bool,
    },
    /// Print the CustomResourceDefinition
    Crd,
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub(crate) struct ImportArgs {
    /// Values files, or those of Argo CD, Flux, k3s, helmfile or Kustomize that have values; later ones override earlier ones
    /// [default: the deployed release]
    #[arg(value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,
    /// Take the version of Jenkins and the plugins from this Jenkins home instead
    #[arg(long, value_name = "DIR", conflicts_with_all = ["files", "release"])]
    pub(crate) home: Option<PathBuf>,
    /// The name of the Helm release [default: what the files say, or jenkins]
    #[arg(long, value_name = "NAME")]
    pub(crate) release: Option<String>,
    /// How to print the result
    #[arg(short, long, value_enum, default_value_t)]
    pub(crate) output: ManifestFormat,
}

#[derive(Args)]
pub(crate) struct Listing {
    /// YAML or JSON files, or folders of them; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,
    /// The format; JSON is a v1 List
    #[arg(short, long, value_enum, default_value_t)]
    pub(crate) output: ManifestFormat,
    /// The order of the manifests
    #[arg(long, value_enum, default_value_t)]
    order: Order,
}

#[derive(Args, Default)]
pub(crate) struct Rendering {
    /// The kind of object that runs Jenkins, overriding `spec.workload`
    #[arg(long, value_enum, ignore_case = true)]
    workload: Option<Workload>,
    /// The cluster's DNS domain [default: cluster.local]
    #[arg(long, value_name = "DOMAIN")]
    cluster_domain: Option<String>,
}

#[derive(Args)]
pub(crate) struct PlanArgs {
    #[command(flatten)]
    pub(crate) subject: SpecArgs,
    /// Compare with the output of `kubectl get -o yaml` or `-o json`, instead of the cluster
    #[arg(long, value_name = "FILE", group = "offline")]
    pub(crate) live: Option<PathBuf>,
    /// Compare with an earlier version of the spec, instead of the cluster
    #[arg(long, value_name = "OLD_SPEC", group = "offline")]
    pub(crate) from: Option<PathBuf>,
    /// Jenkins' plugin list, from /pluginManager/api/json?depth=1
    #[arg(long, value_name = "FILE", requires = "offline")]
    pub(crate) plugins: Option<PathBuf>,
    /// How the change will reach the cluster [default: jenkube]
    #[arg(long, value_enum, value_name = "WAY", requires = "offline")]
    pub(crate) applied_with: Option<AppliedWith>,
    /// The format
    #[arg(short, long, value_enum, default_value_t)]
    pub(crate) output: PlanFormat,
    /// Exit with 3 when anything changes, with 4 when Jenkins restarts or stops, and with 1 when the plan is blocked
    #[arg(long)]
    pub(crate) exit_code: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum AppliedWith {
    /// `jenkube apply`, or the jenkube controller
    Jenkube,
    /// Rendered manifests, through kubectl, Helm, Kustomize, Argo CD or Flux
    Manifests,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum ManifestFormat {
    #[default]
    Yaml,
    Json,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum ReportFormat {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum PlanFormat {
    #[default]
    Text,
    Json,
    Markdown,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Order {
    #[default]
    Install,
    Uninstall,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "verbatim")]
enum Workload {
    Pod,
    StatefulSet,
    Deployment,
}

impl Listing {
    pub(crate) fn configure(&self, options: &mut Options) {
        options.order = match self.order {
            Order::Install => jenkube::Order::Install,
            Order::Uninstall => jenkube::Order::Uninstall,
        };
    }
}

impl Rendering {
    pub(crate) fn configure(&self, options: &mut Options) {
        options.cluster_domain.clone_from(&self.cluster_domain);
        options.workload = self.workload.map(|workload| match workload {
            Workload::Pod => jenkube::Workload::Pod,
            Workload::StatefulSet => jenkube::Workload::StatefulSet,
            Workload::Deployment => jenkube::Workload::Deployment,
        });
    }
}
