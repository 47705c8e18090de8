//! An S3 server on loopback, which is `rclone serve s3` on a folder.

use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::control_plane::free_port;
use crate::wait_until;

/// It stops when it is dropped.
pub struct ObjectStore {
    /// On loopback.
    pub port: u16,
    folder: TempDir,
    server: Child,
}

impl ObjectStore {
    /// The variables with which restic opens a repository in it.
    pub const LOGIN: [(&str, &str); 3] = [
        ("AWS_ACCESS_KEY_ID", "test-access-key"),
        ("AWS_SECRET_ACCESS_KEY", "test-secret-key"),
        ("RESTIC_PASSWORD", "test-repository-password"),
    ];

    /// With the empty bucket `backups`.
    pub fn start() -> Self {
        let (port, folder) = (free_port(), TempDir::new().unwrap());
        std::fs::create_dir(folder.path().join("backups")).unwrap();
        let key = format!("{},{}", Self::LOGIN[0].1, Self::LOGIN[1].1);
        let mut rclone = Command::new("rclone");
        // Tests change the folder behind its back. With no cache time at all, rclone spins and hangs.
        rclone.args(["serve", "s3", "--config=", "--dir-cache-time=20ms", "--auth-key", &key]);
        rclone.arg(format!("--addr=127.0.0.1:{port}")).arg(folder.path()).stderr(Stdio::null());
        let server = rclone.spawn().expect("rclone is on PATH: run `cargo xtask test`");
        let store = Self { port, folder, server };
        wait_until("rclone listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        store
    }

    /// The address of a repository for a program on this machine. `path` starts with the bucket.
    pub fn repository(&self, path: &str) -> String {
        format!("s3:http://127.0.0.1:{}/{path}", self.port)
    }

    /// The folder behind such a path.
    pub fn folder(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    /// Runs restic itself on a repository, and returns what it printed.
    #[track_caller]
    pub fn restic(&self, path: &str, arguments: &[&str]) -> String {
        let mut restic = Command::new("restic");
        restic.args(["--no-cache", "--repo", &self.repository(path)]).args(arguments);
        let ran = restic.envs(Self::LOGIN).output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        String::from_utf8(ran.stdout).unwrap()
    }
}

impl Drop for ObjectStore {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
