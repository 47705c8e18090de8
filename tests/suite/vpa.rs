//! Each rule of `spec.vpa`.

use serde_json::Value;

use crate::support::*;
use crate::validation::assert_refused;

fn with_vpa(vpa: &str) -> Value {
    typical(&format!("{{workload: StatefulSet, vpa: {vpa}}}"))
}

/// Each line is "code | path | fields | words that the message must have".
fn check_table(prefix: &str, wrap: fn(&str) -> String, table: &str) {
    for line in table.trim().lines() {
        let [code, path, fields, words] =
            line.split('|').map(str::trim).collect::<Vec<_>>().try_into().unwrap();
        let error = assert_refused(&with_vpa(&wrap(fields)), code, &format!("{prefix}{path}"));
        let said = format!("{} {}", error.message, error.help.unwrap_or_default());
        assert!(words.split(' ').all(|word| said.contains(word)), "{said}");
    }
}

#[test]
fn update_policy() {
    check_table("spec.vpa.updatePolicy", |policy| format!("{{updatePolicy: {policy}}}"), "
        wrong-type    |                          | Auto                             | map Auto
        unknown-value | .updateMode              | {updateMode: Always}             | Always Off Initial Recreate InPlaceOrRecreate InPlace Auto
        missing-field | .updateMode              | {minReplicas: 1}                 | autoscaler refuses
        out-of-range  | .minReplicas             | {updateMode: Initial, minReplicas: 0}  | 0 1
        out-of-range  | .minReplicas             | {updateMode: Initial, minReplicas: -1} | -1
        wrong-type    | .evictionRequirements    | {evictionRequirements: {a: b}}   | list map
        wrong-type    | .evictionRequirements[0] | {updateMode: Initial, evictionRequirements: [cpu]} | map cpu
    ");
}

#[test]
fn eviction_requirements() {
    check_table("spec.vpa.updatePolicy.evictionRequirements[0].", |fields| format!("{{updatePolicy: {{updateMode: Initial, evictionRequirements: [{{{fields}}}]}}}}"), "
        missing-field | resources         | changeRequirement: TargetLowerThanRequests                         | cpu memory
        missing-field | resources         | changeRequirement: TargetLowerThanRequests, resources: []          | cpu memory
        wrong-type    | resources         | changeRequirement: TargetLowerThanRequests, resources: cpu         | list cpu
        unknown-value | resources[1]      | changeRequirement: TargetLowerThanRequests, resources: [cpu, disk] | disk cpu memory
        missing-field | changeRequirement | resources: [cpu]                                                   | TargetHigherThanRequests TargetLowerThanRequests
        unknown-value | changeRequirement | resources: [cpu], changeRequirement: Higher                        | `Higher` TargetLowerThanRequests
    ");
}

#[test]
fn container_policies() {
    let prefix = "spec.vpa.resourcePolicy.containerPolicies";
    check_table(prefix, |policies| format!("{{resourcePolicy: {{containerPolicies: {policies}}}}}"), "
        wrong-type        |                   | {containerName: '*'}                         | list map
        wrong-type        | [0]               | [jenkins-master]                             | map
        missing-field     | [0].containerName | [{mode: Auto}]                               | required
        unknown-reference | [0].containerName | [{containerName: web}]                       | web jenkins-master *
        duplicate-name    | [1].containerName | [{containerName: '*'}, {containerName: '*'}] | twice
    ");
    check_table(&format!("{prefix}[0]."), |fields| format!("{{resourcePolicy: {{containerPolicies: [{{containerName: '*', {fields}}}]}}}}"), "
        unknown-value    | mode                   | mode: Initial                                      | Initial Auto Off
        wrong-type       | controlledResources    | controlledResources: cpu                           | list
        unknown-value    | controlledResources[0] | controlledResources: [gpu]                         | gpu cpu memory
        unknown-value    | controlledValues       | controlledValues: LimitsOnly                       | LimitsOnly RequestsAndLimits RequestsOnly
        conflict         | controlledValues       | mode: 'Off', controlledValues: RequestsOnly        | Off
        wrong-type       | minAllowed             | minAllowed: 1Gi                                    | map 1Gi
        unknown-field    | maxAllowed.storage     | maxAllowed: {storage: 1Gi}                         | storage cpu memory
        invalid-quantity | minAllowed.memory      | minAllowed: {memory: 1GB}                          | 1GB 1Gi
        invalid-quantity | minAllowed.cpu         | minAllowed: {cpu: -1}                              | -1
        out-of-range     | maxAllowed.memory      | minAllowed: {memory: 1Gi}, maxAllowed: {memory: 1G} | `1G` `1Gi`
        invalid-quantity | maxAllowed.cpu         | maxAllowed: {cpu: 1500u}                           | 1500u millicores
        invalid-quantity | maxAllowed.memory      | maxAllowed: {memory: 0.1Ki}                        | 0.1Ki bytes
    ");
}

#[test]
fn a_bare_pod_cannot_be_scaled() {
    let error = assert_refused(&typical("vpa: {}"), "vpa-needs-workload", "spec.vpa");
    assert!(error.help.unwrap().contains("StatefulSet"));
}

#[test]
fn modes_warn_when_deprecated_or_unable_to_evict() {
    for (policy, warnings) in [
        ("updateMode: Auto, minReplicas: 1", &["deprecated"][..]),
        ("updateMode: Recreate", &["vpa-min-replicas"]),
        ("updateMode: InPlaceOrRecreate, minReplicas: 2", &["vpa-min-replicas"]),
        ("", &["vpa-min-replicas"]),
        ("updateMode: Recreate, minReplicas: 1", &[]),
        ("updateMode: Initial", &[]),
        ("updateMode: InPlace", &[]),
    ] {
        let found = diagnostics(with_vpa(&format!("{{updatePolicy: {{{policy}}}}}")));
        assert_eq!(found.iter().map(|found| found.code).collect::<Vec<_>>(), warnings, "{policy}");
    }
}

#[test]
fn an_unquoted_off_is_read_as_meant_and_written_quoted() {
    for typed in ["Off", "false"] {
        let spec = fixture("specs/minimal.yaml")
            + &format!(
                "spec: {{workload: Deployment, vpa: {{updatePolicy: {{updateMode: {typed}}}}}}}"
            );
        let rendered = jenkube::render(&source(spec), &Default::default());
        assert_eq!(rendered.diagnostics, []);
        assert!(rendered.to_yaml().ends_with(
            "    kind: Deployment\n    name: jenkins-ci\n  updatePolicy:\n    updateMode: \"Off\"\n"
        ));
    }
}
