//! A registry from which containerd pulls the guest's images.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{Task, listen, text};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

pub(super) struct Registry {
    pub(super) port: u16,
    /// A tag answers 503 while this folder has a file of its name.
    pub(super) outages: PathBuf,
    _serving: Task,
}

/// What the registry serves.
#[derive(Default)]
pub(super) struct Images {
    /// This has layers, configurations and manifests by their digests.
    blobs: BTreeMap<String, Bytes>,
    /// This has the digest of each manifest by `repository:tag`.
    tags: BTreeMap<String, String>,
}

impl Registry {
    pub(super) fn start(images: Images, outages: PathBuf) -> Self {
        fs::create_dir_all(&outages).unwrap();
        let (images, folder) = (Arc::new(images), outages.clone());
        let answer = move |uri: Uri| async move {
            let reference = uri.path().rsplit('/').next().unwrap_or_default();
            if folder.join(reference).is_file() {
                return StatusCode::SERVICE_UNAVAILABLE.into_response();
            }
            images.answer(uri.path()).ok_or(StatusCode::NOT_FOUND).into_response()
        };
        let (listener, port) = listen();
        let serving = Task::spawn(axum::serve(listener, Router::new().fallback(answer)));
        Self { port, outages, _serving: serving }
    }
}

impl Images {
    /// Adds a tar archive, and returns its descriptor. It is not compressed, to spare the guest.
    pub(super) fn add_layer(&mut self, archive: Vec<u8>) -> Value {
        self.add("application/vnd.oci.image.layer.v1.tar", archive)
    }

    /// Adds an image under a reference such as `docker.io/jenkins/jenkins:lts`.
    pub(super) fn add_image(&mut self, reference: &str, layers: &[&Value], settings: &Value) {
        let digests: Vec<_> = layers.iter().map(|layer| &layer["digest"]).collect();
        let config = json!({
            "architecture": "amd64",
            "os": "linux",
            "config": settings,
            "rootfs": { "type": "layers", "diff_ids": digests },
        });
        let config = self.add("application/vnd.oci.image.config.v1+json", config.to_string());
        let manifest = json!({ "schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": layers });
        let manifest = self.add(MANIFEST, manifest.to_string());
        let (_host, name) = reference.split_once('/').unwrap();
        self.tags.insert(name.into(), text(&manifest["digest"]).into());
    }

    fn add(&mut self, media_type: &str, content: impl Into<Bytes>) -> Value {
        let content = content.into();
        let hex: String = Sha256::digest(&content).iter().map(|it| format!("{it:02x}")).collect();
        let digest = format!("sha256:{hex}");
        let descriptor =
            json!({ "mediaType": media_type, "digest": digest, "size": content.len() });
        self.blobs.insert(digest, content);
        descriptor
    }

    fn answer(&self, path: &str) -> Option<Response> {
        let (rest, reference) = path.strip_prefix("/v2/")?.rsplit_once('/')?;
        let (repository, kind) = rest.rsplit_once('/')?;
        let tagged = self.tags.get(&format!("{repository}:{reference}"));
        let digest = tagged.map_or(reference, String::as_str);
        let media_type = if kind == "manifests" { MANIFEST } else { "application/octet-stream" };
        let headers = [("content-type", media_type), ("docker-content-digest", digest)];
        Some((headers, self.blobs.get(digest)?.clone()).into_response())
    }
}
