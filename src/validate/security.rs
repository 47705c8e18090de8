//! Security contexts.

use k8s_openapi::api::core::v1::{
    AppArmorProfile, PodSecurityContext, SeccompProfile, SecurityContext,
    WindowsSecurityContextOptions,
};

use super::formats::{self, Format};
use super::{Unique, checks};
use crate::diagnostic::Code;
use crate::spec::is_default;
use crate::yaml::Place;

const SYSCTL_NAME: Format = Format {
    code: Code::InvalidName,
    longest: 253,
    shape: "a kernel parameter, such as `net.core.somaxconn`",
    matches: |name| {
        name.split(['.', '/']).all(|part| formats::DNS_LABEL.accepts(&part.replace('_', "-")))
    },
};

pub(super) fn pod(context: &PodSecurityContext, at: &Place<'_>) {
    id(context.run_as_user, &at.key("runAsUser"));
    id(context.run_as_group, &at.key("runAsGroup"));
    id(context.fs_group, &at.key("fsGroup"));
    for (group, at) in at.each("supplementalGroups", context.supplemental_groups.iter().flatten()) {
        id(Some(*group), &at);
    }
    checks::strictly_one_of(
        context.fs_group_change_policy.as_ref(),
        &["Always", "OnRootMismatch"],
        &at.key("fsGroupChangePolicy"),
    );
    checks::strictly_one_of(
        context.supplemental_groups_policy.as_ref(),
        &["Merge", "Strict"],
        &at.key("supplementalGroupsPolicy"),
    );
    match context.se_linux_change_policy.as_ref() {
        Some(policy) if policy == "MountOption" => {
            checks::behind_feature_gate("SELinuxMount", &at.key("seLinuxChangePolicy"))
        }
        policy => checks::strictly_one_of(
            policy,
            &["Recursive", "MountOption"],
            &at.key("seLinuxChangePolicy"),
        ),
    }
    let mut names = Unique::new("sysctl");
    for (sysctl, at) in at.each("sysctls", context.sysctls.iter().flatten()) {
        SYSCTL_NAME.require(&sysctl.name, &at.key("name"));
        names.add(&sysctl.name, &at.key("name"));
    }
    profiles(&context.seccomp_profile, &context.app_armor_profile, &context.windows_options, at);
}

pub(super) fn container(context: &SecurityContext, at: &Place<'_>) {
    id(context.run_as_user, &at.key("runAsUser"));
    id(context.run_as_group, &at.key("runAsGroup"));
    // `Unmasked` needs `hostUsers: false`, which a Jenkins spec cannot set.
    checks::strictly_one_of(context.proc_mount.as_ref(), &["Default"], &at.key("procMount"));
    let mut added =
        context.capabilities.iter().flat_map(|capabilities| capabilities.add.iter().flatten());
    if context.allow_privilege_escalation == Some(false) {
        if context.privileged == Some(true) {
            checks::excludes("allowPrivilegeEscalation: false", &at.key("privileged"));
        } else if added.any(|capability| capability == "CAP_SYS_ADMIN") {
            checks::excludes("CAP_SYS_ADMIN", &at.key("allowPrivilegeEscalation"));
        }
    }
    profiles(&context.seccomp_profile, &context.app_armor_profile, &context.windows_options, at);
}

fn id(id: Option<i64>, at: &Place<'_>) {
    checks::within(id, 0..=i32::MAX.into(), at);
}

fn profiles(
    seccomp: &Option<SeccompProfile>,
    app_armor: &Option<AppArmorProfile>,
    windows: &Option<WindowsSecurityContextOptions>,
    at: &Place<'_>,
) {
    const PROFILE_NAME: Format = Format {
        code: Code::InvalidName,
        longest: 4095,
        shape: "a name without spaces around it",
        matches: |name| name.trim() == name,
    };
    if let Some(SeccompProfile { type_, localhost_profile }) = seccomp {
        profile(type_, localhost_profile, formats::RELATIVE_PATH, &at.key("seccompProfile"));
    }
    if let Some(AppArmorProfile { type_, localhost_profile }) = app_armor {
        profile(type_, localhost_profile, PROFILE_NAME, &at.key("appArmorProfile"));
    }
    if windows.as_ref().is_some_and(|options| !is_default(options)) {
        at.key("windowsOptions").error(
            Code::Conflict,
            "the Jenkins Pod runs on Linux, so it takes no `windowsOptions`",
        );
    }
}

fn profile(kind: &str, local: &Option<String>, format: Format, at: &Place<'_>) {
    checks::require_one_of(kind, &["RuntimeDefault", "Localhost", "Unconfined"], &at.key("type"));
    if kind == "Localhost" {
        format.require(formats::text(local), &at.key("localhostProfile"));
    } else if local.is_some() {
        at.key("localhostProfile")
            .error(Code::Conflict, "`localhostProfile` needs `type: Localhost`");
    }
}
