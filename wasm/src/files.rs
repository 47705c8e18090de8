//! The files of a call.

use jenkube::{Options, Snapshot, Source};
use schemars::JsonSchema;
use serde::Deserialize;
use wasm_bindgen::JsError;

/// The next `length` bytes of the contents.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct File {
    role: Role,
    name: String,
    length: usize,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Role {
    Input,
    Live,
    From,
    Release,
    Plugins,
    Catalog,
}

#[derive(Default)]
pub(crate) struct Files {
    pub(crate) inputs: Vec<Source>,
    pub(crate) catalogs: Vec<Source>,
    plugin_lists: Vec<Source>,
    baselines: Vec<(Role, Source)>,
}

impl Files {
    pub(crate) fn split(listed: &[File], mut contents: &[u8]) -> Result<Self, JsError> {
        let mut files = Self::default();
        for File { role, name, length } in listed {
            let bytes =
                contents.split_off(..*length).ok_or_else(|| JsError::new("a file is cut short"))?;
            let source = Source::from_bytes(name, bytes.to_vec());
            match role {
                Role::Input => files.inputs.push(source),
                Role::Catalog => files.catalogs.push(source),
                Role::Plugins => files.plugin_lists.push(source),
                Role::Live | Role::From | Role::Release => files.baselines.push((*role, source)),
            }
        }
        Ok(files)
    }

    pub(crate) fn snapshot(&self, options: &Options) -> Result<Snapshot, JsError> {
        let snapshot = match &self.baselines[..] {
            [] => Snapshot::default(),
            [(Role::From, earlier)] => Snapshot::from_spec(earlier, options),
            [(Role::Release, manifests)] => Snapshot::from_release(manifests),
            [(_, live)] => Snapshot::from_live(live),
            _ => return Err(JsError::new("give `live` or `from`, not both")),
        };
        Ok(self.plugin_lists.iter().fold(snapshot, Snapshot::with_plugins))
    }
}
