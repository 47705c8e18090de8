//! The numbered history of a Jenkins, and the two rules about it.

use std::collections::BTreeSet;

use jenkube::{Decision, Loss, Plan, Stage};

use crate::support::fake_cluster::{Builds, FakeCluster, View, is_jenkins_pod, volume_of};

#[derive(Default)]
pub(super) struct Ledger {
    /// The builds that Jenkins had when it last served.
    had: Builds,
    /// Each build that has to exist somewhere.
    made: Builds,
    /// The claims and Pods that a person has deleted, or has agreed to lose.
    doomed: BTreeSet<String>,
    /// The builds that were on those.
    may_vanish: Builds,
    /// The builds that a person has purged, or has deleted along with a Pod.
    given_up: Builds,
    /// A plan has named a loss, and has got consent.
    has_consent: bool,
    /// A person has agreed to a restore in place, which the next start swaps in.
    pub(super) awaits_a_swap: bool,
    /// The Pod that a plan has last found ready, and so restored.
    ready_pod: Option<String>,
    /// The claim or Pod on which Jenkins last served.
    pub(super) last_volume: String,
}

fn builds_on(cluster: &FakeCluster, is_on: impl Fn(&str) -> bool) -> Builds {
    let kept = cluster.folders.iter().map(|(folder, content)| (folder, &content.kept));
    let folders = cluster.sidecar.homes.iter().chain(kept);
    folders.filter(|(it, _)| is_on(volume_of(it))).flat_map(|(_, builds)| builds).copied().collect()
}

fn pod_uid(cluster: &FakeCluster) -> Option<String> {
    let pod = cluster.each().find(|it| is_jenkins_pod(it))?;
    pod["metadata"]["uid"].as_str().map(str::to_owned)
}

impl Ledger {
    pub(super) fn add(&mut self, build: u32) {
        self.had.insert(build);
        self.made.insert(build);
    }

    /// Whether Jenkins serves with all that it had, and no restore is still to come.
    pub(super) fn is_complete(&self, cluster: &mut FakeCluster) -> bool {
        cluster.is_serving() && self.had.is_subset(cluster.home())
    }

    pub(super) fn is_ready(&self, cluster: &FakeCluster) -> bool {
        self.ready_pod.is_some() && self.ready_pod == pod_uid(cluster)
    }

    pub(super) fn doom(&mut self, cluster: &FakeCluster, volume: &str) {
        self.doomed.insert(volume.into());
        self.may_vanish.extend(builds_on(cluster, |it| it == volume));
    }

    /// A person deletes the Pod, so that no plan can save or name what goes with it.
    pub(super) fn evict(&mut self, cluster: &FakeCluster) {
        if let Some(uid) = pod_uid(cluster) {
            self.given_up.extend(builds_on(cluster, |it| it == uid));
            self.doom(cluster, &uid);
        }
    }

    pub(super) fn is_evicted(&self, cluster: &FakeCluster) -> bool {
        pod_uid(cluster).is_some_and(|uid| self.doomed.contains(&uid))
    }

    /// A person agrees to what `plan` loses.
    pub(super) fn agree(&mut self, cluster: &FakeCluster, plan: &Plan) {
        let loses = |loss| plan.pod.loses.contains(&loss);
        self.has_consent |= loses(Loss::Home) || loses(Loss::NewerHistory);
        if loses(Loss::Home)
            && let Some(uid) = pod_uid(cluster)
        {
            self.doom(cluster, &uid);
        }
    }

    /// The spec itself gives the history up, or the Jenkins is purged.
    pub(super) fn give_up(&mut self, builds: impl Fn(&u32) -> bool) {
        self.given_up.extend(self.had.iter().filter(|build| builds(build)));
    }

    /// Consent ends once Jenkins is ready, and a plan has nothing more to lose.
    pub(super) fn note(&mut self, cluster: &FakeCluster, plan: &Plan) {
        let is_ready = plan.health.as_ref().is_some_and(|it| it.stage == Stage::Ready);
        if is_ready && plan.pod.decision == Decision::Keep && plan.pod.loses.is_empty() {
            self.note_ready(cluster);
        }
    }

    pub(super) fn note_ready(&mut self, cluster: &FakeCluster) {
        self.ready_pod = pod_uid(cluster);
        self.check(cluster);
        self.has_consent = false;
    }

    pub(super) fn check(&mut self, cluster: &FakeCluster) {
        cluster.assert_no_home_is_shared();
        self.may_vanish.extend(builds_on(cluster, |volume| self.doomed.contains(volume)));
        let saved: Builds = cluster.sidecar.backups.values().flatten().copied().collect();
        let existing = &builds_on(cluster, |_| true) | &saved;
        let gone = &(&self.made - &existing) - &self.may_vanish;
        assert!(gone.is_empty(), "the builds {gone:?} were overwritten or deleted");
        self.made.retain(|build| existing.contains(build));

        let Some(pod) = cluster.each().find(|it| is_jenkins_pod(it)) else { return };
        if !cluster.is_serving() {
            return;
        }
        let view = View::of_jenkins(pod);
        self.last_volume = volume_of(&view.home).into();
        let has = cluster.sidecar.homes.get(&view.jobs).cloned().unwrap_or_default();
        let lacking = &(&self.had - &has) - &self.given_up;
        let awaits_restore = lacking.is_subset(&saved) && has.is_empty() && !self.is_ready(cluster);
        if lacking.is_empty() {
            let is_evicted = self.is_evicted(cluster);
            self.given_up.retain(|_| is_evicted);
            self.had = has;
        } else if self.has_consent || self.awaits_a_swap {
            self.has_consent = false;
            self.had = has;
        } else {
            assert!(awaits_restore, "Jenkins runs in {} without the builds {lacking:?}", view.jobs);
        }
        self.awaits_a_swap &= cluster.folders.values().any(|it| it.restored.is_some());
    }
}
