//! `jenkube render` as a whole process.

use std::fs;
use std::process::Command;

use jenkube_testbed::project_path;

use crate::measure::{Target, jenkube, medians, peak_memory, report, run};
use crate::specs;

const CHART: &str = "{apiVersion: v2, name: floor, version: 1.0.0}";
const OBJECT: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: floor}}";

pub(crate) fn beside_helm() {
    let chart = tempfile::tempdir().unwrap();
    fs::create_dir(chart.path().join("templates")).unwrap();
    fs::write(chart.path().join("Chart.yaml"), CHART).unwrap();
    fs::write(chart.path().join("templates/one.yaml"), OBJECT).unwrap();
    let render = || {
        let mut command = jenkube();
        command.arg("render").arg(project_path("fixtures/specs/typical.yaml"));
        command
    };
    for major in [3, 4] {
        let template = || {
            let helm = std::env::var_os(format!("JENKUBE_TEST_HELM{major}"));
            let mut command = Command::new(helm.expect("`cargo xtask bench` names Helm"));
            command.arg("template").arg(chart.path());
            command
        };
        let [own, helm] = medians(101, [&|| run(&mut render()), &|| run(&mut template())]);
        report("jenkube render", own * 1e3, "ms", Target::None);
        report(&format!("helm {major} template"), helm * 1e3, "ms", Target::None);
        report("  times faster", helm / own, "×", Target::AtLeast(20.0));
        let [own, helm] = [render(), template()].map(|command| {
            let mut peaks = [(); 11].map(|()| peak_memory(&command));
            *peaks.select_nth_unstable_by(5, f64::total_cmp).1
        });
        report("jenkube render", own, "MiB", Target::None);
        report(&format!("helm {major} template"), helm, "MiB", Target::None);
        report("  times smaller", helm / own, "×", Target::AtLeast(5.0));
    }
}

pub(crate) fn fleet() {
    let folder = tempfile::tempdir().unwrap();
    let [small, large] = [1000, 10_000].map(|count| {
        let file = folder.path().join(count.to_string());
        fs::write(&file, specs::fleet(count)).unwrap();
        file
    });
    for format in ["yaml", "json"] {
        let render = |file| {
            let mut command = jenkube();
            command.args(["render", "--output", format]).arg(file);
            command
        };
        let [few, many] = medians(5, [&|| run(&mut render(&small)), &|| run(&mut render(&large))]);
        report(&format!("1,000 specs to {format}"), few * 1e3, "ms", Target::None);
        report(&format!("10,000 specs to {format}"), many * 1e3, "ms", Target::None);
        report("  times as long", many / few, "×", Target::AtMost(12.0));
        report("  peak memory", peak_memory(&render(&large)), "MiB", Target::AtMost(512.0));
    }
}
