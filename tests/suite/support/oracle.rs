//! Records every plan that the tests make, so that `diff -r` can compare two commits.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use serde::Serialize;

/// Appends to the running test's file in the folder `JENKUBE_TEST_ORACLE`, if that is set.
pub(super) fn record(planned: &impl Serialize) {
    let Some(folder) = std::env::var_os("JENKUBE_TEST_ORACLE") else { return };
    let path = Path::new(&folder).join(std::thread::current().name().unwrap());
    let mut file = File::options().create(true).append(true).open(path).unwrap();
    writeln!(file, "{}", serde_json::to_string(planned).unwrap()).unwrap();
}
