//! What is known to be harmless. Each function returns as much of a value as may be shown.

use serde_json::Value;

use super::text_of;

pub(crate) const HIDDEN: &str = "(hidden)";

/// Variables, annotations and flags that say where or how, and never who.
const NAMES: &str = "TZ LANG LANGUAGE LC_ALL HOME PATH JAVA_HOME JENKINS_HOME NO_PROXY no_proxy \
    AWS_REGION AWS_DEFAULT_REGION AWS_ROLE_ARN AWS_STS_REGIONAL_ENDPOINTS AWS_WEB_IDENTITY_TOKEN_FILE \
    BACKUP_DIR CASC_MERGE_STRATEGY COPY_REFERENCE_FILE_LOG SECRETS \
    argocd.argoproj.io/sync-options kustomize.toolkit.fluxcd.io/prune \
    cert-manager.io/cluster-issuer cert-manager.io/issuer eks.amazonaws.com/role-arn \
    external-dns.alpha.kubernetes.io/hostname helm.sh/resource-policy iam.gke.io/gcp-service-account \
    jenkube.io/field kubernetes.io/ingress.class prometheus.io/path prometheus.io/scheme \
    --prefix --add-opens -Dfile.encoding -Duser.country -Duser.language -Duser.timezone";
const SECRET_WORDS: [&str; 8] =
    ["PASS", "PWD", "SECRET", "TOKEN", "CREDENTIAL", "KEY", "_PAT", "PIN"];
/// How the name of a number ends that is shown. Under any other name a number may be a PIN.
const COUNT_WORDS: &str = "PORT COUNT SIZE LIMIT MAX MIN MAXIMUM MINIMUM TIMEOUT INTERVAL DELAY \
    PERIOD SECONDS MINUTES HOURS DAYS MILLIS TTL PERCENT PERCENTAGE THREADS WORKERS EXECUTORS \
    REPLICAS RETRIES WEIGHT PRIORITY WAVE CPU MEMORY";
/// A longer run of digits is no port, count or size.
const LONGEST_NUMBER: usize = 10;

/// Under such a name even a number or a plain word is hidden.
pub(super) fn looks_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase().replace("_PATH", "").replace("PING", "");
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

fn names_a_count(name: &str) -> bool {
    let upper = name.to_ascii_uppercase();
    // Only a whole word counts, because `ADMIN` also ends in `MIN`.
    let starts_a_word = |at: usize| match name.as_bytes()[..=at] {
        [.., before, first] if before.is_ascii_alphabetic() => {
            before.is_ascii_lowercase() && first.is_ascii_uppercase()
        }
        _ => true,
    };
    let is_last = |word: &str| upper.ends_with(word) && starts_a_word(name.len() - word.len());
    let is_listed = COUNT_WORDS.split_ascii_whitespace().any(is_last);
    (is_listed || name.starts_with("-XX:")) && !looks_secret(name)
}

/// A field that Kubernetes or jenkube defines. `None` if all of it may be shown.
pub(super) fn field(name: &str, text: &str) -> Option<String> {
    let is_free_text = matches!(name, "gmsaCredentialSpec" | "hash" | "description")
        || matches!(name, "downloadURL" | "repositoryUrl" | "repository" | "apiURL")
        || matches!(name, "command" | "args" | "env");
    match text.split_once('?') {
        _ if text.contains("://") && name != "message" => Some(url(text)),
        _ if is_free_text && !text.is_empty() => Some(HIDDEN.into()),
        Some((path, _)) if name == "path" => Some(format!("{path}?{HIDDEN}")),
        _ => None,
    }
}

/// An annotation, or a key of Configuration as Code.
pub(super) fn setting(name: &str, value: &Value) -> Value {
    if is_harmless(name, &text_of(value)) { value.clone() } else { HIDDEN.into() }
}

pub(super) fn variable(name: &str, value: &Value) -> Value {
    let is_options = ["_OPTS", "_OPTIONS"].iter().any(|ending| name.ends_with(ending));
    match value.as_str() {
        Some(text) if is_options => options(text).into(),
        _ => setting(name, value),
    }
}

