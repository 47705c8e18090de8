//! What the official image of an inbound agent has, beyond the programs of Jenkins' own.

use std::path::Path;

use super::image::{Distribution, find, install, link};

const PROGRAMS: [&str; 6] = ["ssh", "ssh-keygen", "git-lfs", "git-upload-pack", "ps", "openssl"];
pub(super) const HOME: &str = "/home/jenkins";
pub(super) const ENTRY_POINT: &str = "/usr/local/bin/jenkins-agent";

pub(super) fn is_named_by(reference: &str) -> bool {
    reference.contains("jenkins/inbound-agent")
}

impl Distribution {
    pub(super) fn add_the_agent(&self, root: &Path) {
        for program in PROGRAMS {
            link(root, &format!("usr/bin/{program}"), &find(program));
        }
        link(root, "usr/share/jenkins/agent.jar", &self.folder.join("agent.jar"));
        install(
            root,
            &ENTRY_POINT[1..],
            &std::fs::read(self.folder.join("jenkins-agent")).unwrap(),
        );
    }
}
