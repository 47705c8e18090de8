//! The ConfigMaps and Secrets beside a Jenkins resource.

use crate::diagnostic::{Code, quoted};
use crate::k8s::Kind;
use crate::yaml::Place;

/// Reports each entry that is not text. The API server would refuse it, and quote it in doing so.
pub(crate) fn check_data(object: &Place<'_>) {
    let Some(root) = object.node() else { return };
    let has_data = [Kind::CONFIG_MAP.name, Kind::SECRET.name].contains(&root.text_of("kind"));
    if !has_data || root.text_of("apiVersion") != "v1" {
        return;
    }
    for section in ["data", "stringData", "binaryData"] {
        let Some(node) = root.get(section).filter(|node| !node.is_null()) else { continue };
        let at = object.key(section);
        if !node.is_map() {
            at.on_key()
                .error(Code::WrongType, format!("`{section}` must be a map of names to text"));
        }
        for entry in node.entries() {
            let value = entry.value.to_value();
            if value.is_string() || value.is_null() {
                continue;
            }
            let help = match entry.value.text() {
                Some(_) => "put the value in quotes",
                None => "write `|` after the colon, so that the lines below are one text",
            };
            let message = format!("{} must be text", quoted(&entry.key));
            at.key(&entry.key).on_key().error(Code::WrongType, message).help(help);
        }
    }
}
