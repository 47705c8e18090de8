//! The command as a user runs it: streams, formats and exit codes.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

const TYPICAL: &str = "specs/typical.yaml";

struct Run {
    code: i32,
    stdout: String,
    stderr: String,
}

fn command(line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_jenkube"));
    command
        .args(line.split_whitespace())
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures"));
    command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").env("KUBECONFIG", "no-such-file");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn finish(command: &mut Command, input: &str) -> Run {
    let mut child = command.spawn().unwrap();
    // A command that fails early does not read its input.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run {
        code: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

fn run(line: &str, input: &str) -> Run {
    finish(&mut command(line), input)
}

fn typical() -> String {
    fs::read_to_string(format!("{}/../fixtures/{TYPICAL}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn flags_reach_the_core() {
    let line = "render specs/minimal.yaml -n team --workload statefulset --order uninstall -o json";
    let list: Value = serde_json::from_str(&run(line, "").stdout).unwrap();
    let first_kinds = [0, 2].map(|index| &list["items"][index]["kind"]);
    assert_eq!(
        json!([list["kind"], first_kinds, list["items"][0]["metadata"]["namespace"]]),
        json!(["List", ["Service", "StatefulSet"], "team"])
    );
    assert_ne!(
        run("render - --cluster-domain k8s.example", &typical()).stdout,
        run("render -", &typical()).stdout
    );
    assert_eq!(
        run("render - --lenient", &(typical() + "  unheardOf: 1\n")).stdout,
        run("render -", &typical()).stdout
    );
}

#[test]
fn sort_restores_the_order_that_render_gives() {
    let uninstall = run(&format!("render {TYPICAL} --order uninstall"), "").stdout;
    assert_eq!(run("sort -", &uninstall).stdout, run(&format!("render {TYPICAL}"), "").stdout);
}

#[test]
fn convert_schema_and_crd_print_documents() {
    assert!(
        run("convert specs/v1alpha1.yaml", "")
            .stdout
            .starts_with("---\napiVersion: jenkins.io/v1alpha2\n")
    );
    assert!(run("crd", "").stdout.contains("name: jenkins.jenkins.io\n"));
    assert_eq!(
        serde_json::from_str::<Value>(&run("schema", "").stdout).unwrap()["properties"]["kind"]["const"],
        "Jenkins"
    );
}

#[test]
fn a_mistake_is_underlined_on_standard_error() {
    let failed = run("render -", &typical().replace("image:", "imgae:"));
    let expected = "\
error[unknown-field]: unknown field `imgae`
  --> <stdin>:14:9
   |
14 |         imgae: jenkins/jenkins:2.528.3-lts
   |         ^^^^^ spec.master.containers[0].imgae
   |
   = help: did you mean `image`?

";
    assert_eq!((failed.code, &*failed.stdout, &*failed.stderr), (1, "", expected));
}

#[test]
fn validate_prints_json_on_standard_output() {
    let failed = run("validate -o json invalid/mistakes.yaml", "");
    let first = serde_json::from_str::<Value>(&failed.stdout).unwrap()["diagnostics"][0].take();
    assert_eq!((failed.code, &*failed.stderr), (1, ""));
    assert_eq!(
        json!([first["file"], first["line"], first["column"], first["code"]]),
        json!(["invalid/mistakes.yaml", 6, 13, "unknown-value"])
    );
    let clean = run(&format!("validate -o json {TYPICAL}"), "");
    assert_eq!((clean.code, &*clean.stdout), (0, "{\n  \"diagnostics\": []\n}\n"));
}

#[test]
fn exit_codes_tell_the_outcomes_apart() {
    let from = format!("plan - --from {TYPICAL}");
    let checked = format!("{from} --exit-code");
    for (line, input, code) in [
        (&*checked, &*typical(), 0),
        (&checked, &(typical() + "  service: {port: 80}\n"), 3),
        (&checked, &typical().replace("Oslo", "Rome"), 4),
        (&from, &typical().replace("Oslo", "Rome"), 0),
        (&checked, "kind: [", 1),
        ("render no-such-file", "", 1),
        ("render ../src/plan", "", 1),
        ("convert -", "", 1),
        ("render -", "\0\u{1}", 1),
        ("validate invalid/broken-documents.yaml", "", 1),
        ("plan specs/minimal.yaml --live - ", "{", 1),
        ("plan specs/minimal.yaml", "", 1),
        ("apply invalid/mistakes.yaml", "", 1),
        ("plugins verify specs/minimal.yaml --plugins -", "[]", 1),
        ("plan specs/minimal.yaml --plugins -", "[]", 2),
        ("apply specs/minimal.yaml --timeout soon", "", 2),
        ("completions bash", "", 0),
        ("plan - --live -", "", 2),
        ("render", "", 2),
    ] {
        let outcome = run(line, input);
        assert_eq!(outcome.code, code, "{line}: {}", outcome.stderr);
        assert_eq!(
            outcome.stderr.starts_with("error"),
            matches!(code, 1 | 2),
            "{line}: {}",
            outcome.stderr
        );
    }
}

#[test]
fn plans_come_in_three_formats() {
    let demo = "plan demo/jenkins.yaml --live demo/live.yaml";
    assert!(run(demo, "").stdout.starts_with("Jenkins build/ci will restart"));
    assert!(run(&format!("{demo} -o markdown"), "").stdout.starts_with("### Jenkins build/ci"));
    let planned: Value =
        serde_json::from_str(&run(&format!("{demo} -o json --plugins -"), "[]").stdout).unwrap();
    assert_eq!(
        json!([
            planned["plans"][0]["pod"]["decision"],
            planned["plans"][0]["plugins"][0]["status"]
        ]),
        json!(["recreate", "missing"])
    );
}

#[test]
fn colour_can_be_forced_and_no_color_wins() {
    let is_colored = |variables: &[(&str, &str)]| {
        let outcome = finish(
            command("plan demo/jenkins.yaml --live demo/live.yaml").envs(variables.iter().copied()),
            "",
        );
        outcome.stdout.contains('\x1b')
    };
    assert!(!is_colored(&[]));
    assert!(is_colored(&[("CLICOLOR_FORCE", "1")]));
    assert!(!is_colored(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let outcome = finish(command("render -").stdout(writer), &typical());
    assert_eq!((outcome.code, &*outcome.stderr), (0, ""));
}

#[test]
fn the_way_of_applying_and_showing_values_reach_the_core() {
    let inline = typical() + "  configurationAsCode: {inline: {a.yaml: 'note: private'}}\n";
    let inline = inline + "  groovyScripts: {inline: {a.groovy: 'println 1'}}\n";
    let plan = |flags| run(&format!("plan - --from {TYPICAL} --exit-code {flags}"), &inline);
    assert_eq!([plan("").code, plan("--applied-with manifests").code], [3, 4]);
    assert!(
        !plan("").stdout.contains("private") && plan("--show-values").stdout.contains("private")
    );
    let empty = run(&format!("plan {TYPICAL} --live -"), "");
    assert!(empty.code == 1 && empty.stderr.contains("is empty"), "{}", empty.stderr);
}

/// Each input is read or refused; the kernel ends the command at 256 MiB.
#[cfg(target_os = "linux")]
#[test]
fn no_input_takes_more_than_the_stated_memory() {
    let config_map = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, x: ";
    let level =
        |level: usize| format!("l{level}: &l{level} [{}],", format!("*l{},", level - 1).repeat(9));
    let aliases = |levels| (1..=levels).map(level).collect::<String>();
    for input in [
        format!("{config_map}{{l0: &l0 {{a: b}}, {}}}}}", aliases(5)),
        format!("{config_map}{{l0: &l0 {{a: b}}, {}}}}}", aliases(9)),
        format!("{config_map}[{}]}}", "1,".repeat(8_000_000)),
        format!("{config_map}[{}]}}", "{a: 1},".repeat(100_000)),
        format!("{config_map}{}}}", "a".repeat(21 << 20)),
        "---\n".repeat(4_000_000),
    ] {
        let mut capped = Command::new("prlimit");
        capped.args(["--data=268435456", env!("CARGO_BIN_EXE_jenkube"), "render", "-"]);
        capped.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let outcome = finish(&mut capped, &(typical() + &input));
        let is_refused = outcome.code == 1 && outcome.stderr.contains("limit");
        assert!(outcome.code == 0 || is_refused, "{}: {:.300}", &input[..99], outcome.stderr);
    }
}
