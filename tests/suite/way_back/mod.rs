//! Backups, restores, checkpoints and rollbacks.

mod backup_scripts;
mod disk;
mod failed_starts;
mod rollbacks;
mod scheduled;
mod start_scripts;
