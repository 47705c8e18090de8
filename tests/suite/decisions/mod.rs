//! The decision table, row by row.

mod edits;
mod ignore_rules;
mod live_changes;
mod loops;
mod mutators;
mod records;
mod workloads;

const STRICT: &str = "lifecycle: {foreignChanges: Recreate}";
