//! The Pod's labels, annotations and spec, from the intent alone.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{EnvVar, HostAlias, Probe, VolumeMount};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::{Value, json};

use super::{java_options, restic};
use crate::json::{compact_map, digest, is_blank, to_json, to_value};
use crate::model::intent::{Intent, pod_digest};
use crate::model::ports::jenkins_ports;
use crate::model::script_types::CASC;
use crate::model::volumes;
use crate::pod::normalize::normalized;
use crate::spec::layout::{
    CASC_SECRETS_ENV, COPY_LOG_ENV, HOME_VOLUME, HTTP_PORT, Layout, PLUGINS_DIGEST_ENV,
    ROLLBACK_ENV,
};
use crate::spec::{Container, Listeners, Workload, is_default};
use crate::validate::ValidJenkins;

/// The Pod of one Jenkins. It is rendered once, and then used by each manifest and plan.
pub(crate) struct PodTemplate {
    /// Without the record.
    pub(crate) value: Value,
    /// The intent as the Pod's annotation holds it.
    pub(crate) record: String,
}

impl PodTemplate {
    pub(crate) fn of(jenkins: &ValidJenkins) -> Self {
        let value = template(&jenkins.intent, &jenkins.layout, jenkins.workload);
        let digest = pod_digest(normalized(value.clone()));
        Self { value, record: jenkins.record.with_pod(&digest) }
    }
}

/// The Pod template, without its intent record.
pub(crate) fn template(intent: &Intent, layout: &Layout, workload: Workload) -> Value {
    let master = &intent.master;
    let (mut volumes, mut mounts): (Vec<_>, Vec<_>) =
        volumes::built_in(intent, layout).into_iter().unzip();
    mounts.extend(volumes::hook(intent));
    volumes.extend(master.volumes.iter().cloned());
    let containers = master.containers.iter().map(|declared| {
        without_zero_requests(if declared.is_jenkins() {
            to_value(&jenkins_container(declared, intent, &mounts))
        } else {
            in_the_same_folder(declared, intent)
        })
    });
    let init_containers = master.init_containers.iter().map(|it| in_the_same_folder(it, intent));
    let mut labels = master.labels.clone();
    labels.extend(layout.selector());
    // Server-side apply refuses a repeated or empty name, which the operator lets through.
    let mut seen = BTreeSet::new();
    let pull_secrets = master
        .image_pull_secrets
        .iter()
        .filter(|secret| !secret.name.is_empty() && seen.insert(secret.name.as_str()));
    // A sidecar that stayed down would keep the Pod, and so Jenkins, out of its Services for ever.
    let has_sidecar = master.containers.len() > 1;
    let restart_policy = if workload == Workload::Pod && !has_sidecar { "Never" } else { "Always" };
    let account = match intent.service_account.as_str() {
        "" => layout.account(),
        chosen => chosen.into(),
    };
    let flag = |is_set: bool| to_value(&is_set.then_some(true));
    let mut spec = compact_map([
        ("serviceAccountName", account.into()),
        ("restartPolicy", restart_policy.into()),
        ("terminationGracePeriodSeconds", master.grace_period().into()),
        ("containers", containers.collect()),
        ("volumes", to_value(&volumes)),
        ("nodeSelector", to_value(&master.node_selector)),
        ("securityContext", to_value(&master.security_context)),
        ("imagePullSecrets", pull_secrets.map(to_value).collect()),
        ("tolerations", to_value(&master.tolerations)),
        ("hostAliases", to_value(&merge_by_address(&master.host_aliases))),
        ("priorityClassName", to_value(&master.priority_class_name)),
        ("initContainers", init_containers.collect()),
        ("affinity", to_value(&master.affinity)),
        ("topologySpreadConstraints", to_value(&master.topology_spread_constraints)),
        ("schedulerName", to_value(&master.scheduler_name)),
        ("runtimeClassName", to_value(&master.runtime_class_name)),
        ("dnsPolicy", to_value(&Some(master.dns_policy).filter(|policy| !is_default(policy)))),
        ("dnsConfig", to_value(&master.dns_config)),
        ("automountServiceAccountToken", master.automount_service_account_token.into()),
        ("enableServiceLinks", master.enable_service_links.into()),
        ("hostNetwork", flag(master.host_network)),
        ("hostPID", flag(master.host_pid)),
        ("hostIPC", flag(master.host_ipc)),
        ("hostUsers", master.host_users.into()),
        ("shareProcessNamespace", flag(master.share_process_namespace)),
        ("setHostnameAsFQDN", flag(master.set_hostname_as_fqdn)),
        ("nodeName", master.node_name.as_str().into()),
        ("os", to_value(&master.os)),
        ("readinessGates", to_value(&master.readiness_gates)),
        ("schedulingGates", to_value(&master.scheduling_gates)),
        ("resourceClaims", to_value(&master.resource_claims)),
        ("resources", to_value(&master.resources)),
    ]);
    restic::add_restore(intent, layout, &mut spec);
    if master.host_network {
        publish_ports(&mut spec);
    }
    let metadata = compact_map([
        ("labels", to_value(&labels)),
        ("annotations", to_value(&master.annotations)),
    ]);
    compact_map([("metadata", metadata), ("spec", spec)])
}

