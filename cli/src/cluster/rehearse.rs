//! `rehearse`: the rehearsal of each Jenkins in a file, with nothing installed.

use jenkube::Options;
use jenkube::reconcile::{self, Address, Tasks};
use jenkube_adapter::Adapter;

use super::{Subject, Tally, tasks};
use crate::args::{ClusterArgs, RehearseArgs, is_a_name};
use crate::files::Files;
use crate::{Failure, report, terminal};

pub(crate) async fn rehearse(
    args: &RehearseArgs,
    cluster: &ClusterArgs,
    mut options: Options,
) -> Result<(), Failure> {
    // Here `-n` says where the Pod runs, whichever namespace the spec names.
    let namespace = options.namespace.take();
    if namespace.as_ref().is_some_and(|it| !is_a_name(it)) {
        return Err(Failure::Usage("`--namespace` takes the name of one namespace"));
    }
    let sources = Files::default().read_all(std::slice::from_ref(&args.file))?;
    report(&reconcile::targets(&sources, &options).diagnostics)?;
    let adapter = Adapter::connect(cluster.connection(&Default::default())).await?;
    options.default_namespace = Some(adapter.default_namespace().to_owned());
    let subjects = reconcile::targets(&sources, &options).targets.into_iter().map(|target| {
        // Each line names the Jenkins as its spec does, since several may share the Pod's namespace.
        let mut address = Address::by_name(target.namespace(), target.name());
        address.cluster_flags = cluster.flags();
        let target = match &namespace {
            Some(namespace) => target.moved_to(namespace),
            None => target,
        };
        Subject::of(target, address)
    });
    let subjects = Vec::from_iter(subjects);
    let mut tally = Tally::of(&subjects);
    for subject in &subjects {
        if !tally.note(subject, of_one(&adapter, subject, args).await) {
            break;
        }
    }
    tally.conclude()
}

async fn of_one(
    adapter: &Adapter,
    subject: &Subject<'_>,
    args: &RehearseArgs,
) -> Result<(), Failure> {
    let tasks = &mut Tasks::new(adapter, subject.target()?);
    let plugins = tasks::run(tasks, subject, args.timeout, async |tasks, reporter| {
        tasks.rehearse(|it| reporter.show(it)).await
    });
    let plugins = plugins.await?;
    terminal::print(&format!(
        "The rehearsal has passed: {} starts, with {plugins} plugins.\n",
        subject.id()
    ))
}
