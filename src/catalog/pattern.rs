//! The Java regular expressions by which a security warning names versions.

use regex_lite::Regex;

use super::classes::flattened;

/// Whether `pattern` matches all of `version`; `None` if it uses what only Java has.
pub(super) fn matches(pattern: &str, version: &str) -> Option<bool> {
    let starts_with = |pattern: &str, end: &str| {
        let compiled = |pattern: &str| Regex::new(&format!("^(?:{pattern}){end}")).ok();
        Some(compiled(pattern).or_else(|| compiled(&flattened(pattern)?))?.is_match(version))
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
    let mut depth = 0;
    let mut is_in_class = false;
    let mut is_escaped = false;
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

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn classes_nest_and_intersect() {
        for (pattern, expected) in [
            ("1[.][0-9&&[^5]]", "012346789"),
            ("1[.][[0-3][7-9]]", "0123789"),
            (r"1\.[\d&&[2-8]&&[^4-6]]", "2378"),
            ("1[.][^1[3-8]]", "029"),
            ("1[.][[1]^9]", "19"),
            (r"1[.]\[?[1&&2]", ""),
            ("(?!1[.][[1][2]])1[.][0-3]", "03"),
        ] {
            let matched = ('0'..='9').filter(|it| matches(pattern, &format!("1.{it}")).unwrap());
            assert_eq!(matched.collect::<String>(), expected, "{pattern}");
        }
        for malformed in ["[[1]", "[[1]\\", "[[9-1]]", &"[".repeat(100_000)] {
            assert_eq!(matches(malformed, "1"), None);
        }
    }
}