/// Word by word, so that a larger heap can be seen beside a proxy's password.
fn options(text: &str) -> String {
    let mut shown: Vec<String> = Vec::new();
    let mut previous = "";
    for word in text.split(' ') {
        let part = argument(previous, word, false);
        // What follows may be the rest of a quoted value.
        let opens_quote = part != word && word.contains(['"', '\'', '\\']);
        if part != HIDDEN || shown.last().is_none_or(|last| !last.ends_with(HIDDEN)) {
            shown.push(part);
        }
        if opens_quote {
            break;
        }
        previous = word;
    }
    shown.join(" ")
}

pub(super) fn argument(previous: &str, word: &str, is_program: bool) -> String {
    let is_name = |text: &str| {
        text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-:+".contains(&byte))
    };
    let is_path = word.split('/').all(is_name) && !word.contains(':');
    let takes_this_word = looks_secret(previous) && !previous.contains('=');
    let is_count = is_number(word) && (names_a_count(previous) || previous == "sleep");
    let is_setting =
        |key: &str| is_name(key) && ["-D", "-XX:", "--"].iter().any(|it| key.starts_with(it));
    let is_shown = match word.split_once('=') {
        Some((key, value)) if is_setting(key) && !is_harmless(key, value) => {
            return format!("{key}={HIDDEN}");
        }
        Some((key, _)) => is_setting(key),
        None if is_path && (is_program || word.starts_with("/var/jenkins/scripts/")) => true,
        None => is_flag(word) || (!takes_this_word && (is_harmless("", word) || is_count)),
    };
    if is_shown { word.into() } else { HIDDEN.into() }
}

fn is_flag(word: &str) -> bool {
    let is_letters = |text: &str| text.bytes().all(|it| it.is_ascii_alphabetic() || it == b'-');
    let size = ["-Xmx", "-Xms", "-Xmn", "-Xss"].iter().find_map(|flag| word.strip_prefix(flag));
    let switch = ["-XX:+", "-XX:-"].iter().find_map(|flag| word.strip_prefix(flag));
    size.is_some_and(is_number)
        || switch.is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric()))
        || word.strip_prefix("--").is_some_and(is_letters)
        || word.strip_prefix('-').is_some_and(|rest| rest.len() <= 2 && is_letters(rest))
        || word == "-server"
}

fn is_harmless(name: &str, text: &str) -> bool {
    let is_listed = || NAMES.split_ascii_whitespace().any(|listed| listed == name);
    matches!(text, "" | "true" | "false")
        || is_reference(text)
        || (is_number(text) && names_a_count(name))
        || (is_listed() && !text.contains("://"))
}

/// With a sign, a fraction or a unit of one letter.
fn is_number(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let digits = digits.strip_suffix(['k', 'm', 'g', 's', 'K', 'M', 'G']).unwrap_or(digits);
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    digits.len() <= LONGEST_NUMBER && digits.splitn(2, '.').all(is_digits)
}

/// `${NAME}` or `$(NAME)`. One with a default is a value like any other.
pub(super) fn is_reference(text: &str) -> bool {
    let braced = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    let name = braced.or_else(|| text.strip_prefix("$(")?.strip_suffix(')'));
    name.is_some_and(|name| {
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    })
}

/// The scheme and the host. A token may be in the login, the path or the query.
pub(super) fn url(text: &str) -> String {
    let (scheme, rest) = text.split_once("://").unwrap_or_default();
    // A password may have a `/` in it.
    let rest = rest.rsplit('@').next().unwrap_or_default();
    let host = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let is_plain = |part: &str| {
        part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-:+".contains(&byte))
    };
    let shown = format!("{scheme}://{host}");
    match text.trim_end_matches('/') == shown {
        _ if !is_plain(scheme) || !is_plain(host) || (host == rest && text.contains('@')) => {
            HIDDEN.into()
        }
        true => text.into(),
        false => format!("{shown}/{HIDDEN}"),
    }
}
