//! Runs each operation, and gives its result as objects or as the native command prints it.

use std::sync::Arc;

use jenkube::{
    Catalog, Decision, Initial, Locked, Manifests, Options, Plan, Plans, Source, Upgraded,
};
use wasm_bindgen::JsError;

use crate::files::Files;
use crate::{Call, Format, Operation, Planned, Printed, Rendered, json};

pub(crate) fn run(call: Call, files: &Files) -> Result<String, JsError> {
    let Call { operation, mut options, format, jenkins_version, name, host, .. } = call;
    let catalog = Catalog::read(&files.catalogs);
    let catalog =
        Arc::new(jenkins_version.as_deref().into_iter().fold(catalog, Catalog::for_jenkins));
    let is_of_plugins = matches!(operation, Operation::Lock | Operation::Audit);
    options.catalog = (!files.catalogs.is_empty() && !is_of_plugins).then(|| catalog.clone());
    let options = &options;
    let inputs = &files.inputs;
    match (operation, format) {
        (Operation::Validate, _) => json(&jenkube::validate(inputs, options)),
        (Operation::Init, _) => {
            let Initial { text: output, diagnostics, .. } =
                jenkube::init(&name.unwrap_or_default(), host.as_deref(), options);
            json(&Printed { output, diagnostics, ..Printed::default() })
        }
        (Operation::Render, _) => {
            let mut rendered = jenkube::render(inputs, options);
            rendered.upgrade_from(&files.snapshot(options)?);
            manifests(rendered, format)
        }
        (Operation::Sort, _) => manifests(jenkube::sort(inputs, options), format),
        (Operation::Convert, _) => manifests(jenkube::convert(inputs, options), format),
        (Operation::Import, _) => manifests(jenkube::import(inputs, options), format),
        (Operation::Krm, _) => {
            let result = jenkube::krm(only(inputs)?, options);
            let output = result.to_resource_list();
            json(&Printed { output, diagnostics: result.diagnostics, ..Printed::default() })
        }
        (Operation::Lock, _) => json(&lock(only(inputs)?, &catalog, options, format)),
        (Operation::Audit, _) => json(&audit(inputs, &catalog, options, format)),
        (Operation::Plan, _) => {
            let result = jenkube::plan(inputs, &files.snapshot(options)?, options);
            match format {
                Some(format) => json(&plans(result, format)),
                None => json(&Planned { text: result.to_text(false), result }),
            }
        }
    }
}

fn only(inputs: &[Source]) -> Result<&Source, JsError> {
    match inputs {
        [input] => Ok(input),
        _ => Err(JsError::new("this takes one input")),
    }
}

fn manifests(result: Manifests, format: Option<Format>) -> Result<String, JsError> {
    let output = match format {
        None => return json(&Rendered::from(result)),
        Some(Format::Json) => result.to_json(),
        Some(_) => result.to_yaml(),
    };
    json(&Printed { output, diagnostics: result.diagnostics, ..Printed::default() })
}

fn lock(input: &Source, catalog: &Catalog, options: &Options, format: Option<Format>) -> Printed {
    let Locked { text: output, upgraded, diagnostics, .. } = jenkube::lock(input, catalog, options);
    let is_markdown = format == Some(Format::Markdown);
    let write = if is_markdown { Upgraded::to_markdown } else { Upgraded::to_text };
    let summary = Vec::from_iter(upgraded.iter().map(write)).join("\n");
    Printed { output, summary, diagnostics, ..Printed::default() }
}

fn audit(
    inputs: &[Source],
    catalog: &Catalog,
    options: &Options,
    format: Option<Format>,
) -> Printed {
    let audit = jenkube::audit(inputs, catalog, options);
    Printed {
        output: if format == Some(Format::Json) { audit.to_json() } else { audit.to_text() },
        has_changes: !audit.warnings.is_empty(),
        diagnostics: audit.diagnostics,
        ..Printed::default()
    }
}

fn plans(result: Plans, format: Format) -> Printed {
    let output = match format {
        Format::Json => result.to_json(),
        Format::Markdown => result.to_markdown(),
        other => result.to_text(other == Format::Colored),
    };
    Printed {
        output,
        has_changes: result.plans.iter().any(Plan::has_changes),
        is_blocked: result.plans.iter().any(|plan| plan.pod.decision == Decision::Blocked),
        restarts: result.plans.iter().any(|plan| plan.pod.decision == Decision::Recreate),
        diagnostics: result.diagnostics,
        ..Printed::default()
    }
}
