//! Builds the stand-in distribution from the Groovy in `testbed/stand-in/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::archive::{self, Entries, jar, stub};
use crate::project_path;

pub(super) const JENKINS_VERSION: &str = "2.568.2";
/// Their classes are part of the stand-in Jenkins.
const PLUGINS: &str = "configuration-as-code git instance-identity job-dsl kubernetes kubernetes-credentials-provider \
    matrix-auth mock-security-realm plain-credentials workflow-aggregator";

pub(super) fn build(scratch: &Path) -> PathBuf {
    let folder = scratch.join("stand-in");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(folder.join("plugins")).unwrap();
    let libraries = ["JENKUBE_TEST_GROOVY_JAR", "JENKUBE_TEST_SNAKEYAML_JAR"].map(|variable| {
        std::env::var(variable).expect("run `cargo xtask test`, which sets the variables")
    });
    let classes = compile(&libraries, &folder.join("classes.jar"));
    let versions = classes.iter().filter(|(name, _)| name.contains("VersionNumber")).cloned();
    let mut war = classes.clone();
    war.push(("WEB-INF/lib/version-number-1.jar".into(), jar(&[], versions.collect())));
    war.push(("WEB-INF/lib/groovy-all-2.jar".into(), fs::read(&libraries[0]).unwrap()));

    // As a container sees them.
    let class_path = libraries.map(|library| format!("/host{library}")).join("\n  ");
    let manifest = |main| {
        [("Main-Class", main), ("Class-Path", &*class_path), ("Jenkins-Version", JENKINS_VERSION)]
    };
    let write = |name: &str, content: &[u8]| fs::write(folder.join(name), content).unwrap();
    write("jenkins.war", &jar(&manifest("standin.Boot"), war));
    write("jenkins-plugin-manager.jar", &jar(&manifest("standin.PluginCli"), classes));
    write("jenkins.sh", include_bytes!("../../stand-in/jenkins.sh"));
    write("jenkins-plugin-cli.sh", include_bytes!("../../stand-in/jenkins-plugin-cli.sh"));
    write("jenkins-support", b"");
    for name in PLUGINS.split_whitespace() {
        // The real one needs it by way of `mailer`.
        let dependencies = if name == "git" { "instance-identity:100" } else { "" };
        write(&format!("plugins/{name}.hpi"), &stub(name, "100", "2.504.3", dependencies));
    }
    folder
}

fn compile(libraries: &[String], output: &Path) -> Entries {
    let sources =
        fs::read_dir(project_path("testbed/stand-in")).unwrap().map(|it| it.unwrap().path());
    let sources = sources.filter(|path| path.extension().is_some_and(|it| it == "groovy"));
    let classes = output.with_extension("");
    let mut groovyc = Command::new("java");
    groovyc.args(["-XX:TieredStopAtLevel=1", "-cp", &libraries.join(":")]);
    groovyc
        .args(["org.codehaus.groovy.tools.FileSystemCompiler", "-d"])
        .arg(&classes)
        .args(sources);
    let mut pack = Command::new("jar");
    pack.arg("cfM").arg(output).arg("-C").arg(&classes).arg(".");
    for mut command in [groovyc, pack] {
        let ran = command.output().expect("a JDK is on PATH");
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    }
    archive::entries(&fs::read(output).unwrap(), |_| true)
}
