//! Reads and rewrites the files named on the command line.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use jenkube::{MAX_INPUT_BYTES, Source};
use walkdir::{DirEntry, WalkDir};

use crate::Failure;
use crate::args::Choice;
use crate::terminal::shell_word;

#[derive(Default)]
pub(crate) struct Files {
    has_read_stdin: bool,
}

impl Files {
    pub(crate) fn read_all(&mut self, paths: &[PathBuf]) -> Result<Vec<Source>, Failure> {
        let mut sources = Vec::new();
        let mut length = 0;
        // The core refuses far less than that, so the rest need not be read.
        for path in paths {
            for file in if path.is_dir() { manifests_in(path)? } else { vec![path.clone()] } {
                if length <= MAX_INPUT_BYTES {
                    let (name, bytes) = self.read_bytes(&file)?;
                    length += bytes.len();
                    sources.push(Source::from_bytes(name, bytes));
                }
            }
        }
        Ok(sources)
    }

    /// The target of a command that is told not to use a cluster.
    pub(crate) fn read_specs(&mut self, choice: &Choice) -> Result<Vec<Source>, Failure> {
        match (&choice.target, &choice.selector) {
            (Some(path), None) => self.read_all(std::slice::from_ref(path)),
            _ => {
                Err(Failure::Usage("without a cluster, give the spec's file, and no `--selector`"))
            }
        }
    }

    pub(crate) fn read(&mut self, path: &Path) -> Result<Source, Failure> {
        self.read_bytes(path).map(|(name, bytes)| Source::from_bytes(name, bytes))
    }

    /// With the name that messages give the file.
    pub(crate) fn read_bytes(&mut self, path: &Path) -> Result<(String, Vec<u8>), Failure> {
        let (name, bytes) = if path != "-" {
            (path.display().to_string(), File::open(path).and_then(read_up_to_limit))
        } else if std::mem::replace(&mut self.has_read_stdin, true) {
            return Err(Failure::Usage("`-` can be given only once"));
        } else {
            ("<stdin>".to_owned(), read_up_to_limit(io::stdin()))
        };
        match bytes {
            Ok(bytes) => Ok((name, bytes)),
            Err(cause) => Err(Failure::Other(format!("cannot read {name}: {cause}"))),
        }
    }
}

/// The YAML and JSON files in a folder and below it, by name, without those that are hidden.
fn manifests_in(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let name = folder.display();
    let is_shown =
        |it: &DirEntry| it.depth() == 0 || !it.file_name().to_string_lossy().starts_with('.');
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_shown) {
        let path = entry
            .map_err(|cause| Failure::Other(format!("cannot read {name}: {cause}")))?
            .into_path();
        let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
        if path.is_file() && ["yaml", "yml", "json"].iter().any(|it| ending == *it) {
            files.push(path);
        }
    }
    // The other files of such a folder are patches, and would be taken for whole specs.
    if let Some(file) =
        files.iter().find(|it| it.file_stem().is_some_and(|it| it == "kustomization"))
    {
        return Err(Failure::Other(format!(
            "{} belongs to Kustomize: pipe what `kubectl kustomize {}` prints into jenkube, with `-` as the file",
            file.display(),
            shell_word(&file.parent().unwrap_or(folder).to_string_lossy())
        )));
    }
    if files.is_empty() {
        return Err(Failure::Other(format!("the folder {name} has no .yaml, .yml or .json file")));
    }
    Ok(files)
}

/// Whether a folder has a Jenkins resource or is Kustomize's, and is not just called what a Jenkins is called.
pub(crate) fn has_specs(folder: &Path) -> bool {
    let is_a_spec = |file: &PathBuf| {
        let bytes = File::open(file).and_then(read_up_to_limit).unwrap_or_default();
        String::from_utf8_lossy(&bytes).contains("jenkins.io/v1alpha")
    };
    let is_an_overlay =
        ["yaml", "yml"].iter().any(|it| folder.join("kustomization").with_extension(it).is_file());
    is_an_overlay
        || (folder.is_dir() && manifests_in(folder).is_ok_and(|files| files.iter().any(is_a_spec)))
}

/// One byte too many is enough for the core to refuse, and an endless stream is not waited for.
pub(crate) fn read_up_to_limit(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// By a rename, so that a full disk leaves the file as it was. Returns whether the text is new.
pub(crate) fn replace(file: &Path, text: &str) -> io::Result<bool> {
    let file = file.canonicalize()?;
    if fs::read(&file)? == text.as_bytes() {
        return Ok(false);
    }
    let mut next = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
    next.write_all(text.as_bytes())?;
    next.as_file().set_permissions(file.metadata()?.permissions())?;
    next.persist(file).map(|_| true).map_err(|failure| failure.error)
}
