//! `spec.groovyScripts` and `spec.configurationAsCode`.

use super::formats;
use crate::diagnostic::{Code, alternatives, quoted};
use crate::model::script_types::{CASC, GROOVY, ScriptType};
use crate::spec::{Customization, JenkinsSpec};
use crate::yaml::{self, Place};

/// What a ConfigMap holds.
const MOST_INLINE_BYTES: usize = 1 << 20;

pub(super) fn check(spec: &JenkinsSpec, at: &Place<'_>) {
    let groovy = &spec.groovy_scripts;
    let casc = &spec.configuration_as_code;
    customization(groovy, &GROOVY, "gs-", &at.key("groovyScripts"));
    customization(casc, &CASC, "casc-", &at.key("configurationAsCode"));
    for (name, text) in &casc.inline {
        configuration_as_code(text, &at.key("configurationAsCode").key("inline").key(name));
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
    let secret = &declared.secret.name;
    let at_secret = at.key("secret").key("name");
    if !secret.is_empty() && !formats::DNS_SUBDOMAIN.accepts(secret) {
        formats::DNS_SUBDOMAIN.allow(secret, &at_secret);
    } else if !secret.is_empty() && !formats::DNS_LABEL.accepts(&format!("{volume_prefix}{secret}"))
    {
        let longest = formats::DNS_LABEL.longest - volume_prefix.len();
        let message = format!(
            "this name becomes the volume `{volume_prefix}<name>`, so it may have {longest} \
             characters and no dots"
        );
        at_secret.error(Code::InvalidName, message);
    }
    if !secret.is_empty() && declared.configurations.is_empty() && declared.inline.is_empty() {
        let message = format!(
            "the Secret {} is set, but `configurations` lists no ConfigMap to use it",
            quoted(secret)
        );
        at.key("configurations").error(Code::MissingField, message);
    }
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

/// Its keys belong to Jenkins and its plugins, so only its form is checked.
fn configuration_as_code(text: &str, at: &Place<'_>) {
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
            inside
                .unwrap_or_else(|| at.clone())
                .error(code, format!("in this file, {message}"))
                .maybe_help(flaw.help);
        }
        roots.extend(document.roots);
    }
    let (misfit, rule) = match &roots[..] {
        [only] if !only.is_map() => (only, "be a map, with keys such as `jenkins`"),
        [_, second, ..] => (second, "be one document"),
        _ => return,
    };
    let inside = at.inside_text(misfit.span.line, misfit.span.column).unwrap_or_else(|| at.clone());
    inside.error(Code::WrongType, format!("a file of Configuration as Code must {rule}"));
}
