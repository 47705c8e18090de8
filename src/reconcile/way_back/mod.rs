//! The way back from a change: checkpoints, the rollback of a failed start, and scheduled backups.

pub(super) mod backups;
pub(super) mod checkpoint;
pub(super) mod edit;
pub(super) mod failed_start;
pub(super) mod history;
pub(super) mod served;
