//! The Java regular expressions by which a security warning names versions.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde::Deserialize;

use super::classes::flattened;

type Matcher = Box<dyn Fn(&str) -> bool + Send + Sync>;

/// It is compiled when it is first used: a catalog has thousands, and a spec needs few.
#[derive(Deserialize)]
#[serde(from = "String")]
pub(super) struct Pattern(LazyLock<Option<Matcher>, Box<dyn FnOnce() -> Option<Matcher> + Send>>);

impl From<String> for Pattern {
    fn from(pattern: String) -> Self {
        Self(LazyLock::new(Box::new(move || compile(&pattern))))
    }
}

impl Pattern {
    /// Whether it matches all of `version`; `None` if it uses what only Java has.
    pub(super) fn matches(&self, version: &str) -> Option<bool> {
        self.0.as_ref().map(|matches| matches(version))
    }
}

fn compile(pattern: &str) -> Option<Matcher> {
    let from_the_start = |pattern: &str, end: &str| {
        let compiled = |pattern: &str| Regex::new(&format!("^(?:{pattern}){end}")).ok();
        compiled(pattern).or_else(|| compiled(&flattened(pattern)?))
    };
    // Rust would read a possessive quantifier as something else.
    if ["*+", "++", "?+", "}+"].iter().any(|possessive| pattern.contains(possessive)) {
        return None;
    }
    // The update center excepts a backport with a negative lookahead at the very start.
    let Some(inside) = pattern.strip_prefix("(?!") else {
        let whole = from_the_start(pattern, "$")?;
        return Some(Box::new(move |version| whole.is_match(version)));
    };
    let (exception, rest) = inside.split_at(position_outside_groups(inside, ')')?);
    let rest = &rest[1..];
    if position_outside_groups(rest, '|').is_some() {
        return None;
    }
    let exception = from_the_start(exception, "")?;
    let rest = from_the_start(rest, "$")?;
    Some(Box::new(move |version| !exception.is_match(version) && rest.is_match(version)))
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
    fn matches(pattern: &str, version: &str) -> Option<bool> {
        super::Pattern::from(pattern.to_owned()).matches(version)
    }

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
