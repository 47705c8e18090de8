//! `jenkube render` as a whole process.

use std::fs;
use std::path::{Path, PathBuf};

use jenkube_testbed::project_path;

use crate::measure::{Budget, built_command, medians, peak_memory, program, report, run};
use crate::specs;

const CHART: &str = "{apiVersion: v2, name: floor, version: 1.0.0}";
const OBJECT: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: floor}}";

/// Copies of both builds, as users install them. The file that a linker has just written starts more slowly.
fn installed_in(folder: &Path) -> [(&'static str, PathBuf); 2] {
    let release = std::env::var_os("JENKUBE_BENCH_STATIC").expect("`cargo xtask bench` builds it");
    [("the static binary", release.into()), ("cargo's build", built_command())].map(
        |(name, built)| {
            fs::copy(built, folder.join(name)).unwrap();
            (name, folder.join(name))
        },
    )
}

pub(crate) fn beside_helm() {
    let folder = tempfile::tempdir().unwrap();
    let chart = folder.path().join("chart");
    fs::create_dir_all(chart.join("templates")).unwrap();
    fs::write(chart.join("Chart.yaml"), CHART).unwrap();
    fs::write(chart.join("templates/one.yaml"), OBJECT).unwrap();
    for (name, jenkube) in installed_in(folder.path()) {
        for major in [3, 4] {
            println!("  {name}, beside Helm {major}");
            let helm = std::env::var_os(format!("JENKUBE_TEST_HELM{major}"));
            compare(&jenkube, helm.expect("`cargo xtask bench` names Helm").as_ref(), &chart);
        }
    }
}

fn compare(jenkube: &Path, helm: &Path, chart: &Path) {
    let with = |path: &Path, subcommand: &str, argument: &Path| {
        let mut command = program(path);
        command.arg(subcommand).arg(argument);
        command
    };
    let render = || with(jenkube, "render", project_path("fixtures/specs/typical.yaml").as_ref());
    let template = || with(helm, "template", chart);
    let [helm, own] = medians(51, [&|| run(&mut template()), &|| run(&mut render())]);
    report("  helm template", helm * 1e3, "ms", Budget::None);
    report("  jenkube render", own * 1e3, "ms", Budget::None);
    report("    times faster", helm / own, "×", Budget::AtLeast(12.0));
    let [own, helm] = [render(), template()].map(|command| {
        let mut peaks = [(); 11].map(|()| peak_memory(&command));
        *peaks.select_nth_unstable_by(5, f64::total_cmp).1
    });
    report("  helm template", helm, "MiB", Budget::None);
    report("  jenkube render", own, "MiB", Budget::None);
    report("    times smaller", helm / own, "×", Budget::AtLeast(4.0));
}

pub(crate) fn fleet() {
    let folder = tempfile::tempdir().unwrap();
    let [small, large] = [1000, 10_000].map(|count| {
        let file = folder.path().join(count.to_string());
        fs::write(&file, specs::fleet(count)).unwrap();
        file
    });
    for (name, jenkube) in installed_in(folder.path()) {
        for format in ["yaml", "json"] {
            println!("  {name}, to {format}");
            let render = |file| {
                let mut command = program(&jenkube);
                command.args(["render", "--output", format]).arg(file);
                command
            };
            let [few, many] =
                medians(3, [&|| run(&mut render(&small)), &|| run(&mut render(&large))]);
            report("  1,000 specs", few * 1e3, "ms", Budget::None);
            report("  10,000 specs", many * 1e3, "ms", Budget::None);
            report("    times as long", many / few, "×", Budget::AtMost(12.0));
            report("    peak memory", peak_memory(&render(&large)), "MiB", Budget::AtMost(512.0));
        }
    }
}
