//! Takes credentials out of diagnostics, which are printed beside a plan and end up where it does.

use crate::diagnostic::{Code, Diagnostic};
use crate::hide::{HarmlessWords, Redactor, may_hold_credential};
use crate::yaml::Node;

pub(super) fn hide_values(object: &Node, text: &str, diagnostics: &mut [Diagnostic]) {
    let mut redactor = Redactor::default();
    redactor.add_values_of(object.to_value());
    add_stray_keys(object, text, &mut redactor);
    let mut harmless = HarmlessWords::of(object.to_value());
    // These quote only a key. A gap in their own words would give away a password such as `secret`.
    let quote_no_value = [Code::PlainSecret.as_str(), Code::EncryptedValue.as_str()];
    for Diagnostic { code, message, help, fix, path, .. } in diagnostics.iter_mut() {
        fix.take_if(|it| redactor.redact(&it.replacement) != it.replacement);
        if !quote_no_value.contains(code) {
            *message = redactor.redact(message);
            *help = help.as_deref().map(|help| redactor.redact(help));
        }
        *path = redactor.redact(path);
    }
    // No field says what a value is that has the wrong shape, or an unknown key that is not just a
    // misspelling of a harmless one.
    let misfits = [Code::UnknownField.as_str(), Code::WrongType.as_str()];
    for misfit in diagnostics.iter().filter(|it| misfits.contains(&it.code)) {
        let typed = misfit.path.rsplit('.').next().unwrap_or_default();
        let meant = misfit.fix.as_ref().filter(|_| misfit.code == misfits[0]);
        if meant
            .is_some_and(|it| !may_hold_credential(&it.replacement) && !may_hold_credential(typed))
        {
            continue;
        }
        let line = misfit.source_line.as_deref().unwrap_or_default();
        let start = misfit.column.map_or(0, |column| column as usize - 1);
        harmless.forbid(&String::from_iter(line.chars().skip(start)));
    }
    // A message quotes a number or a boolean as it was typed.
    diagnostics.iter().for_each(|it| harmless.allow(&it.message));
    for Diagnostic { source_line, .. } in diagnostics {
        *source_line = source_line.as_deref().map(|line| harmless.mask(&redactor.mask(line)));
    }
}

/// Adds each key that no colon follows. Such a key is a value that slipped, as in `{value:hunter2}`.
fn add_stray_keys(node: &Node, text: &str, redactor: &mut Redactor<'_>) {
    for entry in node.entries() {
        let after = text.get(entry.key_span.bytes().end..).unwrap_or_default();
        let is_in_text = !entry.key_span.bytes().is_empty();
        if is_in_text && entry.value.is_null() && !after.trim_start().starts_with(':') {
            redactor.add_secret(entry.key.split_once([':', ' ']).map_or(&entry.key, |it| it.1));
        }
        add_stray_keys(&entry.value, text, redactor);
    }
    node.items().iter().for_each(|item| add_stray_keys(item, text, redactor));
}
