//! Label selectors, as kubectl's `--selector` takes them.

use std::str::FromStr;

use serde_json::Value;

/// Conditions on labels, all of which have to hold. The default has none.
#[derive(Debug, Clone, Default)]
pub struct Selector {
    terms: Vec<Term>,
    text: String,
}

#[derive(Debug, Clone)]
struct Term {
    key: String,
    /// `None` for any value.
    values: Option<Vec<String>>,
    is_negated: bool,
}

impl Selector {
    /// As it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub(crate) fn matches(&self, labels: &Value) -> bool {
        self.terms.iter().all(|Term { key, values, is_negated }| {
            let label = labels[key].as_str();
            let is_listed =
                |label: &str| values.as_ref().is_none_or(|it| it.iter().any(|it| it == label));
            label.is_some_and(is_listed) != *is_negated
        })
    }
}

impl FromStr for Selector {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut is_in_a_set = false;
        let ends_a_term = |letter: char| {
            is_in_a_set = (is_in_a_set || letter == '(') && letter != ')';
            letter == ',' && !is_in_a_set
        };
        let terms: Option<_> = text.split(ends_a_term).map(|it| term(it.trim())).collect();
        terms.map(|terms| Self { terms, text: text.into() }).ok_or(
            "write terms such as `team=pay`, `tier!=prod`, `team`, `!team` or `tier in (dev,test)`, \
             with commas between them",
        )
    }
}

fn term(text: &str) -> Option<Term> {
    let is_of_a_name = |letter: char| letter.is_ascii_alphanumeric() || "-_./".contains(letter);
    let lacks_key = text.starts_with('!');
    let text = text.strip_prefix('!').unwrap_or(text).trim_start();
    let (key, rest) = text.split_at(text.find(|it| !is_of_a_name(it)).unwrap_or(text.len()));
    let operators = [("==", false), ("=", false), ("!=", true), ("in", false), ("notin", true)];
    let rest = rest.trim_start();
    let (values, is_negated) = match operators.iter().find(|(it, _)| rest.starts_with(it)) {
        None if rest.is_empty() => (None, lacks_key),
        Some((operator, is_negated)) if !lacks_key => {
            let mut list = rest[operator.len()..].trim_start();
            if operator.ends_with("in") {
                list = list.strip_prefix('(')?.strip_suffix(')')?;
            }
            (Some(Vec::from_iter(list.split(',').map(|it| it.trim().to_owned()))), *is_negated)
        }
        _ => return None,
    };
    let is_valid =
        !key.is_empty() && values.iter().flatten().all(|it| it.chars().all(is_of_a_name));
    is_valid.then(|| Term { key: key.into(), values, is_negated })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn it_reads_what_kubectl_reads() {
        let labels = json!({ "team": "pay", "example.com/tier": "prod" });
        let matches = |text: &str| text.parse::<Selector>().map(|it| it.matches(&labels)).ok();
        for text in
            ["team=pay", "team == pay,!zone", "zone!=a", "example.com/tier in (dev, prod),team"]
        {
            assert_eq!(matches(text), Some(true), "{text}");
        }
        for text in ["team=web", "team!=pay", "zone", "!team", "team notin (a,pay)", "team="] {
            assert_eq!(matches(text), Some(false), "{text}");
        }
        for text in ["", "team=pay,", "=pay", "team in pay", "!team=pay", "team:pay", "team=a b"] {
            assert_eq!(matches(text), None, "{text}");
        }
    }
}
