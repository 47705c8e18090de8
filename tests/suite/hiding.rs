//! No credential of the spec is in anything that jenkube prints, stores or sends.

use jenkube::reconcile::{self, Goal};
use jenkube::{Options, Plans, Snapshot};
use serde_json::{Value, json};

use crate::support::fake_cluster::{FakeCluster, Fault};
use crate::support::*;

const MARKER: &str = "s3cr3t";

const HEAD: &str = "apiVersion: jenkins.io/v1alpha2\nkind: Jenkins\nmetadata: {name: ci}\nspec:\n";
const LINES_WITH_A_CREDENTIAL: [&str; 9] = [
    "  master:\n    containers:\n    - name: jenkins-master\n      env:\n      - name: DB\n        value: PASSWORD_HERE",
    "  master:\n    containers:\n    - name: jenkins-master\n      env:\n      - {name: DB, value: PASSWORD_HERE}",
    "  master:\n    containers:\n    - name: jenkins-master\n      env:\n      - name: JAVA_OPTS\n        value: \"-Da=PASSWORD_HERE\"",
    "  master:\n    containers:\n    - name: jenkins-master\n      args: [--token, PASSWORD_HERE]",
    "  master:\n    annotations:\n      hook: PASSWORD_HERE",
    "  service:\n    annotations: {hook: PASSWORD_HERE}",
    "  master:\n    plugins:\n    - name: a\n      version: '1'\n      downloadURL: https://ci:PASSWORD_HERE@a.example/a",
    "  configurationAsCode:\n    inline:\n      a.yaml: |\n        jenkins:\n          secret: PASSWORD_HERE",
    "  groovyScripts:\n    inline:\n      a.groovy: login('ci', 'PASSWORD_HERE')",
];

/// With `s3cr3t` and `edition` in each place where a credential can be.
fn marked(edition: &str) -> String {
    fixture("credentials.yaml").replace(MARKER, &format!("{MARKER}{edition}"))
}

fn all_forms(planned: &Plans) -> String {
    let forms = [planned.to_text(false), planned.to_markdown(), planned.to_json()];
    format!("{}{planned:?}", forms.concat())
}

fn assert_hidden(text: &str) {
    if let Some(at) = text.find(MARKER) {
        panic!("a credential is shown: {}", &text[at.saturating_sub(200)..text.len().min(at + 40)]);
    }
}

fn installed(file: &str) -> FakeCluster {
    let objects = Value::from(jenkube::convert(&source(file), &Options::default()).manifests);
    let mut cluster = FakeCluster::with(Vec::new());
    assert_eq!(cluster.apply_all(&objects), "");
    cluster
}

#[test]
fn no_plan_shows_one_under_any_baseline() {
    let before = marked("1");
    let live = installed(&before).snapshot();
    let release = Snapshot::from_release(&source(Value::from(manifests(&before)))[0]);
    let without = by_default("").to_string();
    for after in [marked("2"), without] {
        for baseline in [&earlier(&before), &release, &live, &Snapshot::default()] {
            let planned = plans(&after, baseline);
            assert!(planned.plans[0].has_changes());
            assert_hidden(&all_forms(&planned));
        }
        let sources = source(&after);
        let target = reconcile::targets(&sources, &Options::default()).targets.remove(0);
        for goal in [Goal::APPLY, Goal::Converge, Goal::Control, Goal::Purge] {
            assert_hidden(&all_forms(&target.plan(&live, goal)));
        }
    }
}

#[test]
fn showing_values_shows_all_but_the_content_of_a_secret() {
    let shown = plans_with(&options("showValues: true"), marked("2"), &earlier(marked("1")));
    let text = shown.to_text(false);
    for place in ["proxy", "variable", "argument", "casc"] {
        assert!(text.contains(&format!("{MARKER}2{place}")), "{place}: {text}");
    }
    assert!(!all_forms(&shown).contains("2ofsecret"));
}

