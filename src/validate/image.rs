//! The grammar of an image reference: `[host[:port]/]path[:tag][@digest]`.

use super::formats::Format;
use crate::diagnostic::Code;

pub(super) const IMAGE: Format = Format {
    code: Code::InvalidImage,
    longest: 512,
    shape: "an image reference, such as `registry.example.com/team/image:1.0`",
    matches: is_reference,
};

fn is_reference(text: &str) -> bool {
    let (tagged, digest) = text.split_once('@').map_or((text, None), |(a, b)| (a, Some(b)));
    let (name, tag) = match tagged.rsplit_once(':') {
        Some((name, tag)) if !tag.contains('/') => (name, Some(tag)),
        _ => (tagged, None),
    };
    let path = match name.split_once('/') {
        Some((registry, path)) if is_registry(registry) => path,
        _ => name,
    };
    path.split('/').all(is_path_part) && tag.is_none_or(is_tag) && digest.is_none_or(is_digest)
}

fn is_registry(text: &str) -> bool {
    let host = match text.rsplit_once(':') {
        Some((host, port)) if is_made_of(port, |it| it.is_ascii_digit()) => host,
        _ => text,
    };
    match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => is_made_of(address, |it| it.is_ascii_hexdigit() || it == ':'),
        None => {
            is_made_of(host, |it| it.is_ascii_alphanumeric() || matches!(it, '.' | '-'))
                && host.trim_matches(['.', '-']) == host
        }
    }
}

/// Words in lower case, with `.`, `_`, `__` or any number of `-` between them.
fn is_path_part(text: &str) -> bool {
    let is_separator = |it: &str| matches!(it, "." | "_" | "__") || it.chars().all(|it| it == '-');
    text.starts_with(is_lower) && text.ends_with(is_lower) && text.split(is_lower).all(is_separator)
}

fn is_tag(text: &str) -> bool {
    is_made_of(text, |it| it.is_ascii_alphanumeric() || matches!(it, '_' | '.' | '-'))
        && !text.starts_with(['.', '-'])
}

fn is_digest(text: &str) -> bool {
    text.split_once(':').is_some_and(|(algorithm, digits)| {
        is_made_of(algorithm, is_lower)
            && digits.len() >= 32
            && is_made_of(digits, |it| matches!(it, '0'..='9' | 'a'..='f'))
    })
}

fn is_lower(character: char) -> bool {
    character.is_ascii_lowercase() || character.is_ascii_digit()
}

fn is_made_of(text: &str, is_allowed: fn(char) -> bool) -> bool {
    !text.is_empty() && text.chars().all(is_allowed)
}

#[cfg(test)]
mod tests {
    use regex_lite::Regex;

    use super::is_reference;

    #[test]
    fn it_takes_what_the_grammar_takes() {
        let host = r"(?:[a-zA-Z0-9](?:[a-zA-Z0-9.-]*[a-zA-Z0-9])?|\[[0-9a-fA-F:]+\])(?::[0-9]+)?";
        let part = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*";
        let tag = "[a-zA-Z0-9_][a-zA-Z0-9_.-]*";
        let digest = "[a-z0-9]+:[0-9a-f]{32,}";
        let whole = format!("^(?:{host}/)?{part}(?:/{part})*(?::{tag})?(?:@{digest})?$");
        let grammar = Regex::new(&whole).unwrap();

        let sum = format!("@sha256:{}", "0f".repeat(16));
        let pieces = ["a", "A", "1", ".", "_", "-", "/", ":", "@", "[::1]", &sum];
        let mut texts = vec![String::new()];
        for _ in 0..5 {
            texts = texts.iter().flat_map(|text| pieces.map(|it| text.clone() + it)).collect();
            for text in texts.iter().step_by(texts.len() / 20_000 + 1) {
                assert_eq!(is_reference(text), grammar.is_match(text), "{text}");
            }
        }
    }
}
