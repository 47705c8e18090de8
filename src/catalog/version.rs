//! Jenkins' order of versions, which is not that of semantic versioning.

use std::cmp::Ordering;

/// Known words, from the oldest. "" is a release; any other word is newer than all of these.
const WORDS: [&str; 7] = ["snapshot", "alpha", "beta", "milestone", "rc", "", "sp"];
/// It bounds the nesting of lists.
const LONGEST: usize = 256;

enum Part {
    Word(String),
    /// All that follows a `-` between digits.
    List(Vec<Part>),
    /// Digits without leading zeros, in any number.
    Number(String),
}

pub(super) fn compare(a: &str, b: &str) -> Ordering {
    compare_lists(&parse(&significant(a)), &parse(&significant(b)))
}

/// Without the remark of a private build.
fn significant(version: &str) -> String {
    version
        .chars()
        .take(LONGEST)
        .take_while(|it| !it.is_whitespace())
        .collect::<String>()
        .to_ascii_lowercase()
}

fn parse(mut rest: &str) -> Vec<Part> {
    let is_digit = |character: char| character.is_ascii_digit();
    let mut parts = Vec::new();
    let mut follows_digit = false;
    while !rest.is_empty() {
        let is_number = rest.starts_with(is_digit);
        let end = rest.find(|it| matches!(it, '.' | '-') || is_digit(it) != is_number);
        let token;
        (token, rest) = rest.split_at(end.unwrap_or(rest.len()));
        follows_digit = is_number || (token.is_empty() && follows_digit);
        parts.push(match token {
            _ if is_number || token.is_empty() => {
                Part::Number(token.trim_start_matches('0').into())
            }
            "a" if rest.starts_with(is_digit) => Part::Word("alpha".into()),
            "b" if rest.starts_with(is_digit) => Part::Word("beta".into()),
            "m" if rest.starts_with(is_digit) => Part::Word("milestone".into()),
            "ga" | "final" => Part::Word(String::new()),
            "cr" | "ea" => Part::Word("rc".into()),
            word => Part::Word(word.into()),
        });
        if follows_digit && let Some(tail) = rest.strip_prefix('-') {
            trim(&mut parts);
            if tail.starts_with(is_digit) {
                parts.push(Part::List(parse(tail)));
                break;
            }
        }
        rest = rest.strip_prefix(['.', '-']).unwrap_or(rest);
    }
    trim(&mut parts);
    parts
}

fn trim(parts: &mut Vec<Part>) {
    let says_nothing = |part: &mut Part| match part {
        Part::Word(text) | Part::Number(text) => text.is_empty(),
        Part::List(parts) => parts.is_empty(),
    };
    while parts.pop_if(says_nothing).is_some() {}
}

fn compare_lists(a: &[Part], b: &[Part]) -> Ordering {
    let mut orders =
        (0..a.len().max(b.len())).map(|index| compare_parts(a.get(index), b.get(index)));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

fn compare_parts(a: Option<&Part>, b: Option<&Part>) -> Ordering {
    let rank = |word: &str| WORDS.iter().take_while(|known| **known != word).count();
    let weight = |part: &Part| match part {
        Part::Word(_) => 0,
        Part::List(_) => 1,
        Part::Number(_) => 2,
    };
    match (a, b) {
        (Some(Part::Number(a)), Some(Part::Number(b))) => (a.len(), a).cmp(&(b.len(), b)),
        (Some(Part::Word(a)), Some(Part::Word(b))) => (rank(a), a).cmp(&(rank(b), b)),
        (Some(Part::List(a)), Some(Part::List(b))) => compare_lists(a, b),
        (Some(a), Some(b)) => weight(a).cmp(&weight(b)),
        (Some(Part::Number(digits)), None) => digits.len().cmp(&0),
        (Some(Part::Word(word)), None) => rank(word).cmp(&rank("")),
        (Some(Part::List(parts)), None) => compare_parts(parts.first(), None),
        (None, Some(_)) => compare_parts(b, a).reverse(),
        (None, None) => Ordering::Equal,
    }
}

#[cfg(test)]
mod tests {
    use super::{Ordering, compare};

    #[test]
    fn versions_are_in_jenkins_order() {
        for chain in [
            "1.31.3 < 4306 < 4306.vc91e951ea_eb_d < 4306.1",
            "1.0-SNAPSHOT < 1.0-alpha < 1.0-beta-1 < 1.0-rc1 < 1.0 = 1 = 1.0-final < 1-1 = 1.0-1 < 1.0.1 < 1.1",
            "latest < 0.1",
            "1.0-alpha-1 < 1.0a1",
            "1.0-rc1 < 1.0.rc1",
            "2.0.ea = 2.0.ea0 < 2.0.ea1 < 2.0.0",
            "3.12.0.0 < 3.12.0-44.v1234deadbeef < 3.12.1-6.v1",
            "99.v1234deadbeef < 99.5.vabcd < 99.10.vabcd < 100.vdead",
            "1-0.1 = 1 < 1.v1 < 1.v9 < 1.v10",
            "1.v1a2 = 1.v1alpha2",
            "1..2 = 1.0.2 = 01.0.2",
            "99999999999999999999998 < 99999999999999999999999",
        ] {
            for [a, sign, b] in chain.split(' ').collect::<Vec<_>>().array_windows().step_by(2) {
                let expected = if *sign == "<" { Ordering::Less } else { Ordering::Equal };
                assert_eq!(
                    [compare(a, b), compare(b, a).reverse()],
                    [expected; 2],
                    "{a} {sign} {b}"
                );
            }
        }
    }
}
