//! No credential of the spec is in anything that jenkube prints, stores or sends.

use jenkube::reconcile::{self, Goal};
use jenkube::{Options, Plans, Snapshot};
use serde_json::{Value, json};

use crate::support::fake_cluster::{FakeCluster, Fault};
use crate::support::*;

const MARKER: &str = "s3cr3t";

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
fn no_diagnostic_quotes_one() {
    let file = marked("1");
    let lines = file.lines().filter(|line| line.contains(MARKER) && !line.starts_with('#'));
    for line in lines {
        let broken = file.replace(line, &line.replacen(": ", "x: ", 1));
        let sources = source(&broken);
        let found = jenkube::validate(&sources, &Options::default()).diagnostics;
        assert_hidden(&format!("{found:?}"));
    }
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
