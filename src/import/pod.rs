//! The Pod around the Jenkins container, and its ServiceAccount.

use serde_json::{Value, json};

use super::configuration::has_plugin;
use super::container::{resources, with_text_value};
use super::draft::Draft;
use super::values::{Section, merge};
use crate::json::{ValueExt, compact};
use crate::spec::layout::RBAC_GROUP;

pub(super) fn pod(root: &Section<'_>, draft: &mut Draft) {
    let controller = root.section("controller");
    let same = [
        "nodeSelector",
        "tolerations",
        "affinity",
        "topologySpreadConstraints",
        "priorityClassName",
        "schedulerName",
        "dnsConfig",
        "hostAliases",
        "shareProcessNamespace",
        "terminationGracePeriodSeconds",
    ];
    draft.copy("master", &controller, &same.map(|key| (key, key)));
    draft.copy("master", &controller, &[("podAnnotations", "annotations")]);
    draft.carry(
        "master.labels",
        with_extra_labels(root, &controller, "podLabels"),
        &controller,
        "podLabels",
    );
    if !controller.flag("enableServiceLinks") {
        draft.write("master.enableServiceLinks", false.into());
    }
    if controller.flag("hostNetworking") {
        draft.set("master.hostNetwork", true);
        draft.set("master.dnsPolicy", "ClusterFirstWithHostNet");
    }
    for name in
        [controller.text("imagePullSecretName"), root.text("serviceAccount.imagePullSecretName")]
    {
        if !name.is_empty() {
            draft.push("master.imagePullSecrets", json!({ "name": name }));
        }
    }
    draft
        .origins
        .push(("master.securityContext".into(), controller.path_of("podSecurityContextOverride")));
    draft.write("master.securityContext", security_context(&controller));

    let first = controller.list("customInitContainers").into_iter().map(with_defaults);
    draft.carry(
        "master.initContainers",
        Value::from_iter(first),
        &controller,
        "customInitContainers",
    );
    for sidecar in controller.list("sidecars.additionalSidecarContainers") {
        let index = draft.get("master.containers").items().len();
        let key = controller.path_of("sidecars.additionalSidecarContainers");
        draft.origins.push((format!("master.containers[{index}]"), key));
        draft.push("master.containers", with_resources(with_defaults(sidecar)));
    }
}

/// The labels that the chart gives each object, by which policies and monitors select.
pub(super) fn common_labels(root: &Section<'_>) -> Value {
    let mut labels = json!({
        "app.kubernetes.io/component": root.text("controller.componentName"),
        "app.kubernetes.io/instance": root.values.release,
        "app.kubernetes.io/name": root.values.chart_name,
    });
    merge(&mut labels, &root.text_map("extraLabels"));
    labels
}

pub(super) fn with_extra_labels(root: &Section<'_>, block: &Section<'_>, key: &str) -> Value {
    let mut labels = common_labels(root);
    merge(&mut labels, &block.text_map(key));
    labels
}

fn security_context(controller: &Section<'_>) -> Value {
    let parts = ["runAsUser", "fsGroup", "fsGroupChangePolicy"];
    if !controller.flag("usePodSecurityContext") {
        for key in parts.into_iter().chain(["podSecurityContextOverride"]) {
            controller.ignored(key, "`controller.usePodSecurityContext` is not set");
        }
        return json!({});
    }
    let chosen = controller.get("podSecurityContextOverride");
    if chosen.is_object() {
        parts
            .into_iter()
            .for_each(|key| controller.ignored(key, "there is a `podSecurityContextOverride`"));
        return chosen;
    }
    let user = controller.number("runAsUser").as_i64().unwrap_or(0);
    let group = controller.number("fsGroup");
    let policy = controller.text("fsGroupChangePolicy");
    if user == 0 || group.is_null() || group == 0 {
        return json!({ "runAsUser": user });
    }
    compact(
        json!({ "runAsUser": user, "runAsNonRoot": true, "fsGroup": group, "fsGroupChangePolicy": policy }),
    )
}

/// With Kubernetes' pull policy, since jenkube's default is `Always` for a tag that is no version.
fn with_defaults(mut container: Value) -> Value {
    let image = container["image"].text().rsplit('/').next().unwrap_or_default();
    let is_pinned = image.contains(':') && !image.ends_with(":latest");
    if is_pinned && container["imagePullPolicy"].is_null() {
        container["imagePullPolicy"] = "IfNotPresent".into();
    }
    for variable in container.get_mut("env").and_then(Value::as_array_mut).into_iter().flatten() {
        *variable = with_text_value(variable.take());
    }
    container
}

fn with_resources(mut container: Value) -> Value {
    if container.is_object() {
        container["resources"] = resources(container["resources"].take());
    }
    container
}

pub(super) fn account(root: &Section<'_>, draft: &mut Draft) {
    let account = root.section("serviceAccount");
    let is_created = account.flag("create");
    let default = if is_created { root.values.full_name.as_str() } else { "default" };
    let name = Some(account.text("name")).filter(|it| !it.is_empty()).unwrap_or(default.into());
    draft.carry("serviceAccount.name", name.as_str(), &account, "name");
    if is_created && name != "default" {
        draft.copy(
            "serviceAccount",
            &account,
            &[("annotations", "annotations"), ("extraLabels", "labels")],
        );
    } else {
        draft.write("serviceAccount.create", false.into());
        for key in ["annotations", "extraLabels"] {
            account.ignored(key, "`serviceAccount.create` is not set");
        }
    }
    if !account.flag("automountServiceAccountToken") {
        draft.write("master.automountServiceAccountToken", false.into());
    }
    let reads_secrets = root.flag("rbac.readSecrets") && *root.peek("rbac.create") != false;
    if reads_secrets != has_plugin("kubernetes-credentials-provider", draft) {
        draft.write("serviceAccount.readSecrets", reads_secrets.into());
    }
    if root.flag("rbac.useOpenShiftNonRootSCC") {
        let rule = json!({
            "apiGroups": ["security.openshift.io"],
            "resources": ["securitycontextconstraints"],
            "resourceNames": ["nonroot", "nonroot-v2"],
            "verbs": ["use"],
        });
        add_role(root, "use-nonroot-scc", rule, draft);
    }
}

/// A Role that Jenkins' own does not cover, bound through `spec.roles`.
fn add_role(root: &Section<'_>, purpose: &str, rule: Value, draft: &mut Draft) {
    let name = format!("{}-{purpose}", root.values.full_name);
    draft.push("roles", json!({ "kind": "Role", "name": name }));
    let version = format!("{RBAC_GROUP}/v1");
    draft.objects.push(json!({ "apiVersion": version, "kind": "Role", "metadata": { "name": name }, "rules": [rule] }));
}
