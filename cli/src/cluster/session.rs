//! The Jenkins that a command is for, by their files, name or labels, and the cluster that has them.

use std::path::{Path, PathBuf};

use jenkube::reconcile::{self, Address, Goal, Installed, Selector, Target};
use jenkube::{Options, Plans, Source};
use jenkube_adapter::{Adapter, Error, Preview};

use crate::args::{Choice, ClusterArgs, JenkinsAccessArgs, SpecArgs, TargetArgs, is_a_name};
use crate::files::{self, Files};
use crate::terminal::{self, shell_word};
use crate::{Failure, report};

pub(crate) struct ClusterSession {
    pub(crate) adapter: Adapter,
    pub(super) input: Input,
    options: Options,
    selector: Selector,
    has_one_url: bool,
    cluster_flags: String,
}

pub(super) enum Input {
    /// With the file or folder by which another command can read them again.
    Files(Vec<Source>, Option<PathBuf>),
    Installed(Vec<Installed>),
}

/// What a command has to know of a Jenkins that is chosen without its file.
#[derive(Clone, Copy)]
pub(crate) enum Need {
    /// Only what runs.
    Nothing,
    /// A spec with which it has served.
    Spec,
    /// The spec that is in effect.
    CurrentSpec,
}

/// One Jenkins of a command.
pub(crate) struct Subject<'a> {
    pub(crate) name: String,
    pub(crate) address: Address,
    /// An error if the cluster lacks what the command needs.
    pub(super) target: Result<Target<'a>, Error>,
}

/// A name has neither a dot nor a slash. Many repositories have a folder `ci` that holds no spec.
fn names_files(target: &Path) -> bool {
    let word = target.to_string_lossy();
    word == "-" || !is_a_name(&word) || target.is_file() || files::has_specs(target)
}

/// Whether a target is a name, with or without its namespace, rather than a path.
pub(crate) fn names_a_jenkins(target: &Path) -> bool {
    !names_files(target) || namespace_and_name(target).is_some()
}

/// `NAMESPACE/NAME`, as jenkube prints a Jenkins, unless that is a path.
fn namespace_and_name(target: &Path) -> Option<(&str, &str)> {
    let (namespace, name) = target.to_str()?.split_once('/')?;
    (is_a_name(namespace) && is_a_name(name) && !target.exists()).then_some((namespace, name))
}

impl ClusterSession {
    pub(crate) async fn open(
        subject: &SpecArgs,
        cluster: &ClusterArgs,
        mut options: Options,
    ) -> Result<Self, Failure> {
        subject.configure(&mut options);
        Self::connect(&subject.choice, cluster, &subject.access_args, options).await
    }

    pub(super) async fn open_target(
        TargetArgs { choice, rendering, .. }: &TargetArgs,
        cluster: &ClusterArgs,
        mut options: Options,
    ) -> Result<Self, Failure> {
        rendering.configure(&mut options);
        Self::connect(choice, cluster, &JenkinsAccessArgs::default(), options).await
    }

