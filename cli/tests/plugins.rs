//! `plugins lock` and `plugins audit`, with catalogs from files and from a server on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

use flate2::write::GzEncoder;

const CATALOG: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/catalog/update-center.json");
const SPEC: &str = "# ours\napiVersion: jenkins.io/v1alpha2\nkind: Jenkins\nmetadata: {name: ci}\n";

/// The exit code, and all that was printed.
fn run(arguments: &[&str]) -> (i32, String) {
    let output =
        Command::new(env!("CARGO_BIN_EXE_jenkube")).args(arguments).env_clear().output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

/// Answers one request, and returns its URL.
fn serve(status: &'static str, body: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://me:hunter2@{}/catalog.json", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut connection, _) = listener.accept().unwrap();
        BufReader::new(&connection).lines().map(Result::unwrap).find(String::is_empty);
        write!(connection, "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
        connection.write_all(&body).unwrap();
    });
    url
}

#[test]
fn lock_prints_or_writes_and_leaves_the_file_alone_when_it_fails() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("ci.yaml").display().to_string();
    fs::write(&file, SPEC).unwrap();
    let (code, locked) = run(&["plugins", "lock", &file, "--catalog", CATALOG]);
    assert!(
        code == 0 && locked.starts_with(SPEC) && locked.contains("name: git-client"),
        "{locked}"
    );

    let (code, refusal) =
        run(&["plugins", "lock", &file, "--write", "--catalog", &serve("404 Not Found", vec![])]);
    assert!(code == 1 && refusal.contains("404") && !refusal.contains("hunter2"), "{refusal}");
    assert_eq!(
        run(&["plugins", "lock", &file, "-w", "--catalog", CATALOG, "--jenkins-version", "2.100"])
            .0,
        1
    );
    assert_eq!(run(&["plugins", "lock", "-", "--write"]).0, 2);
    assert_eq!(fs::read_to_string(&file).unwrap(), SPEC);

    let mut packed = GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(&fs::read(CATALOG).unwrap()).unwrap();
    let url = serve("200 OK", packed.finish().unwrap());
    let write = || run(&["plugins", "lock", &file, "--write", "--catalog", &url]);
    assert!(matches!(write(), (0, note) if note.starts_with("The pins are in")));
    assert_eq!(fs::read_to_string(&file).unwrap(), locked);
}

#[test]
fn audit_and_validate_fail_on_a_warning_that_matches() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("ci.yaml").display().to_string();
    for (version, code, words) in
        [("1.10", 1, "ci: timestamper 1.10: TEST-1"), ("1.30", 0, "No security warning")]
    {
        let plugins = format!(
            "{{latestPlugins: false, plugins: [{{name: timestamper, version: '{version}'}}]}}"
        );
        fs::write(
            &file,
            format!("{SPEC}spec: {{validateSecurityWarnings: true, master: {plugins}}}"),
        )
        .unwrap();
        let audit = run(&["plugins", "audit", &file, "--catalog", CATALOG]);
        assert!(audit.0 == code && audit.1.starts_with(words), "{audit:?}");
        assert_eq!(run(&["validate", &file, "--catalog", CATALOG]).0, code);
    }
}

#[test]
fn upgrade_writes_the_file_and_prints_what_moved() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("ci.yaml").display().to_string();
    fs::write(&file, format!("{SPEC}spec: {{master: {{plugins: ['timestamper:1.10']}}}}\n"))
        .unwrap();
    let upgrade = || {
        run(&["plugins", "lock", "--upgrade", &file, "-w", "-o", "markdown", "--catalog", CATALOG])
    };
    let (code, summary) = upgrade();
    assert!(code == 0 && summary.contains("| timestamper | 1.10 | 1.30 | TEST-1 |"), "{summary}");
    assert!(fs::read_to_string(&file).unwrap().contains("timestamper:1.30"));
    assert_eq!(upgrade(), (0, "### Jenkins ci: no plugin moves\n".into()));
}

#[test]
fn a_space_after_upgrade_gets_a_tip() {
    let has_tip = |rest: &[&str]| {
        let (code, message) = run(&[&["plugins", "lock"], rest].concat());
        assert_eq!(code, 2, "{message}");
        message.contains("write `--upgrade=git,job-dsl`")
    };
    assert!(has_tip(&["--upgrade", "git", "ci.yaml"]));
    assert!(has_tip(&["ci.yaml", "--upgrade", "git"]));
    assert!(!has_tip(&["ci.yaml", "git"]));
    assert!(!has_tip(&["ci.yaml", "--upgrade", "--wirte"]));
}
