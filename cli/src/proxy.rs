//! Makes `NO_PROXY` mean what it means to kubectl.

use std::env;
use std::net::IpAddr;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// kube refuses the whole list for one entry that kubectl passes over, such as the empty one after a
/// last comma. It reads the variable by itself, and a program cannot safely change its own variables.
pub(crate) fn start_over_with_a_tidy_list() {
    let is_set = |name: &&str| env::var_os(name).is_some_and(|it| !it.is_empty());
    let has_proxy = ["HTTPS_PROXY", "https_proxy"].iter().any(is_set);
    let Some(name) = ["NO_PROXY", "no_proxy"].into_iter().find(is_set).filter(|_| has_proxy) else {
        return;
    };
    let list = env::var(name).unwrap_or_default();
    let tidy = tidied(&list);
    if tidy != list
        && let Ok(program) = env::current_exe()
    {
        // If this fails, kube names the entry that it refuses.
        let _ = Command::new(program).args(env::args_os().skip(1)).env(name, tidy).exec();
    }
}

fn tidied(list: &str) -> String {
    let entries = Vec::from_iter(list.split(',').map(str::trim).filter(|it| is_an_entry(it)));
    if entries.contains(&"*") { "*".into() } else { entries.join(",") }
}

fn is_an_entry(text: &str) -> bool {
    match text.split_once('/') {
        Some((address, bits)) => address.parse::<IpAddr>().is_ok_and(|address| {
            bits.parse::<u8>().is_ok_and(|bits| bits <= if address.is_ipv4() { 32 } else { 128 })
        }),
        None => text.parse::<IpAddr>().is_ok() || text.parse::<http::uri::Authority>().is_ok(),
    }
}
