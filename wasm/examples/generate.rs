//! Prints a JSON Schema of the module's options and results, from which `js/` generates its types.

use schemars::generate::SchemaSettings;
use serde_json::json;

fn main() {
    let mut results = SchemaSettings::draft07().for_serialize().into_generator();
    let mut arguments = SchemaSettings::draft07().for_deserialize().into_generator();
    let properties = json!({
        "rendered": results.subschema_for::<jenkube_wasm::Rendered>(),
        "validation": results.subschema_for::<jenkube::Validation>(),
        "planned": results.subschema_for::<jenkube_wasm::Planned>(),
        "options": arguments.subschema_for::<jenkube::Options>(),
    });
    let mut definitions = results.take_definitions(true);
    definitions.extend(arguments.take_definitions(true));
    println!(
        "{}",
        json!({
            "title": "Api",
            "type": "object",
            "properties": properties,
            "definitions": definitions,
        })
    );
}
