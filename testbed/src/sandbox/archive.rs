//! Reads and writes Java archives.

use std::io::{Cursor, Read, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

const MANIFEST: &str = "META-INF/MANIFEST.MF";

pub(super) type Entries = Vec<(String, Vec<u8>)>;

/// A plugin with no code. `dependencies` are like `a:1.0,b:2.0;resolution:=optional`.
pub fn stub(name: &str, version: &str, core: &str, dependencies: &str) -> Vec<u8> {
    let mut manifest =
        vec![("Short-Name", name), ("Plugin-Version", version), ("Jenkins-Version", core)];
    manifest.extend((!dependencies.is_empty()).then_some(("Plugin-Dependencies", dependencies)));
    jar(&manifest, Vec::new())
}

/// "" if the manifest lacks the key.
pub fn manifest_value(archive: &[u8], key: &str) -> String {
    let (_, manifest) = entries(archive, |name| name == MANIFEST).remove(0);
    let unfolded = String::from_utf8(manifest).unwrap().replace('\r', "").replace("\n ", "");
    let value = unfolded.lines().find_map(|line| line.strip_prefix(&format!("{key}: ")));
    value.unwrap_or_default().to_owned()
}

pub(super) fn jar(manifest: &[(&str, &str)], entries: Entries) -> Vec<u8> {
    let lines = manifest.iter().map(|(key, value)| format!("{key}: {value}\n"));
    let manifest = format!("Manifest-Version: 1.0\n{}", lines.collect::<String>());
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, content) in [(MANIFEST.to_owned(), manifest.into_bytes())].into_iter().chain(entries)
    {
        archive.start_file(name, stored).unwrap();
        archive.write_all(&content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub(super) fn entries(archive: &[u8], is_wanted: impl Fn(&str) -> bool) -> Entries {
    let mut archive = ZipArchive::new(Cursor::new(archive)).unwrap();
    let mut entries = Vec::new();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).unwrap();
        let (name, mut content) =
            (String::from_utf8_lossy(entry.name_raw()).into_owned(), Vec::new());
        if entry.is_file() && is_wanted(&name) {
            entry.read_to_end(&mut content).unwrap();
            entries.push((name, content));
        }
    }
    entries
}
