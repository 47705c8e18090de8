//! Every injector and platform in `fixtures/mutators`.

use jenkube::{Decision, Rule, Verdict};
use serde_json::{Value, json};

use super::STRICT;
use crate::support::fake_cluster::FakeCluster;
use crate::support::mutators::{MUTATORS, Mutator};
use crate::support::*;

fn installed_under(mutator: &Mutator) -> FakeCluster {
    let mut cluster = FakeCluster::with(vec![mutator.clone()]);
    cluster.settle(&typical(""));
    cluster
}

#[test]
fn each_is_tolerated_without_configuration() {
    for mutator in MUTATORS.iter() {
        let cluster = installed_under(mutator);
        let planned = plans(typical(""), &cluster.snapshot());
        let pod = &planned.plans[0].pod;
        assert_eq!((pod.decision, cluster.pods_created), (Decision::Keep, 1), "{mutator:?}");
        assert!(
            !pod.differences.is_empty()
                && pod.differences.iter().all(|found| found.verdict == Verdict::Tolerated),
            "{mutator:?}"
        );
        assert_snapshot("mutators", &mutator.name, &planned.to_text(false));
    }
}

#[test]
fn an_edit_of_what_each_touches_recreates_once() {
    for mutator in MUTATORS.iter() {
        let mut cluster = installed_under(mutator);
        let spec = merged(&typical(""), &json!({ "spec": mutator.description["edit"] }));
        let pod = cluster.plan(&spec).pod;
        assert_eq!(
            (pod.decision, pod.differences[0].rule),
            (Decision::Recreate, Rule::SpecChanged),
            "{mutator:?}"
        );
        assert_eq!(
            (cluster.settle(&spec).pod.decision, cluster.pods_created),
            (Decision::Keep, 2),
            "{mutator:?}"
        );
    }
}

#[test]
fn in_strict_mode_the_printed_block_covers_all_that_rules_can() {
    for mutator in MUTATORS.iter() {
        let mut cluster = installed_under(mutator);
        let objection = plans(typical(STRICT), &cluster.snapshot());
        assert_eq!(objection.plans[0].pod.decision, Decision::Recreate, "{mutator:?}");
        let text = objection.to_text(false);
        let block: Vec<_> = text
            .lines()
            .skip_while(|line| *line != "  lifecycle:")
            .take_while(|line| !line.is_empty())
            .collect();
        let spec = edited(&typical(STRICT), &block.join("\n"));

        // The rules must hold for the next Pod too, in which generated names differ.
        cluster.remove("Pod", "jenkins-ci");
        cluster.settle(&typical(""));
        let pod = cluster.plan(&spec).pod;
        let left = pod.differences.iter().filter(|found| found.verdict == Verdict::Recreate);
        let uncoverable = mutator.description.get("uncoverable").cloned();
        assert_eq!(
            left.clone().map(|found| found.path.as_str()).collect::<Value>(),
            uncoverable.clone().unwrap_or(json!([])),
            "{mutator:?}"
        );
        assert!(
            left.clone().all(|found| found.note == Some("no ignore rule can cover this change")),
            "{mutator:?}"
        );
        assert_eq!(pod.decision == Decision::Keep, uncoverable.is_none(), "{mutator:?}");
        assert_eq!(text.contains("no ignore rule can cover"), uncoverable.is_some(), "{mutator:?}");
    }
}
