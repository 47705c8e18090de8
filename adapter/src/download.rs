//! Fetches a plugin catalog.

use std::time::Duration;

use crate::root_cause;
use crate::{Cause, Error};

const TIMEOUT: Duration = Duration::from_secs(300);

/// The body at an http or https URL, cut off one chunk after `most_bytes`. Errors do not repeat the
/// URL, which may hold a password.
pub async fn download(url: &str, most_bytes: usize) -> Result<Vec<u8>, Error> {
    let fetch = async {
        // Even an http URL may redirect to https.
        let client = crate::http_client(true).timeout(TIMEOUT).build()?;
        let mut response = client.get(url).send().await?.error_for_status()?;
        let mut body = Vec::new();
        while body.len() <= most_bytes
            && let Some(chunk) = response.chunk().await?
        {
            body.extend_from_slice(&chunk);
        }
        Ok::<_, reqwest::Error>(body)
    };
    fetch.await.map_err(|cause| Error::new(Cause::Network, root_cause(&cause.without_url())))
}