/// A container that mounts the home sees the folder that Jenkins sees, unless it names its own.
fn in_the_same_folder(declared: &Container, intent: &Intent) -> Value {
    let mut container = to_value(declared);
    let mounts = container.get_mut("volumeMounts").and_then(Value::as_array_mut);
    for mount in mounts.into_iter().flatten().filter(|mount| mount["name"] == HOME_VOLUME) {
        let has_own = !is_blank(&mount["subPath"]) || !is_blank(&mount["subPathExpr"]);
        if !has_own && !intent.home_sub_path.is_empty() {
            mount["subPath"] = intent.home_sub_path.as_str().into();
        }
    }
    container
}

/// Those are how a spec declines the default resources. A LimitRange would refuse them.
fn without_zero_requests(mut container: Value) -> Value {
    if container["resources"] == json!({ "requests": { "cpu": "0", "memory": "0" } }) {
        container.as_object_mut().map(|fields| fields.remove("resources"));
    }
    container
}

/// As the API server does for a Pod on the node's network.
fn publish_ports(spec: &mut Value) {
    for list in ["containers", "initContainers"] {
        for container in spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            for port in
                container.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten()
            {
                port["hostPort"] = port["containerPort"].clone();
            }
        }
    }
}

fn jenkins_container(declared: &Container, intent: &Intent, mounts: &[VolumeMount]) -> Container {
    let listeners = declared.listeners();
    let moved = |probe: &Option<Probe>| probe.clone().map(|probe| following(probe, &listeners));
    let liveness_probe = moved(&declared.liveness_probe);
    Container {
        env: env(declared, intent),
        ports: jenkins_ports(declared),
        volume_mounts: [mounts, &declared.volume_mounts].concat(),
        startup_probe: moved(&declared.startup_probe)
            .or_else(|| liveness_probe.clone().map(startup_probe_from)),
        readiness_probe: moved(&declared.readiness_probe),
        liveness_probe,
        ..declared.clone()
    }
}

fn env(declared: &Container, intent: &Intent) -> Vec<EnvVar> {
    let variable = |name: &str, value: String| EnvVar {
        name: name.into(),
        value: Some(value),
        value_from: None,
    };
    let mut env =
        vec![variable(COPY_LOG_ENV, format!("{}/copy_reference_file.log", intent.home()))];
    if !intent.casc_secret.is_empty() {
        env.push(variable(CASC_SECRETS_ENV, CASC.secret_path.into()));
    }
    env.extend(declared.env.iter().map(|it| match (it.name.as_str(), &it.value_from) {
        ("JAVA_OPTS", None) => {
            let options = it.value.as_deref().unwrap_or_default();
            variable(&it.name, java_options::completed(options, declared))
        }
        _ => it.clone(),
    }));
    if !intent.rollback_to.is_empty() {
        env.push(variable(ROLLBACK_ENV, intent.rollback_to.clone()));
    }
    // The list itself is in a ConfigMap, where an edit would not roll a workload.
    env.push(variable(PLUGINS_DIGEST_ENV, digest(&to_json(&intent.plugin_settings()))));
    env
}

/// Moves a probe of the login page to where Jenkins serves it. Any other path is the user's own choice.
fn following(mut probe: Probe, listeners: &Listeners) -> Probe {
    let Some(get) = &mut probe.http_get else { return probe };
    if get.path.as_deref().unwrap_or_default().trim_start_matches('/') != "login" {
        return probe;
    }
    get.path = Some(format!("{}/login", listeners.prefix));
    if get.port == IntOrString::Int(HTTP_PORT.1) {
        get.port = IntOrString::Int(listeners.web);
    }
    let web = [IntOrString::Int(listeners.web), IntOrString::String(HTTP_PORT.0.into())];
    if listeners.is_tls && web.contains(&get.port) {
        get.scheme = Some("HTTPS".into());
    }
    probe
}

/// The liveness check, given 30 minutes to pass: plugins are downloaded before Jenkins listens.
fn startup_probe_from(liveness: Probe) -> Probe {
    // Jenkins is out of its Services for up to this long after it has come up.
    const PERIOD: i32 = 2;
    // Whoever delays the liveness check longer than that has said how slow their start is.
    let declared_tries = liveness.initial_delay_seconds.unwrap_or(0) / PERIOD + 300 / PERIOD;
    Probe {
        exec: liveness.exec,
        grpc: liveness.grpc,
        http_get: liveness.http_get,
        tcp_socket: liveness.tcp_socket,
        timeout_seconds: liveness.timeout_seconds,
        period_seconds: Some(PERIOD),
        failure_threshold: Some(declared_tries.max(1800 / PERIOD)),
        ..Probe::default()
    }
}

/// Server-side apply takes one entry for each address.
fn merge_by_address(aliases: &[HostAlias]) -> Vec<HostAlias> {
    let mut hostnames = BTreeMap::<&str, BTreeSet<&Vec<String>>>::new();
    for alias in aliases {
        hostnames.entry(&alias.ip).or_default().extend(&alias.hostnames);
    }
    let merged = hostnames.into_iter().map(|(ip, lists)| HostAlias {
        ip: ip.into(),
        hostnames: Some(lists.into_iter().flatten().cloned().collect()),
    });
    merged.collect()
}
