//! Unpacks Debian's packages into folders of `.tools/`. Nothing is installed, and no script of a
//! package runs, so no service starts.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::shell::Shell;
use crate::tools;

const RELEASE: &str = "trixie";
/// The guest unpacks each byte of an image under emulation, so what nothing reads is left out.
const UNUSED: [&str; 5] =
    ["dev/*", "usr/share/doc", "usr/share/locale", "usr/share/man", "var/*/apt"];

/// Unpacks the packages and what they need unless that is done, and returns the folder.
pub(crate) fn unpack(shell: &Shell, name: &str, packages: &str) -> Result<PathBuf> {
    let folder = tools::directory("debian").join(name);
    let packages = packages.split_whitespace().collect::<Vec<_>>().join(",");
    let wanted = format!("{RELEASE} {packages}");
    // The receipt is written last, so that a run that was cut short is done again.
    let receipt = folder.with_extension("unpacked");
    if fs::read_to_string(&receipt).is_ok_and(|it| it == wanted) {
        return Ok(folder);
    }
    shell.find("mmdebstrap").context(
        "the guest needs `mmdebstrap` on PATH: run `apt-get install mmdebstrap debian-archive-keyring`",
    )?;
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    // Through an archive, the files belong to whoever runs this, who need not be root.
    let archive = folder.with_extension("tar").to_string_lossy().into_owned();
    let include = format!("--include={packages}");
    shell.run("mmdebstrap", &["--quiet", "--variant=extract", &include, RELEASE, &archive])?;
    let excluded = UNUSED.map(|path| format!("--exclude=./{path}"));
    let into = format!("--directory={}", folder.display());
    let mut extract = vec!["--extract", "--preserve-permissions", "--file", &archive, &into];
    extract.extend(excluded.iter().map(String::as_str));
    shell.run("tar", &extract)?;
    fs::remove_file(archive)?;
    fs::write(receipt, wanted)?;
    Ok(folder)
}
