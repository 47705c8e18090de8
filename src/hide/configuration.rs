//! Which values of Configuration as Code a plan shows, and which are secrets in plain text.

use serde_json::Value;

use super::harmless::{self, HIDDEN};

/// How the keys end whose values say who may do what, what a thing is called, or what it tells people.
const SHOWN: &str = "name names userid credentialid credentialsid message description permission permissions assignments \
    pattern group groups user users role roles label labels labelstring namespace scope mode strategy \
    realm formatter image version branch server servers host domain address signatures protocols";
/// How the keys end whose values are secrets.
const SECRET: &str = "password passwd passphrase secret token privatekey apikey secretkey secretaccesskey secretbytes jsonkey";

/// A secret that is written out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Literal {
    Plain,
    /// Jenkins has encrypted it with the key of its home.
    Encrypted,
}

/// As much of a scalar as may be shown. `keys` lead to it from the root, without those of list items.
pub(crate) fn shown(keys: &[&str], value: &Value) -> Value {
    let key = keys.last().copied().unwrap_or_default();
    let name = key.to_ascii_lowercase();
    let is_an_id = name.ends_with("credentialsid") || name.ends_with("credentialid");
    let is_listed = match keys {
        // A user name is half of a login.
        ["credentials", ..] => matches!(key, "id" | "scope" | "description" | "name"),
        // Under another name, such as `roleId`, an ID may be half of a login too.
        [.., "id" | "ids"] => true,
        _ => ends_with_any(&name, SHOWN) && (is_an_id || !harmless::looks_secret(key)),
    };
    let in_a_secret = keys.iter().any(|it| ends_with_any(&it.to_ascii_lowercase(), SECRET));
    match value.as_str() {
        Some(text) if name.ends_with("url") && !in_a_secret && is_one_url(text) => {
            harmless::url(text).into()
        }
        Some(text) if may_quote_a_secret(text) => harmless::setting(key, value),
        Some(text) if is_listed && !in_a_secret => without_paths_of_urls(text).into(),
        _ if is_listed && !in_a_secret => value.clone(),
        _ if value.is_null() => Value::Null,
        _ if value.is_array() || value.is_object() => HIDDEN.into(),
        _ => harmless::setting(key, value),
    }
}

/// Whether `text` under `key` is a secret that is written out. `sibling` gives the other keys' text.
pub(crate) fn literal_secret<'a>(
    key: &str,
    text: &str,
    sibling: &dyn Fn(&str) -> &'a str,
) -> Option<Literal> {
    if text.starts_with("{AQAAAB") && text.trim_end().ends_with('}') {
        return Some(Literal::Encrypted);
    }
    // A variable is `{key: API_TOKEN, value: …}`, and `secretKey` may name a key of a Kubernetes Secret.
    let name = match key {
        "value" => [sibling("key"), sibling("name")].concat(),
        "secretKey" if !sibling("secretName").is_empty() => String::new(),
        "secretId" if !sibling("roleId").is_empty() => "secret".into(),
        _ => key.to_owned(),
    };
    let name = name.to_ascii_lowercase().replace('-', "_");
    let names_a_secret = ends_with_any(&name, "_pass _pwd _pw _pat")
        || (ends_with_any(&name.replace('_', ""), SECRET) && !name.contains("pull"));
    let is_a_secret = names_a_secret || has_a_password(text) || text.contains("PRIVATE KEY-----");
    let is_a_word = |it: &str| it.eq_ignore_ascii_case(text.trim());
    let says_nothing = (text.contains("${") && !has_a_literal_in_a_variable(text))
        || text.starts_with("#jbcrypt:")
        || ["", "true", "false", "yes", "no", "on", "off"].into_iter().any(is_a_word);
    (is_a_secret && !says_nothing).then_some(Literal::Plain)
}

/// As in `${NAME:-text}` or `${base64:text}`.
fn has_a_literal_in_a_variable(text: &str) -> bool {
    let has_text_after = |mark| text.split(mark).skip(1).any(|it| !it.starts_with(['$', '}']));
    [":-", "${base64:", "${decodeBase64:"].into_iter().any(has_text_after)
}

/// A token may be in the path of a URL, as in that of a webhook.
fn without_paths_of_urls(text: &str) -> String {
    let words = text.split_inclusive(char::is_whitespace).map(|word| match word.trim_end() {
        url if url.contains("://") => harmless::url(url) + &word[url.len()..],
        _ => word.into(),
    });
    words.collect()
}

fn ends_with_any(name: &str, endings: &str) -> bool {
    endings.split_ascii_whitespace().any(|ending| name.ends_with(ending))
}

fn is_one_url(text: &str) -> bool {
    text.contains("://") && !text.contains(char::is_whitespace)
}

/// Whether a URL in the text has a login with a password.
fn has_a_password(text: &str) -> bool {
    text.split("://").skip(1).any(|rest| {
        let authority = rest.split(|it: char| it == '/' || it.is_whitespace()).next();
        let login = authority.and_then(|it| it.rsplit_once('@')).map(|(login, _)| login);
        login.is_some_and(|login| login.contains(':') && !login.contains('$'))
    })
}

/// A message or a description may give a login away, as in `the password is …`.
fn may_quote_a_secret(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let marks = [":", "=", " is ", " ="];
    let introduces = |word: &str| {
        let rest = lower.split_once(word).unwrap_or_default().1;
        marks.iter().any(|mark| rest.contains(mark))
    };
    // An image's digest follows an `@` too.
    let has_a_login = |word: &str| {
        word.split_once('@')
            .is_some_and(|(login, rest)| login.contains([':', '/']) && !rest.starts_with("sha256:"))
    };
    text.starts_with("{AQAAAB")
        || [":-", "bearer ", " -u ", " --user ", "key:", "key=", "key is "]
            .iter()
            .any(|it| lower.contains(it))
        || text.split_whitespace().any(has_a_login)
        || SECRET.split_ascii_whitespace().chain(["pwd", "authorization"]).any(introduces)
}
