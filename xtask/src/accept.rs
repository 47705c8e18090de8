//! `cargo xtask accept`: the acceptance suite, on the user's cluster or on a node in QEMU.

use std::env;
use std::fs;

use anyhow::{Context, Result, bail, ensure};

use crate::shell::{Shell, target_directory};
use crate::test::OPTIMISED;
use crate::{debian, tools};

const BINARY: &str = "JENKUBE_TEST_BINARY";
const JENKINS: &str = "JENKUBE_TEST_JENKINS";
/// The packages of the guest's own disk.
const NODE: &str = "base-files base-passwd bash busybox-static containerd containernetworking-plugins \
    coreutils findutils linux-image-cloud-amd64 mount runc util-linux";
/// The packages of the images' first layer, which are those that jenkube's scripts call.
const IMAGE: &str = "base-files bash busybox coreutils findutils grep libgcc-s1 mawk sed tar tini \
    unzip util-linux";
/// The packages that a real Jenkins needs besides. It does not boot without a font.
const JAVA: &str =
    "base-files fonts-dejavu-core libfontconfig1 libharfbuzz0b openjdk-21-jre-headless";

#[derive(Default)]
struct Options<'a> {
    context: Option<&'a str>,
    image: Option<&'a str>,
    /// The rest, which goes to the test program.
    filters: Vec<&'a str>,
}

pub(crate) fn run(shell: Shell, arguments: &[&str]) -> Result<()> {
    let options = parse(arguments)?;
    let programs = tools::install(&shell, "tests")?;
    let mut shell = tools::for_building(shell)?.with_programs(programs);
    let packages = ["--locked", OPTIMISED, "--package=jenkube-cli", "--package=jenkube-testbed"];
    shell.run("cargo", &[&["build"][..], &packages, &["--bins", "--test=accept"]].concat())?;
    let programs = target_directory()?.join("debug");
    let binary = env::var_os(BINARY).map_or(programs.join("jenkube"), Into::into);
    let binary = fs::canonicalize(binary).with_context(|| format!("{BINARY} names no file"))?;
    shell = shell.with_variable(BINARY, binary);

    let mut test = [&["test"][..], &packages, &["--test=accept", "--", "--ignored"]].concat();
    test.extend(&options.filters);
    let Some(context) = options.context else {
        let guest = programs.join("jenkube-guest");
        // The guest has one processor, and a second test would make the first one's probes fail.
        let command = [&["cargo"][..], &test, &["--test-threads=1"]].concat();
        return with_guest_files(shell)?.run(&guest.to_string_lossy(), &command);
    };
    match options.image {
        Some(image) => shell = shell.with_variable("JENKUBE_TEST_IMAGE", image),
        None => {
            eprintln!("note: no --image names jenkube's image, so the controller is left out");
            test.extend(["--skip", "::controller::"]);
        }
    }
    shell.with_variable("JENKUBE_TEST_CONTEXT", context).run("cargo", &test)
}

fn parse<'a>(arguments: &[&'a str]) -> Result<Options<'a>> {
    let mut options = Options::default();
    let mut arguments = arguments.iter().copied();
    while let Some(argument) = arguments.next() {
        match argument {
            "--context" => {
                options.context = Some(arguments.next().context("--context needs a name")?)
            }
            "--image" => options.image = Some(arguments.next().context("--image needs a name")?),
            "--" => options.filters.extend(&mut arguments),
            _ if argument.starts_with('-') => bail!("unknown option {argument}"),
            _ => options.filters.push(argument),
        }
    }
    ensure!(options.context.is_some() || options.image.is_none(), "--image needs --context");
    Ok(options)
}

/// Unpacks what the guest and its images are made of.
fn with_guest_files(mut shell: Shell) -> Result<Shell> {
    for (program, package) in [("qemu-system-x86_64", "qemu-system-x86"), ("mke2fs", "e2fsprogs")] {
        shell.find(program).with_context(|| {
            format!("the guest needs `{program}` on PATH: run `apt-get install {package}`")
        })?;
    }
    let node = debian::unpack(&shell, "node", NODE)?;
    let kubelet = shell.find("kubelet").context("the test tools lack the kubelet")?;
    fs::copy(kubelet, node.join("usr/bin/kubelet"))?;
    debian::unpack(&shell, "image", IMAGE)?;
    if let Some(folder) = env::var_os(JENKINS) {
        let folder =
            fs::canonicalize(folder).with_context(|| format!("{JENKINS} names no folder"))?;
        debian::unpack(&shell, "java", JAVA)?;
        shell = shell.with_variable(JENKINS, folder);
    } else {
        eprintln!("note: {JENKINS} is not set, so the light Jenkins takes Java's place");
    }
    Ok(shell.with_variable("JENKUBE_TEST_DEBIAN", tools::directory("debian")))
}
