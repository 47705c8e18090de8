//! The Java regular expressions by which a security warning names versions.

use regex_lite::Regex;

/// Whether `pattern` matches all of `version`; `None` if it uses what regex-lite lacks.
pub(super) fn matches(pattern: &str, version: &str) -> Option<bool> {
    let starts_with = |pattern: &str, end: &str| {
        Some(Regex::new(&format!("^(?:{pattern}){end}")).ok()?.is_match(version))
    };
    // Rust would read a possessive quantifier as something else.
    if ["*+", "++", "?+", "}+"].iter().any(|possessive| pattern.contains(possessive)) {
        return None;
    }
    // The update center excepts a backport with a negative lookahead at the very start.
    let Some(inside) = pattern.strip_prefix("(?!") else { return starts_with(pattern, "$") };
    let (exception, rest) = inside.split_at(position_outside_groups(inside, ')')?);
    let rest = &rest[1..];
    match position_outside_groups(rest, '|') {
        None => Some(!starts_with(exception, "")? & starts_with(rest, "$")?),
        Some(_) => None,
    }
}

fn position_outside_groups(pattern: &str, wanted: char) -> Option<usize> {
    let (mut depth, mut is_in_class, mut is_escaped) = (0, false, false);
    pattern.find(|character| {
        match character {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' => is_escaped = true,
            '[' | ']' => is_in_class = character == '[',
            _ if is_in_class => {}
            _ if character == wanted && depth == 0 => return true,
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
        false
    })
}
