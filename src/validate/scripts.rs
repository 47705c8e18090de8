//! `spec.groovyScripts` and `spec.configurationAsCode`.

use super::formats;
use crate::diagnostic::{Code, alternatives, quoted};
use crate::model::script_types::{CASC, GROOVY, ScriptType};
use crate::spec::{Customization, JenkinsSpec};
use crate::yaml::{self, Finding, Place};

/// What a ConfigMap holds.
const MOST_INLINE_BYTES: usize = 1 << 20;

pub(super) fn check(spec: &JenkinsSpec, at: &Place<'_>) {
    let groovy = &spec.groovy_scripts;
    let casc = &spec.configuration_as_code;
    customization(groovy, &GROOVY, "gs-", &at.key("groovyScripts"));
    customization(casc, &CASC, "casc-", &at.key("configurationAsCode"));
    for (name, text) in &casc.inline {
        check_form(text, &at.key("configurationAsCode").key("inline").key(name), Place::error);
    }
    let bytes: usize = groovy.inline.values().chain(casc.inline.values()).map(String::len).sum();
    if bytes > MOST_INLINE_BYTES {
        let field = if casc.inline.is_empty() { "groovyScripts" } else { "configurationAsCode" };
        let message = format!(
            "the inline files take {bytes} bytes, and a ConfigMap holds {MOST_INLINE_BYTES}"
        );
        at.key(field).key("inline").error(Code::LimitExceeded, message);
    }
}

fn customization(declared: &Customization, of: &ScriptType, volume_prefix: &str, at: &Place<'_>) {
    secrets(declared, volume_prefix, at);
    for (reference, at) in at.each("configurations", &declared.configurations) {
        formats::DNS_SUBDOMAIN.require(&reference.name, &at.key("name"));
    }
    for name in declared.inline.keys() {
        let at = at.key("inline").key(name).on_key();
        formats::DATA_KEY.require(name, &at);
        if !of.endings.iter().any(|ending| name.ends_with(ending)) {
            at.error(
                Code::InvalidName,
                format!("{} must end in {}", quoted(name), alternatives(of.endings)),
            );
        }
    }
}

fn secrets(declared: &Customization, volume_prefix: &str, at: &Place<'_>) {
    let mut named =
        Vec::from_iter(at.each("secrets", &declared.secrets).map(|(it, at)| (&it.name, at)));
    if !declared.secret.name.is_empty() {
        named.insert(0, (&declared.secret.name, at.key("secret")));
    }
    let names = declared.secret_names();
    for (name, at) in named {
        let at = at.key("name");
        if !formats::DNS_SUBDOMAIN.accepts(name) {
            formats::DNS_SUBDOMAIN.require(name, &at);
        } else if names.first() == Some(name)
            && !formats::DNS_LABEL.accepts(&format!("{volume_prefix}{name}"))
        {
            let longest = formats::DNS_LABEL.longest - volume_prefix.len();
            let message = format!(
                "this name becomes the volume `{volume_prefix}<name>`, so it may have {longest} \
                 characters and no dots"
            );
            at.error(Code::InvalidName, message);
        }
    }
    if let Some(secret) = names.first()
        && declared.configurations.is_empty()
        && declared.inline.is_empty()
    {
        let message = format!(
            "the Secret {} is set, but `configurations` lists no ConfigMap to use it",
            quoted(secret)
        );
        at.key("configurations").error(Code::MissingField, message);
    }
}

/// Checks the form of a file of Configuration as Code. `bundle.rs` checks what it says.
pub(super) fn check_form<'a>(
    text: &str,
    at: &Place<'a>,
    report: fn(&Place<'a>, Code, String) -> Finding<'a>,
) {
    let mut roots = Vec::new();
    for document in yaml::documents("", text) {
        for flaw in document.diagnostics {
            let inside = at.inside_text(flaw.line.unwrap_or(1), flaw.column.unwrap_or(1));
            let code = if flaw.code == Code::DuplicateKey.as_str() {
                Code::DuplicateKey
            } else {
                Code::Syntax
            };
            // The line that such a message names is one of the inline file's.
            let message = flaw.message.split(": line ").next().unwrap_or_default();
            report(&inside, code, format!("in this file, {message}")).maybe_help(flaw.help);
        }
        roots.extend(document.roots);
    }
    let (misfit, rule) = match &roots[..] {
        [only] if !only.is_map() => (only, "be a map, with keys such as `jenkins`"),
        [_, second, ..] => (second, "be one document"),
        _ => return,
    };
    let inside = at.inside_text(misfit.span.line, misfit.span.column);
    report(&inside, Code::WrongType, format!("a file of Configuration as Code must {rule}"));
}
