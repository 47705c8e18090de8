//! Spells Java's nested and intersected character classes as the plain ones that regex-lite has.

use std::mem::take;

use regex_lite::Regex;

/// One bit for each ASCII character. A version has no others.
type Members = u128;

const DEEPEST: usize = 32;

/// `None` if a class is malformed.
pub(super) fn flattened(mut pattern: &str) -> Option<String> {
    let mut flat = String::new();
    while !pattern.is_empty() {
        if skip(&mut pattern, "[") {
            let members = class(&mut pattern, 0)?;
            let codes = (0..128).filter(|code| members >> code & 1 == 1);
            // With a character beyond ASCII, because a class may not be empty.
            flat += r"[\x80";
            flat.extend(codes.map(|code| format!(r"\x{code:02x}")));
            flat += "]";
        } else {
            flat += next_character(&mut pattern)?;
        }
    }
    Some(flat)
}

/// Reads up to and including the closing bracket.
fn class(rest: &mut &str, depth: usize) -> Option<Members> {
    if depth > DEEPEST {
        return None;
    }
    let is_negated = skip(rest, "^");
    let mut common = Members::MAX;
    let mut operand = 0;
    let mut ranges = String::new();
    loop {
        if skip(rest, "[") {
            operand |= members(&take(&mut ranges))? | class(rest, depth + 1)?;
        } else if skip(rest, "&&") {
            common &= take(&mut operand) | members(&take(&mut ranges))?;
        } else if skip(rest, "]") {
            common &= operand | members(&ranges)?;
            return Some(if is_negated { !common } else { common });
        } else {
            ranges += next_character(rest)?;
        }
    }
}

fn members(ranges: &str) -> Option<Members> {
    if ranges.is_empty() {
        return Some(0);
    }
    let escape = if ranges.starts_with('^') { r"\" } else { "" };
    let class = Regex::new(&format!("[{escape}{ranges}]")).ok()?;
    let codes = (0..128u8).filter(|&code| class.is_match(&char::from(code).to_string()));
    Some(codes.map(|code| 1 << code).sum())
}

/// With its backslash, if it is escaped.
fn next_character<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let (start, character) = rest.char_indices().nth(rest.starts_with('\\').into())?;
    let taken;
    (taken, *rest) = rest.split_at(start + character.len_utf8());
    Some(taken)
}

fn skip(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}
