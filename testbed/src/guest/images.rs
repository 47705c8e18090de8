//! Builds images that have the names, paths, user and variables of the official ones, from Debian's
//! packages.

use std::io::{Cursor, Write};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::qemu::UPDATE_CENTER;
use super::registry::Images;
use super::tree::Tree;
use super::{debian, output, variable};
use crate::light_java::JENKINS_VERSION;
use crate::project_path;

pub(super) const CONTROLLER: &str = "registry.test/jenkube:tested";
/// `containerd.toml` names this too.
pub(super) const PAUSE: &str = "registry.test/pause:1";
const PATH: &str =
    "PATH=/opt/java/openjdk/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/// The official Alpine image has these from BusyBox. Debian's BusyBox lacks its `flock`.
const APPLETS: [&str; 6] = ["awk", "find", "grep", "sed", "tar", "xargs"];
const WAR: &str = "usr/share/jenkins/jenkins.war";

/// `real` is the folder of a real Jenkins. Without it, the images have the light one.
pub(super) fn build(scratch: &Path, real: Option<&Path>) -> Images {
    let mut images = Images::default();
    let tree = |name: &str| Tree::new(scratch.join(name));
    let mut layer = |folder: &Path| images.add_layer(archive(folder));

    let base = layer(&debian("image"));
    let mut layers = vec![base.clone()];
    let jenkins = tree("jenkins");
    add_what_every_jenkins_has(&jenkins);
    match real {
        Some(folder) => {
            layers.push(layer(&debian("java")));
            add_real_jenkins(&jenkins, folder);
        }
        None => add_light_jenkins(&jenkins),
    }
    layers.push(layer(&jenkins.root));

    let busybox = tree("busybox");
    APPLETS.iter().for_each(|applet| busybox.link(&format!("usr/bin/{applet}"), "busybox"));
    let busybox = layer(&busybox.root);

    let controller = tree("controller");
    controller.copy_stripped("usr/local/bin/jenkube", &variable("JENKUBE_TEST_BINARY"));
    let controller = layer(&controller.root);

    let name = |suffix| format!("docker.io/jenkins/jenkins:{JENKINS_VERSION}-lts{suffix}");
    let mut layers: Vec<_> = layers.iter().collect();
    images.add_image(&name(""), &layers, &jenkins_settings());
    images.add_image(&name("-jdk21"), &layers, &jenkins_settings());
    layers.push(&busybox);
    images.add_image(&name("-alpine"), &layers, &jenkins_settings());
    // These are the settings of the Dockerfile.
    let settings = json!({ "User": "65532:65532", "Entrypoint": ["jenkube"], "Env": [PATH] });
    images.add_image(CONTROLLER, &[&base, &controller], &settings);
    images.add_image(PAUSE, &[&base], &json!({ "Entrypoint": ["/usr/bin/sleep", "infinity"] }));
    images
}

fn archive(folder: &Path) -> Vec<u8> {
    let options = ["--create", "--file=-", "--owner=0", "--group=0", "--numeric-owner", "."];
    output(Command::new("tar").args(options).current_dir(folder))
}

fn jenkins_settings() -> Value {
    json!({
        "User": "jenkins",
        "Entrypoint": ["/usr/bin/tini", "--", "/usr/local/bin/jenkins.sh"],
        "Env": [
            PATH,
            "JAVA_HOME=/opt/java/openjdk",
            "LANG=C.UTF-8",
            "JENKINS_HOME=/var/jenkins_home",
            "JENKINS_SLAVE_AGENT_PORT=50000",
            "REF=/usr/share/jenkins/ref",
            format!("JENKINS_VERSION={JENKINS_VERSION}"),
            format!("JENKINS_UC=http://{UPDATE_CENTER}"),
            format!("JENKINS_PLUGIN_INFO=http://{UPDATE_CENTER}/plugin-versions.json"),
            // The optimising compiler does not pay for itself under emulation.
            "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        ],
    })
}

fn add_what_every_jenkins_has(tree: &Tree) {
    let users = "root:x:0:0::/root:/bin/bash\njenkins:x:1000:1000::/var/jenkins_home:/bin/bash\n";
    tree.write("etc/passwd", users);
    tree.write("etc/group", "root:x:0:\njenkins:x:1000:\n");
    tree.folder("var/jenkins_home", 0o777);
    tree.folder("usr/share/jenkins/ref/init.groovy.d", 0o755);
    // Debian makes these links when it installs a package, and here it only unpacked them.
    tree.link("usr/bin/sh", "bash");
    tree.link("usr/bin/awk", "mawk");
}

fn add_real_jenkins(tree: &Tree, folder: &Path) {
    for (name, path) in [
        ("jenkins.war", WAR),
        ("jenkins-plugin-manager.jar", "opt/jenkins-plugin-manager.jar"),
        ("jenkins.sh", "usr/local/bin/jenkins.sh"),
        ("jenkins-support", "usr/local/bin/jenkins-support"),
        ("jenkins-plugin-cli.sh", "usr/bin/jenkins-plugin-cli"),
    ] {
        tree.copy(path, &folder.join(name));
    }
    tree.link("opt/java/openjdk", "/usr/lib/jvm/java-21-openjdk-amd64");
}

fn add_light_jenkins(tree: &Tree) {
    let java = std::env::current_exe().unwrap().with_file_name("jenkube-light-java");
    tree.copy_stripped("opt/java/openjdk/bin/java", &java);
    for (name, path) in [
        ("jenkins.sh", "usr/local/bin/jenkins.sh"),
        ("jenkins-plugin-cli.sh", "usr/bin/jenkins-plugin-cli"),
    ] {
        tree.copy(path, Path::new(&project_path(&format!("testbed/stand-in/{name}"))));
    }
    // The start scripts read the version from this archive, and unpack these two libraries.
    let mut war = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in [
        ("META-INF/MANIFEST.MF", format!("Jenkins-Version: {JENKINS_VERSION}\n")),
        ("WEB-INF/lib/groovy-all-2.jar", String::new()),
        ("WEB-INF/lib/version-number-1.jar", String::new()),
    ] {
        war.start_file(name, SimpleFileOptions::default()).unwrap();
        war.write_all(content.as_bytes()).unwrap();
    }
    tree.write(WAR, war.finish().unwrap().into_inner());
}
