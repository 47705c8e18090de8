//! Reads a Jenkins home on this machine, for `import --home` and `restore --from-dir`.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jenkube::Source;
use jenkube::reconcile::Restore;
use walkdir::{DirEntry, WalkDir};

use crate::Failure;
use crate::files::{Files, read_up_to_limit};

pub(crate) struct HomeFolder {
    root: PathBuf,
    /// Its `config.xml`.
    pub(crate) settings: Source,
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> String {
    format!("cannot read {}: {cause}", path.display())
}

impl HomeFolder {
    pub(crate) fn open(root: &Path) -> Result<Self, Failure> {
        Ok(Self { root: root.into(), settings: Files::default().read(&root.join("config.xml"))? })
    }

    /// The manifest of each plugin that is not disabled.
    pub(crate) fn plugins(&self) -> Result<Vec<Source>, Failure> {
        let listing = WalkDir::new(self.root.join("plugins")).min_depth(1).max_depth(1);
        let archives =
            listing.sort_by_file_name().into_iter().filter_map(Result::ok).map(DirEntry::into_path);
        let is_enabled = |path: &PathBuf| {
            path.extension().is_some_and(|it| it == "jpi" || it == "hpi")
                && !path.with_added_extension("disabled").exists()
        };
        let manifest = |path: &Path| -> io::Result<Vec<u8>> {
            read_up_to_limit(
                zip::ZipArchive::new(File::open(path)?)?.by_name("META-INF/MANIFEST.MF")?,
            )
        };
        let read = archives.filter(is_enabled).map(|path| match manifest(&path) {
            Ok(bytes) => Ok(Source::from_bytes(path.display().to_string(), bytes)),
            Err(cause) => Err(Failure::Other(unreadable(&path, cause))),
        });
        read.collect()
    }

    /// The size of what a restore takes.
    pub(crate) fn bytes(&self) -> Result<u64, Failure> {
        let sizes = self.entries().map(|entry| Ok(entry?.metadata()?.len()));
        sizes
            .sum::<io::Result<u64>>()
            .map_err(|cause| Failure::Other(unreadable(&self.root, cause)))
    }

    /// Writes what a restore takes as a tar archive.
    pub(crate) fn archive(&self, to: &mut dyn Write) -> io::Result<()> {
        let mut archive = tar::Builder::new(to);
        // BusyBox's tar cannot read sparse entries.
        archive.sparse(false);
        archive.follow_symlinks(false);
        for entry in self.entries() {
            let entry = entry?;
            let path = entry.path();
            let name = path.strip_prefix(&self.root).unwrap_or(path);
            // A link at the top leads to another disk, which the new home does not have.
            let is_followed = path.parent() == Some(&self.root) && path.exists();
            let source = if is_followed { path.canonicalize()? } else { path.into() };
            let added = archive.append_path_with_name(source, name);
            added.map_err(|cause| io::Error::other(unreadable(path, cause)))?;
        }
        archive.finish()
    }

    /// Files, folders and links. A link at the top is followed.
    fn entries(&self) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
        let is_wanted = |entry: &DirEntry| {
            let kind = entry.file_type();
            let path = entry.path().strip_prefix(&self.root).unwrap_or(entry.path());
            let names = Vec::from_iter(path.iter().map(|name| name.to_string_lossy()));
            (kind.is_file() || kind.is_dir() || kind.is_symlink()) && !Restore::leaves_out(&names)
        };
        let top =
            WalkDir::new(&self.root).min_depth(1).max_depth(1).into_iter().filter_entry(is_wanted);
        top.flat_map(move |entry| {
            let is_folder = |entry: &&DirEntry| entry.path().is_dir();
            let folder = entry
                .as_ref()
                .ok()
                .filter(is_folder)
                .map(|it| WalkDir::new(it.path()).min_depth(1));
            let below =
                folder.into_iter().flat_map(move |it| it.into_iter().filter_entry(is_wanted));
            std::iter::once(entry).chain(below)
        })
    }
}
