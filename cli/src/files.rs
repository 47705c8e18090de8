//! Reads and rewrites the files named on the command line.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use jenkube::{MAX_INPUT_BYTES, Source};

use crate::Failure;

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
            if length <= MAX_INPUT_BYTES {
                let (name, bytes) = self.read_bytes(path)?;
                length += bytes.len();
                sources.push(Source::from_bytes(name, bytes));
            }
        }
        Ok(sources)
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
