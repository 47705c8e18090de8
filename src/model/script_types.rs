//! The types of script that configure Jenkins.

/// A kind of script.
pub(crate) struct ScriptType {
    pub(crate) name: &'static str,
    pub(crate) endings: &'static [&'static str],
    pub(crate) secret_path: &'static str,
}

pub(crate) const BASE: ScriptType =
    ScriptType { name: "base-groovy", endings: &[".groovy"], secret_path: "" };
pub(crate) const CASC: ScriptType = ScriptType {
    name: "user-casc",
    endings: &[".yaml", ".yml"],
    secret_path: "/var/jenkins/configuration-as-code-secrets",
};
pub(crate) const GROOVY: ScriptType = ScriptType {
    name: "user-groovy",
    endings: &[".groovy"],
    secret_path: "/var/jenkins/groovy-scripts-secrets",
};
