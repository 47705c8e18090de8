//! What restic's official image has: restic, jq and BusyBox.

use std::path::Path;

use super::image::{find, link};

/// Those of BusyBox's programs that jenkube's scripts call.
pub const APPLETS: &str = "awk cat date df find head mv rm sed sh sort sync tail timeout wc";

pub(super) fn is_named_by(reference: &str) -> bool {
    reference.contains("restic/restic")
}

/// `main.sh` needs bash and socat.
pub(super) fn lay_out(root: &Path) {
    for applet in APPLETS.split_whitespace() {
        link(root, &format!("usr/bin/{applet}"), &find("busybox"));
    }
    for program in ["restic", "jq", "bash", "socat"] {
        link(root, &format!("usr/bin/{program}"), &find(program));
    }
    link(root, "usr/lib", Path::new("/usr/lib"));
    link(root, "usr/lib64", Path::new("/usr/lib64"));
    std::fs::create_dir_all(root.join("opt")).unwrap();
    std::fs::write(root.join("passwd"), "root:x:0:0::/root:/bin/sh\n").unwrap();
}
