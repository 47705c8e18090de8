//! Pod annotations whose values Kubernetes itself reads.

use super::{checks, formats};
use crate::diagnostic::{Code, quoted};
use crate::spec::Master;
use crate::yaml::Place;

const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";
const RESERVED: [&str; 2] =
    ["kubernetes.io/config.mirror", "scheduler.alpha.kubernetes.io/tolerations"];
const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
const CONTAINER_SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";
const CONTAINER_APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";

/// A profile's `type` and `localhostProfile`.
type Profile<'a> = (&'a str, Option<&'a str>);

pub(super) fn check(master: &Master, at: &Place<'_>) {
    let pod = master.security_context.as_ref();
    let context_of = |name: &str| {
        master.containers.iter().find(|container| container.name == name)?.security_context.as_ref()
    };
    for (key, value) in &master.annotations {
        let at = at.key(key);
        if RESERVED.contains(&key.as_str()) {
            at.on_key().error(Code::ReservedName, "this annotation is Kubernetes' own");
        } else if key == DELETION_COST
            && !value.parse::<i32>().is_ok_and(|cost| cost.to_string() == *value)
        {
            at.error(
                Code::InvalidValue,
                format!("a deletion cost must be a 32-bit whole number, not {}", quoted(value)),
            );
        } else if key == POD_SECCOMP || key.starts_with(CONTAINER_SECCOMP) {
            let field = match key.strip_prefix(CONTAINER_SECCOMP) {
                Some(name) => context_of(name).and_then(|context| context.seccomp_profile.as_ref()),
                None => pod.and_then(|context| context.seccomp_profile.as_ref()),
            };
            let value = if value == "docker/default" { "runtime/default" } else { value };
            profile(
                value,
                field.map(|field| (&*field.type_, field.localhost_profile.as_deref())),
                &at,
            );
        } else if let Some(name) = key.strip_prefix(CONTAINER_APP_ARMOR) {
            checks::refers_to(
                "container",
                name,
                master.containers.iter().map(|container| container.name.as_str()),
                &at.on_key(),
            );
            let own = context_of(name).and_then(|context| context.app_armor_profile.as_ref());
            let field = own.or(pod.and_then(|context| context.app_armor_profile.as_ref()));
            profile(
                value,
                field.map(|field| (&*field.type_, field.localhost_profile.as_deref())),
                &at,
            );
        }
    }
}

/// The annotation that a security context's `field` has replaced.
fn profile(value: &str, field: Option<Profile<'_>>, at: &Place<'_>) {
    let annotated = match (value, value.strip_prefix("localhost/")) {
        ("runtime/default", _) => ("RuntimeDefault", None),
        ("unconfined", _) => ("Unconfined", None),
        (_, Some(name)) if formats::RELATIVE_PATH.accepts(name) => ("Localhost", Some(name)),
        _ => {
            return at
                .unknown_value(value, &["runtime/default", "unconfined", "localhost/<profile>"]);
        }
    };
    if field.is_some_and(|field| field != annotated) {
        at.error(Code::Conflict, "the security context names another profile")
            .help("remove the annotation, which the field has replaced");
    }
}
