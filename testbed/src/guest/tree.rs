//! A folder that becomes a layer of an image, or the guest's initramfs.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::output;

pub(super) struct Tree {
    pub(super) root: PathBuf,
}

impl Tree {
    pub(super) fn new(root: PathBuf) -> Self {
        fs::create_dir_all(&root).unwrap();
        Self { root }
    }

    pub(super) fn folder(&self, path: &str, mode: u32) {
        fs::create_dir_all(self.root.join(path)).unwrap();
        self.set_mode(path, mode);
    }

    /// Writes a file that every user may read and run.
    pub(super) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::write(self.place(path), content).unwrap();
        self.set_mode(path, 0o755);
    }

    pub(super) fn copy(&self, path: &str, source: &Path) {
        let content = fs::read(source);
        self.write(path, content.unwrap_or_else(|cause| panic!("{}: {cause}", source.display())));
    }

    /// Copies a program without its symbols, which are most of a debug build.
    pub(super) fn copy_stripped(&self, path: &str, program: &Path) {
        output(Command::new("strip").arg("-o").arg(self.place(path)).arg(program));
        self.set_mode(path, 0o755);
    }

    pub(super) fn link(&self, path: &str, target: &str) {
        symlink(target, self.place(path)).unwrap();
    }

    fn place(&self, path: &str) -> PathBuf {
        let place = self.root.join(path);
        fs::create_dir_all(place.parent().unwrap()).unwrap();
        place
    }

    fn set_mode(&self, path: &str, mode: u32) {
        fs::set_permissions(self.root.join(path), fs::Permissions::from_mode(mode)).unwrap();
    }
}
