//! The files and variables of an official Jenkins image, around this machine's Java and shell.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::{agent_image, archive, stand_in};
use crate::project_path;

const WAR: &str = "usr/share/jenkins/jenkins.war";
/// Programs that Debian's, Alpine's and UBI's images all have; and socat, for `main.sh`.
const PROGRAMS: &str = "awk bash basename cat chmod comm cp cut date dd df dirname env find flock git \
    grep head id join kill ln ls mkdir mktemp mv nohup realpath rm rmdir sed sh sha256sum sleep socat sort \
    stat sync tail tar tee timeout touch tr uname uniq unzip wc xargs printf yes";
/// Bubblewrap reaps processes already, and conda-forge's tini lacks `-s`.
const TINI: &str = "#!/bin/bash\nwhile [[ $1 == -* ]]; do shift; done\nexec \"$@\"\n";

pub(super) const VARIABLES: [(&str, &str); 12] = [
    ("PATH", "/opt/java/openjdk/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"),
    ("JAVA_HOME", "/opt/java/openjdk"),
    ("LANG", "C.UTF-8"),
    ("HOME", "/var/jenkins_home"),
    ("JENKINS_HOME", "/var/jenkins_home"),
    ("JENKINS_VERSION", stand_in::JENKINS_VERSION),
    ("JENKINS_SLAVE_AGENT_PORT", "50000"),
    ("REF", "/usr/share/jenkins/ref"),
    ("JENKINS_UC", "http://updates.svc:18080"),
    ("JENKINS_PLUGIN_INFO", "http://updates.svc:18080/plugin-versions.json"),
    // Where no API server can be reached, the credentials provider would hold the boot up for 18 s.
    ("KUBERNETES_REQUEST_RETRY_BACKOFFLIMIT", "0"),
    // A test is too short for the optimising compiler to pay.
    ("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"),
];

/// Jenkins, the plugin tool, the image's scripts and the plugins. `docs/internals/development.md` has its layout.
pub struct Distribution {
    pub(super) folder: PathBuf,
    /// False for the stand-in.
    pub is_real: bool,
}

impl Distribution {
    /// The one that `JENKUBE_TEST_JENKINS` names, or else the stand-in, which is built in `scratch`.
    pub fn get(scratch: &str) -> &'static Self {
        static CHOSEN: OnceLock<Distribution> = OnceLock::new();
        CHOSEN.get_or_init(|| match std::env::var_os("JENKUBE_TEST_JENKINS") {
            Some(folder) => Self { folder: fs::canonicalize(folder).unwrap(), is_real: true },
            None => Self { folder: stand_in::build(Path::new(scratch)), is_real: false },
        })
    }

    pub(super) fn plugins(&self) -> impl Iterator<Item = Vec<u8>> {
        let archives = fs::read_dir(self.folder.join("plugins")).unwrap();
        archives.map(|archive| fs::read(archive.unwrap().path()).unwrap())
    }

    pub(super) fn lay_out(&self, root: &Path, reference: &str) {
        let link = |path: &str, target: &Path| link(root, path, target);
        for program in PROGRAMS.split_whitespace() {
            link(&format!("usr/bin/{program}"), &find(program));
        }
        link("usr/lib", Path::new("/usr/lib"));
        link("usr/lib64", Path::new("/usr/lib64"));
        link("opt/java/openjdk", find("java").ancestors().nth(2).unwrap());
        link("opt/jenkins-plugin-manager.jar", &self.folder.join("jenkins-plugin-manager.jar"));
        link(WAR, &self.folder.join("jenkins.war"));
        // A mount needs its folder, since the image's files are read-only here.
        for folder in ["init.groovy.d", "plugins"] {
            fs::create_dir_all(root.join("usr/share/jenkins/ref").join(folder)).unwrap();
        }
        let install = |path: &str, script: &[u8]| install(root, path, script);
        let is_debian = !reference.contains("alpine") && !reference.contains("rhel");
        install(if is_debian { "usr/bin/tini" } else { "usr/sbin/tini" }, TINI.as_bytes());
        for (name, path) in [
            ("jenkins.sh", "usr/local/bin/jenkins.sh"),
            ("jenkins-support", "usr/local/bin/jenkins-support"),
            ("jenkins-plugin-cli.sh", "usr/bin/jenkins-plugin-cli"),
        ] {
            install(path, &fs::read(self.folder.join(name)).unwrap());
        }
        let is_agent = agent_image::is_named_by(reference);
        if is_agent {
            self.add_the_agent(root);
        } else if self.is_real {
            // The official images have it too. The stand-in never clones, and so goes without.
            link("usr/bin/ssh", &find("ssh"));
        }
        let home = if is_agent { agent_image::HOME } else { "/var/jenkins_home" };
        fs::write(root.join("passwd"), format!("jenkins:x:1000:1000::{home}:/bin/bash\n")).unwrap();
    }

    pub(super) fn relabel(&self, root: &Path, version: &str) {
        let is_needed =
            |name: &str| name.contains("/groovy-all-") || name.contains("/version-number-");
        let libraries =
            archive::entries(&fs::read(self.folder.join("jenkins.war")).unwrap(), is_needed);
        fs::remove_file(root.join(WAR)).unwrap();
        fs::write(root.join(WAR), archive::jar(&[("Jenkins-Version", version)], libraries))
            .unwrap();
    }
}

/// Links a path of the image to a file of this machine.
pub(super) fn link(root: &Path, path: &str, target: &Path) {
    fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    symlink(Path::new("/host").join(target.strip_prefix("/").unwrap()), root.join(path)).unwrap();
}

pub(super) fn install(root: &Path, path: &str, script: &[u8]) {
    fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    fs::write(root.join(path), script).unwrap();
    fs::set_permissions(root.join(path), fs::Permissions::from_mode(0o755)).unwrap();
}

pub(super) fn mount(bwrap: &mut Command, root: &Path, is_agent: bool) {
    bwrap.args(["--ro-bind", "/", "/host"]);
    if is_agent {
        // The rest of its `/etc` is its own, so that a volume can be mounted there.
        bwrap.args(["--ro-bind", "/etc/ssl", "/etc/ssl", "--dir", agent_image::HOME]);
    } else {
        bwrap.args(["--ro-bind", "/etc", "/etc"]);
    }
    // A Java from conda-forge finds its fonts by their absolute path.
    let tools = Path::new(&project_path("")).canonicalize().unwrap().join(".tools");
    bwrap.arg("--ro-bind-try").arg(&tools).arg(&tools);
    for (source, target) in [("usr", "/usr"), ("opt", "/opt"), ("passwd", "/etc/passwd")] {
        bwrap.arg("--ro-bind").arg(root.join(source)).arg(target);
    }
    for (target, link) in
        [("usr/bin", "/bin"), ("usr/sbin", "/sbin"), ("host/lib", "/lib"), ("host/lib64", "/lib64")]
    {
        bwrap.args(["--symlink", target, link]);
    }
}

/// The file behind a program on this machine's `PATH`.
pub(super) fn find(program: &str) -> PathBuf {
    let search_path = std::env::var_os("PATH").unwrap();
    let found =
        std::env::split_paths(&search_path).find_map(|it| it.join(program).canonicalize().ok());
    found.unwrap_or_else(|| panic!("{program} is not on PATH: run `cargo xtask test`"))
}