#[test]
fn no_event_status_notification_or_annotation_has_one() {
    let resource = |edition| yaml(marked(edition).split("\n---\n").next().unwrap());
    let mut cluster = installed(&marked("1"));
    cluster.create(&resource("2")).unwrap();
    // Admission quotes what it refuses.
    cluster.refusal = Some("denied: DB_PASS=s3cr3t2variable and --token=s3cr3t2argument");
    cluster.round(Goal::Control, &resource("2"));
    let refused = cluster.object("Jenkins", "ci")["status"].to_string();
    assert!(refused.contains("denied: DB_PASS=***"), "{refused}");
    cluster.refusal = None;
    cluster.settle(&resource("2"));
    cluster.control(Fault::default());

    assert!(cluster.events.len() == 1 && cluster.sent.len() > 2, "{:?}", cluster.sent);
    let sent = cluster.sent.iter().map(|(_, delivery)| match delivery {
        reconcile::Delivery::Json { body, .. } => body.to_string(),
        other => panic!("{other:?}"),
    });
    let stored = cluster.objects().into_iter().map(|object| {
        let own = |metadata: &Value| {
            let annotations = metadata["annotations"].as_object().cloned().unwrap_or_default();
            Value::from_iter(annotations.into_iter().filter(|(key, _)| key.starts_with("jenkube")))
        };
        let is_state = json::name(&object).starts_with("jenkube-");
        let state = if is_state { &object["data"] } else { &Value::Null };
        let template = &object["spec"]["template"]["metadata"];
        json!([own(&object["metadata"]), own(template), object["status"], state]).to_string()
    });
    assert_hidden(&format!("{refused}{}", json!(cluster.events)));
    sent.chain(stored).for_each(|text| assert_hidden(&text));
}

#[test]
fn no_diagnostic_quotes_one_whichever_character_of_its_line_is_damaged() {
    const TYPED: &str = " \t\n:,-#'\"[]{}&*!|>?%@`\\x";
    // A password of plain letters looks like any other word.
    for password in ["s3cr3tMarker9", "correcthorsebattery"] {
        let (mut refused, mut leaks) = (0, Vec::new());
        for line in LINES_WITH_A_CREDENTIAL {
            let line = line.replace("PASSWORD_HERE", password);
            let inside = line.find(password).unwrap() + 2..line.find(password).unwrap() + 12;
            for at in (line.rfind('\n').unwrap() + 1..=line.len()).filter(|at| !inside.contains(at))
            {
                let (before, after) = line.split_at(at);
                let rest = after.get(1..).unwrap_or_default();
                let inserted = TYPED.chars().map(|it| format!("{before}{it}{after}"));
                let replaced = TYPED.chars().map(|it| format!("{before}{it}{rest}"));
                for damaged in inserted.chain(replaced).chain([format!("{before}{rest}")]) {
                    let file = format!("{HEAD}{damaged}\n");
                    let found = jenkube::validate(&source(&file), &Options::default()).diagnostics;
                    let printed = format!("{found:?}");
                    leaks.extend(printed.contains(&password[2..11]).then_some(printed));
                    refused += usize::from(!found.is_empty());
                }
            }
        }
        assert!(
            leaks.is_empty(),
            "{} leaks:\n{}",
            leaks.len(),
            leaks[..leaks.len().min(5)].join("\n")
        );
        assert!(refused > 5000, "{refused}");
    }
}

#[test]
fn a_config_map_whose_file_lacks_its_bar_is_refused_without_the_value() {
    for (kind, data, place) in [
        ("ConfigMap", "data:\n  a.yaml:\n    password: s3cr3t", "data.a.yaml"),
        ("ConfigMap", "data: {a.yaml: {password: s3cr3t}}", "data.a.yaml"),
        ("ConfigMap", "data:\n  password s3cr3t", "data"),
        ("Secret", "stringData: {pin: 918273}", "stringData.pin"),
    ] {
        let file =
            format!("{HEAD}---\napiVersion: v1\nkind: {kind}\nmetadata: {{name: a}}\n{data}");
        let found = jenkube::validate(&source(&file), &Options::default()).diagnostics;
        assert_eq!((found.len(), found[0].code), (1, "wrong-type"), "{found:?}");
        assert!(found[0].path.ends_with(place) || found[0].path.contains("a.yaml"), "{found:?}");
        assert_hidden(&format!("{found:?}").replace("918273", MARKER));
    }
}

