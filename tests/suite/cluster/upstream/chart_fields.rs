//! The real chart's Pod, Services and Roles beside the import's, field by field.
//!
//! The reviewed list of differences is the table in the guide. Each difference needs a row there,
//! and each row a difference.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::process::{Command, Stdio};

use serde::Deserialize;
use serde_json::{Value, json};

use super::data;
use crate::support::json::{items, name};
use crate::support::*;

/// The chart's own values in a file, without the wrapper around them.
fn plain_values(text: &str) -> Value {
    let file = yaml(text);
    let helm = &file["spec"]["source"]["helm"];
    let embedded = helm["values"].as_str().map(yaml).unwrap_or_default();
    let places =
        [&file["jenkins"], &helm["valuesObject"], &embedded, &file["spec"]["values"], &file];
    places.into_iter().find(|it| it.is_object()).unwrap().clone()
}

/// `None` if the chart refuses the values, as it does those with keys of an older chart.
fn helm_template(values: &Value) -> Option<Vec<Value>> {
    let mut helm = Command::new(std::env::var("JENKUBE_TEST_HELM4").unwrap());
    helm.args(["template", "jenkins", "--namespace=ci", "--skip-tests", "--values=-"]);
    helm.arg(std::env::var("JENKUBE_TEST_CHART").unwrap());
    // The chart for which these values were written read the policy under this older key.
    if let Some(policy) = values["controller"]["imagePullPolicy"].as_str() {
        helm.arg(format!("--set=controller.image.pullPolicy={policy}"));
    }
    let mut running =
        helm.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    running.stdin.take().unwrap().write_all(values.to_string().as_bytes()).unwrap();
    let ended = running.wait_with_output().unwrap();
    let complaint = String::from_utf8(ended.stderr).unwrap();
    assert!(ended.status.success() || complaint.contains("jenkins/templates/"), "{complaint}");
    let documents = serde_yaml::Deserializer::from_slice(&ended.stdout);
    ended.status.success().then(|| documents.map(|it| Value::deserialize(it).unwrap()).collect())
}

/// Each scalar by its path. An item of a list goes by its name, and a mount by its path.
fn flatten(path: &str, value: &Value, fields: &mut BTreeMap<String, String>) {
    match value {
        Value::Null => {}
        Value::Object(map) if map.is_empty() && path.ends_with("emptyDir") => {
            fields.insert(path.into(), "{}".into());
        }
        Value::Object(map) => {
            map.iter().for_each(|(key, it)| flatten(&format!("{path}.{key}"), it, fields))
        }
        Value::Array(list) => {
            for (index, item) in list.iter().enumerate() {
                let named = ["mountPath", "name"].iter().find_map(|key| item[key].as_str());
                let id = named
                    .or(item.as_str())
                    .map_or(index.to_string(), |it| it.trim_end_matches('/').into());
                flatten(&format!("{path}[{id}]"), item, fields);
            }
        }
        scalar => {
            drop(fields.insert(path.into(), scalar.as_str().map_or(scalar.to_string(), Into::into)))
        }
    }
}

/// Options count word by word, and permissions verb by verb.
fn fields(all: &[Value]) -> BTreeMap<String, String> {
    let mut pod = find(all, "StatefulSet", "")["spec"]["template"].clone();
    let mut jenkins = pod["spec"]["containers"].as_array_mut().unwrap().remove(0);
    // Of two variables with one name, the container gets the later.
    let by_name = items(&jenkins["env"]).iter().map(|it| (it["name"].to_string(), it.clone()));
    jenkins["env"] = BTreeMap::from_iter(by_name).into_values().collect();
    for variable in jenkins["env"].as_array_mut().unwrap().iter_mut() {
        if variable["name"].as_str().unwrap().ends_with("_OPTS") {
            variable["value"] = variable["value"].as_str().unwrap().split_whitespace().collect();
        }
    }
    let mut fields = BTreeMap::new();
    flatten("jenkins", &jenkins, &mut fields);
    flatten("pod", &pod["spec"], &mut fields);
    flatten("pod", &pod["metadata"], &mut fields);
    for service in all.iter().filter(|it| it["kind"] == "Service") {
        let role = if name(service).ends_with("-agent") { "agentService" } else { "service" };
        flatten(role, &service["spec"], &mut fields);
        flatten(role, &service["metadata"], &mut fields);
    }
    for role in all.iter().filter(|it| it["kind"] == "Role") {
        let is_own =
            role["metadata"]["namespace"] == find(all, "StatefulSet", "")["metadata"]["namespace"];
        let place = if is_own { "role" } else { "agentRole" };
        for rule in items(&role["rules"]) {
            for resource in items(&rule["resources"]) {
                flatten(
                    &format!("{place}[{}]", resource.as_str().unwrap()),
                    &rule["verbs"],
                    &mut fields,
                );
            }
        }
    }
    fields
}

/// What stands in backticks in the first column of the guide's table.
fn reviewed() -> BTreeSet<String> {
    let guide = std::fs::read_to_string(project_path("docs/guides/migrate-from-chart.md")).unwrap();
    let table = guide.split("| Field |").nth(1).unwrap().split("\n\n").next().unwrap();
    let cells = table.lines().skip(2).map(|row| row.split('|').nth(1).unwrap());
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2).map(str::to_owned)).collect()
}

/// A pattern covers all that is below it. One `*` in it stands for any text.
fn covers(pattern: &str, path: &str) -> bool {
    let is_below = |rest: &str| rest.is_empty() || rest.starts_with(['.', '[']);
    match pattern.split_once('*') {
        None => path.strip_prefix(pattern).is_some_and(is_below),
        Some((start, end)) => path.strip_prefix(start).is_some_and(|rest| rest.contains(end)),
    }
}

#[test]
#[ignore = "needs Helm, JENKUBE_TEST_CHART and JENKUBE_TEST_DATA"]
fn real_chart_each_field_is_kept_or_is_in_the_guide() {
    let patterns = reviewed();
    let mut unused = patterns.clone();
    let mut unlisted = BTreeMap::new();
    let mut refused = Vec::new();
    let defaults =
        ("defaults".to_owned(), json!({ "controller": { "numExecutors": 0 } }).to_string());
    for (file, text) in yaml_files(&data("chart-values")).into_iter().chain([defaults]) {
        let values = plain_values(&text);
        let Some(of_the_chart) = helm_template(&values) else {
            refused.push(file);
            continue;
        };
        let imported = jenkube::import(&source(&values), &options("{namespace: ci}"));
        assert_no_errors(&imported.diagnostics);
        // For values of an older chart, the import says which Jenkins it has taken.
        let says_another_image =
            imported.diagnostics.iter().any(|it| it.code == "unknown-jenkins-version");
        let [before, after] = [of_the_chart, manifests(imported.to_yaml())].map(|it| fields(&it));
        for path in before.keys().chain(after.keys()).filter(|it| before.get(*it) != after.get(*it))
        {
            unused.retain(|pattern| !covers(pattern, path));
            let is_said = says_another_image && path == "jenkins.image";
            if !is_said && !patterns.iter().any(|pattern| covers(pattern, path)) {
                let values = format!("{file}: {:?} -> {:?}", before.get(path), after.get(path));
                unlisted.entry(path.clone()).or_insert(values);
            }
        }
    }
    assert!(
        unlisted.is_empty() && unused.is_empty(),
        "not in the guide: {unlisted:#?}\nno difference: {unused:#?}"
    );
    assert_eq!(refused, ["09", "10", "20"]);
}
