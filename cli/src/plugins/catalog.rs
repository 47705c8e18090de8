//! Reads the files and URLs of `--catalog`.

use std::sync::Arc;

use flate2::read::GzDecoder;
use jenkube::{Catalog, MAX_INPUT_BYTES, Options, Source};

use crate::args::CatalogArgs;
use crate::files::{self, Files};
use crate::{Failure, cluster};

impl CatalogArgs {
    pub(crate) fn read_or_public(
        &self,
        spec: &Source,
        options: &Options,
        files: &mut Files,
    ) -> Result<Catalog, Failure> {
        if !self.catalog.is_empty() {
            return self.read(&self.catalog, files);
        }
        self.read(&jenkube::public_catalog(spec, self.jenkins_version.as_deref(), options), files)
    }

    pub(crate) fn read_or_lts(
        &self,
        spec: &Source,
        options: &Options,
        files: &mut Files,
    ) -> Result<Catalog, Failure> {
        if self.catalog.is_empty() && self.jenkins_version.is_none() {
            return self.read(&jenkube::LTS_CATALOG.map(String::from), files);
        }
        self.read_or_public(spec, options, files)
    }

    fn read(&self, places: &[String], files: &mut Files) -> Result<Catalog, Failure> {
        let sources: Result<Vec<_>, _> = places.iter().map(|place| source(place, files)).collect();
        let catalog = Catalog::read(&sources?);
        Ok(self.jenkins_version.as_deref().into_iter().fold(catalog, Catalog::for_jenkins))
    }

    /// For `validateSecurityWarnings`.
    pub(crate) fn configure(&self, options: &mut Options) -> Result<(), Failure> {
        if !self.catalog.is_empty() {
            options.catalog = Some(Arc::new(self.read(&self.catalog, &mut Files::default())?));
        }
        Ok(())
    }
}

fn source(place: &str, files: &mut Files) -> Result<Source, Failure> {
    let (name, bytes) = match place.split_once("://") {
        Some((scheme @ ("http" | "https"), rest)) => {
            let public =
                rest.rsplit('@').next().and_then(|it| it.split('?').next()).unwrap_or_default();
            let name = format!("{scheme}://{public}");
            let failed = |cause| Failure::Other(format!("cannot download {name}: {cause}"));
            let download = jenkube_adapter::download(place, MAX_INPUT_BYTES);
            let bytes = cluster::block_on(async { download.await.map_err(failed) })?;
            (name, bytes)
        }
        _ => files.read_bytes(place.as_ref())?,
    };
    let bytes = if bytes.starts_with(&[0x1f, 0x8b]) {
        files::read_up_to_limit(GzDecoder::new(&bytes[..]))
    } else {
        Ok(bytes)
    };
    let bytes = bytes.map_err(|cause| Failure::Other(format!("cannot unpack {name}: {cause}")))?;
    Ok(Source::from_bytes(name, bytes))
}