    pub(crate) async fn connect(
        choice: &Choice,
        cluster: &ClusterArgs,
        access_args: &JenkinsAccessArgs,
        mut options: Options,
    ) -> Result<Self, Failure> {
        if choice.all_namespaces && options.namespace.is_some() {
            return Err(Failure::Usage("give `--namespace` or `--all-namespaces`, not both"));
        }
        if options.namespace.as_ref().is_some_and(|it| !is_a_name(it)) {
            return Err(Failure::Usage("`--namespace` takes the name of one namespace"));
        }
        let mut path = choice.target.as_ref().filter(|target| names_files(target));
        let mut name = choice.target.as_deref().and_then(Path::to_str);
        if let Some((namespace, own)) = path.and_then(|path| namespace_and_name(path)) {
            if choice.all_namespaces || options.namespace.as_ref().is_some_and(|it| it != namespace)
            {
                return Err(Failure::Usage("`NAMESPACE/NAME` takes neither `-A` nor another `-n`"));
            }
            (options.namespace, name, path) = (Some(namespace.into()), Some(own), None);
        }
        let selector = choice.selector.clone().unwrap_or_default();
        let mut input = None;
        // Mistakes in the spec come before mistakes in the kubeconfig.
        if let Some(path) = path {
            let sources = Files::default().read_all(std::slice::from_ref(path))?;
            report(&reconcile::select(&sources, &options, &selector).diagnostics)?;
            let can_be_read_again = path.is_file() || path.is_dir();
            input = Some(Input::Files(sources, can_be_read_again.then(|| path.clone())));
        }
        let adapter = Adapter::connect(cluster.connection(access_args)).await?;
        options.default_namespace = Some(adapter.default_namespace().to_owned());
        let input = match input {
            Some(files) => files,
            None => Input::Installed(find(&adapter, choice, name, &options, &selector).await?),
        };
        let has_one_url = access_args.jenkins_url.is_some();
        Ok(Self { adapter, input, options, selector, has_one_url, cluster_flags: cluster.flags() })
    }

    /// At least one.
    pub(crate) fn subjects(&self, need: Need) -> Result<Vec<Subject<'_>>, Failure> {
        let subjects = match &self.input {
            Input::Files(sources, path) => self.in_files(sources, path.as_deref())?,
            Input::Installed(all) => all.iter().map(|it| self.installed(it, need)).collect(),
        };
        if subjects.len() > 1 && self.has_one_url {
            return Err(Failure::Usage("`--jenkins-url` is for one Jenkins"));
        }
        Ok(subjects)
    }

    pub(super) fn only_subject(&self, need: Need) -> Result<Subject<'_>, Failure> {
        let mut subjects = self.subjects(need)?;
        let only = subjects.pop().filter(|_| subjects.is_empty());
        only.ok_or(Failure::Usage(
            "this command is for one Jenkins: choose it by its name, `-n` or `-l`",
        ))
    }

    fn address(&self, namespace: &str, name: &str) -> Address {
        let mut address = Address::by_name(namespace, name);
        address.cluster_flags.clone_from(&self.cluster_flags);
        address
    }

    /// The flags without which another command would read the files otherwise, each after a space.
    fn reading_flags(&self) -> String {
        let Options { lenient, cluster_domain, workload, .. } = &self.options;
        let labels = Some(self.selector.as_str()).filter(|it| !it.is_empty());
        let flags = [
            labels.map(|it| format!(" -l {}", shell_word(it))),
            lenient.then(|| " --lenient".into()),
            cluster_domain.as_ref().map(|it| format!(" --cluster-domain={}", shell_word(it))),
            workload.map(|it| format!(" --workload={it:?}")),
        ];
        flags.into_iter().flatten().collect()
    }

    fn in_files<'a>(
        &self,
        sources: &'a [Source],
        path: Option<&Path>,
    ) -> Result<Vec<Subject<'a>>, Failure> {
        let read = reconcile::select(sources, &self.options, &self.selector);
        if read.targets.is_empty() {
            report(&read.diagnostics)?;
            return Err(Failure::Other(
                "the input has no Jenkins in that namespace with those labels".into(),
            ));
        }
        let subjects = read.targets.into_iter().map(|target| {
            let mut address = self.address(target.namespace(), target.name());
            if let Some(path) = path {
                address.spec = shell_word(&path.to_string_lossy()) + &self.reading_flags();
                if !read.shared_namespaces.contains(target.namespace()) {
                    address.target.clone_from(&address.spec);
                }
            }
            Subject::of(target, address)
        });
        Ok(subjects.collect())
    }

    fn installed<'a>(&self, jenkins: &'a Installed, need: Need) -> Subject<'a> {
        let target = match need {
            Need::Nothing => jenkins.target_to_look_at(&self.options),
            Need::Spec => jenkins.target(&self.options),
            Need::CurrentSpec => jenkins.current_target(&self.options),
        };
        let mut address = self.address(&jenkins.namespace, &jenkins.name);
        if target.as_ref().is_ok_and(|target| !target.knows_the_spec()) {
            address.spec = "FILE".into();
        }
        Subject { name: jenkins.name.clone(), address, target }
    }

    pub(crate) async fn preview(
        &self,
        subject: &Subject<'_>,
        goal: Goal,
    ) -> Result<Preview, Failure> {
        Ok(subject.completed(self.adapter.preview(subject.target()?, goal).await?))
    }

    /// The plans of all Jenkins as one, after printing what there is to warn of.
    pub(crate) async fn plans(&self, goal: Goal) -> Result<Plans, Failure> {
        let need = if goal.is_apply() { Need::CurrentSpec } else { Need::Spec };
        self.plans_of(&self.subjects(need)?, goal).await
    }

    pub(super) async fn plans_of(
        &self,
        subjects: &[Subject<'_>],
        goal: Goal,
    ) -> Result<Plans, Failure> {
        let mut all: Option<Plans> = None;
        for subject in subjects {
            let preview = self.preview(subject, goal).await.map_err(|it| subject.blamed(it))?;
            terminal::print_diagnostics(&preview.plans.diagnostics);
            if let Some(Err(error)) = &preview.plugins {
                terminal::print_warning(&subject.line(&error.to_string()));
            }
            match &mut all {
                Some(all) => all.plans.extend(preview.plans.plans),
                None => all = Some(preview.plans),
            }
        }
        all.ok_or(Failure::Printed)
    }
}

