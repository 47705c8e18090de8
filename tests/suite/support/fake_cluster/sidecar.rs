//! A backup sidecar that, like the usual one, overwrites a number without a word.

use std::collections::{BTreeMap, BTreeSet};

pub(crate) type Builds = BTreeSet<u32>;

#[derive(Clone, Default)]
pub(crate) struct Sidecar {
    /// By folder: the name of the claim or else the Pod's UID, and then any `subPath`.
    pub(crate) homes: BTreeMap<String, Builds>,
    pub(crate) backups: BTreeMap<i64, Builds>,
    /// Each backup that completed, in order.
    pub(crate) completed: Vec<(i64, Builds)>,
    pub(crate) restores: Vec<i64>,
    pub(crate) is_failing: bool,
    /// Whether a restore first deletes what the home has.
    pub(crate) replaces: bool,
    /// How long a command takes.
    pub(crate) seconds: i64,
}

impl Sidecar {
    pub(super) fn run(&mut self, volume: &str, command: &[String]) -> Result<String, String> {
        if self.is_failing {
            return Err("no space left on device".into());
        }
        let home = self.homes.entry(volume.into()).or_default();
        match command.last().unwrap().parse::<i64>() {
            Err(_) => return Ok(format!("{}\n", self.backups.keys().last().unwrap_or(&-1))),
            Ok(number) if command[0].contains("restore") => {
                let backup = self.backups.get(&number).ok_or("no such backup")?;
                home.retain(|_| !self.replaces);
                home.extend(backup);
                self.restores.push(number);
            }
            Ok(number) => {
                self.backups.insert(number, home.clone());
                self.completed.push((number, home.clone()));
            }
        }
        Ok(String::new())
    }
}
