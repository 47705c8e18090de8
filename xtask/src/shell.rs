//! Runs programs, with installed tools ahead of the system's.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

#[derive(Clone)]
pub(crate) struct Shell {
    directory: PathBuf,
    search_path: Vec<PathBuf>,
    variables: Vec<(&'static str, OsString)>,
}

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// Where Cargo builds, which is where it has put this program.
pub(crate) fn target_directory() -> Result<PathBuf> {
    let program = env::current_exe()?;
    Ok(program.ancestors().nth(2).context("xtask is not in a target directory")?.to_owned())
}

impl Shell {
    pub(crate) fn new() -> Self {
        let search_path = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        Self { directory: root().to_owned(), search_path, variables: Vec::new() }
    }

    pub(crate) fn inside(&self, directory: &str) -> Self {
        Self { directory: root().join(directory), ..self.clone() }
    }

    pub(crate) fn with_programs(mut self, directory: PathBuf) -> Self {
        self.search_path.insert(0, directory);
        self
    }

    pub(crate) fn with_variable(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    pub(crate) fn find(&self, program: &str) -> Option<PathBuf> {
        self.search_path.iter().map(|directory| directory.join(program)).find(|path| path.is_file())
    }

    pub(crate) fn run(&self, program: &str, arguments: &[&str]) -> Result<()> {
        let line = [&[program], arguments].concat().join(" ");
        eprintln!("==> {line}");
        let status = self
            .command(program, arguments)?
            .status()
            .with_context(|| format!("cannot start `{program}`"))?;
        ensure!(status.success(), "`{line}` failed");
        Ok(())
    }

    pub(crate) fn output(&self, program: &str, arguments: &[&str]) -> Result<String> {
        let output = self
            .command(program, arguments)?
            .stdin(Stdio::null())
            .output()
            .with_context(|| format!("cannot start `{program}`"))?;
        ensure!(
            output.status.success(),
            "`{program}` failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(String::from_utf8(output.stdout)?)
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Result<Command> {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(&self.directory)
            .env("PATH", env::join_paths(&self.search_path)?);
        // What Cargo tells xtask about itself would make the build scripts that watch it run again.
        for (name, _) in env::vars_os().filter(|(name, _)| {
            name.to_str().is_some_and(|name| {
                name.starts_with("CARGO_PKG_")
                    || name.starts_with("CARGO_MANIFEST_")
                    || name == "CARGO"
            })
        }) {
            command.env_remove(name);
        }
        command.envs(self.variables.iter().cloned());
        Ok(command)
    }
}