async fn find(
    adapter: &Adapter,
    choice: &Choice,
    name: Option<&str>,
    options: &Options,
    selector: &Selector,
) -> Result<Vec<Installed>, Failure> {
    let namespace = options.namespace.as_deref().unwrap_or(adapter.default_namespace());
    let namespace = Some(namespace).filter(|_| !choice.all_namespaces);
    let found = reconcile::installed(adapter, namespace, name, selector).await?;
    if !found.is_empty() {
        return Ok(found);
    }
    let place = namespace.map_or("the cluster".into(), |it| format!("the namespace {it}"));
    let labels = if choice.selector.is_some() { " with those labels" } else { "" };
    let missing = match choice.target.as_ref().zip(name) {
        Some((file, name)) => {
            format!(
                "there is no file {}, and {place} has no Jenkins {name}{labels}",
                file.display()
            )
        }
        None => format!("{place} has no Jenkins{labels}"),
    };
    let next =
        if namespace.is_some() { ": give another `-n`, or `-A` for every namespace" } else { "" };
    Err(Failure::Other(format!("{missing}{next}")))
}

impl<'a> Subject<'a> {
    pub(super) fn of(target: Target<'a>, address: Address) -> Self {
        Self { name: target.name().into(), address, target: Ok(target) }
    }

    pub(crate) fn target(&self) -> Result<&Target<'a>, Failure> {
        self.target.as_ref().map_err(|error| error.clone().into())
    }

    /// `NAMESPACE/NAME`.
    pub(crate) fn id(&self) -> String {
        format!("{}/{}", self.address.namespace, self.name)
    }

    /// `text` as a line about this Jenkins, whose commands can be pasted.
    pub(super) fn line(&self, text: &str) -> String {
        format!("{}: {}", self.id(), self.address.complete(text))
    }

    /// The same failure, with the name of this Jenkins.
    pub(crate) fn blamed(&self, failure: Failure) -> Failure {
        match failure {
            Failure::Other(message) => Failure::Other(self.line(&message)),
            failure => failure,
        }
    }

    /// Completes the commands in a preview.
    pub(super) fn completed(&self, mut preview: Preview) -> Preview {
        preview.plans.plans.iter_mut().for_each(|plan| self.address.complete_plan(plan));
        preview.explanation.iter_mut().for_each(|line| *line = self.address.complete(line));
        preview
    }
}