#[test]
fn a_number_is_hidden_unless_its_name_says_that_it_counts_something() {
    let edit = in_jenkins(
        "env: [{name: DB_PW, value: '481516'}, {name: HTTP_PORT, value: '8123'},
               {name: DB_ADMIN, value: '907311'}, {name: poolSize, value: '7654'},
               {name: JAVA_OPTS, value: '-Dvault.code=234200 -XX:MaxRAMPercentage=61.5'}]",
    );
    let text = all_forms(&plans(typical(&edit), &earlier(typical(""))));
    assert!(!text.contains("481516") && !text.contains("234200"), "{text}");
    assert!(!text.contains("907311") && text.contains("7654"), "{text}");
    assert!(text.contains("8123") && text.contains("61.5"), "{text}");
}

#[test]
fn what_is_known_to_be_harmless_is_shown() {
    let edit = in_jenkins(
        "env: [{name: TZ, value: UTC}, {name: WORKERS, value: '12'}, {name: A, value: '$(TZ)'},
               {name: JAVA_OPTS, value: '-Xmx2g -Dhttp.proxyPassword=s3cr3t'}]",
    );
    let text = plans(typical(&edit), &earlier(typical(""))).to_text(false);
    for part in ["UTC", "12", "$(TZ)", "-Xmx2g", "-Dhttp.proxyPassword=(hidden"] {
        assert!(text.contains(part), "{part}: {text}");
    }
}

#[test]
fn a_name_stays_readable_although_a_secret_has_a_part_of_it() {
    let spec = typical(&in_jenkins("envFrom: [{secretRef: {name: jenkins-admin}}]"));
    let mut cluster = FakeCluster::with(Vec::new());
    cluster.add_secret("jenkins-admin", &[("user", "admin")]);
    let sources = source(spec);
    let target = reconcile::targets(&sources, &Options::default()).targets.remove(0);
    let redacted = target.redact(&cluster.snapshot(), "jenkins-admin: no user admin");
    assert_eq!(redacted, "jenkins-admin: no user ***");
}

#[test]
fn a_character_that_reorders_or_breaks_a_line_is_escaped() {
    let mut spec = typical("");
    spec["spec"]["master"]["annotations"]["a"] = "x\u{202e}y\u{2028}z\u{200b}".into();
    let planned = plans_with(&options("showValues: true"), spec, &earlier(typical("")));
    for text in [planned.to_text(false), planned.to_markdown(), planned.to_json()] {
        assert!(
            text.contains("202e") && !text.contains(['\u{202e}', '\u{2028}', '\u{200b}']),
            "{text}"
        );
    }
}

#[test]
fn the_controller_sends_a_secret_only_to_mailgun_and_to_listed_hosts() {
    for (url, listed, sends) in [
        ("https://api.eu.mailgun.net", "", true),
        ("https://mail.example.com", "", false),
        ("https://api.mailgun.net@mail.example.com", "", false),
        ("https://api.mailgun.net.example.com", "", false),
        ("https://mail.example.com", "mail.example.com", true),
    ] {
        let sources = source(typical(&format!(
            "notifications: [{{name: mail, level: info, mailgun: {{apiURL: '{url}', domain: example.com,
               from: a@example.com, recipient: b@example.com,
               apiKeySecretKeySelector: {{secret: {{name: mail}}, key: key}}}}}}]"
        )));
        let mut cluster = FakeCluster::with(Vec::new());
        cluster.add_secret("mail", &[("key", MARKER)]);
        let mut policy = reconcile::ControllerPolicy::default();
        policy.mail_hosts.push(listed.into());
        let targets = policy.targets(&sources).targets;
        let plans = targets.iter().flat_map(|it| it.plan(&cluster.snapshot(), Goal::Control).plans);
        let steps: Vec<_> = plans.flat_map(|plan| steps(&plan)).collect();
        assert_eq!(steps.contains(&"send Jenkins ci".into()), sends, "{url}");
    }
}
