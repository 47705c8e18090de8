//! The events of restic's backups, of `jenkube restore` and of rollbacks.

use jenkube::Options;
use jenkube::reconcile::{self, Flags, Goal, Tasks};

use super::{Life, TO_THE_END, Writer};
use crate::support::fake_cluster::{View, is_jenkins_pod};
use crate::support::source;

impl Life {
    /// Once all of the spec is in effect, the CronJob has to see the very home that Jenkins has.
    pub(super) fn back_up(&mut self) {
        let Some(backed_up) = self.cluster.back_up() else { return };
        let plan = self.cluster.plan(&self.spec.resource(&self.name));
        if let Some(pod) = self.find(is_jenkins_pod).filter(|_| !plan.has_changes()) {
            let served = View::of_jenkins(&pod);
            assert_eq!(backed_up.home, served.home);
            // A Pod of its own cannot mount a volume that lasts only as long as Jenkins' Pod.
            assert!(backed_up.jobs == served.jobs || self.spec.jobs == super::Jobs::Throwaway);
        }
    }

    pub(super) fn restore(&mut self, steps: usize) {
        let resource = self.spec.resource(&self.name);
        self.run(TO_THE_END, async |simulator, ledger| {
            let sources = source(&resource);
            let target = reconcile::targets(&sources, &Options::default()).targets.remove(0);
            let mut tasks = Tasks::new(simulator, &target);
            let staged = async {
                let restore = tasks.prepare_restore().await?;
                tasks.restore_backup(&restore, "latest", |_| {}).await?;
                ledger.borrow_mut().awaits_a_swap = true;
                Ok::<_, reconcile::Error>(())
            };
            staged.await.err().map(|error| error.to_string()).unwrap_or_default()
        });
        if self.said.is_empty() {
            self.command(Goal::Apply(Flags { restart: true, now: true }), &resource, true, steps);
        }
    }

    /// No build may go, whichever home the checkpoint is of.
    pub(super) fn roll_back(&mut self, writer: Writer) {
        let checkpoints = self.cluster.folders.values().flat_map(|folder| &folder.checkpoints);
        self.earlier = self.spec.clone();
        self.spec.rollback_to = checkpoints.map(|(name, _)| name.clone()).max();
        self.spec.fails_to_start = false;
        self.has_accepted &= self.spec.resource("ci") == self.earlier.resource("ci");
        self.work(writer);
    }
}
