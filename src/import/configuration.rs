//! Plugins, the administrator, scripts, and Configuration as Code with its Secrets.

use serde_json::{Value, json};

use super::agents;
use super::draft::Draft;
use super::values::{Section, as_text, parse};
use crate::json::{Gather, ValueExt, compact, is_blank};
use crate::yaml::to_yaml;

const SETTINGS_FILE: &str = "chart-settings.yaml";
/// The keys that only the chart's default configuration reads.
const OF_THE_DEFAULT_CONFIGURATION: [&str; 14] = [
    "numExecutors",
    "executorMode",
    "customJenkinsLabels",
    "disableRememberMe",
    "projectNamingStrategy",
    "markupFormatter",
    "enableRawHtmlMarkupFormatter",
    "legacyRemotingSecurityEnabled",
    "scriptApproval",
    "cloudName",
    "jenkinsAdminEmail",
    "jenkinsUrl",
    "jenkinsUrlProtocol",
    "JCasC.security",
];
pub(super) const NO_DEFAULT_CONFIGURATION: &str = "`controller.JCasC.defaultConfig` is not set";

pub(super) fn all(root: &Section<'_>, draft: &mut Draft) {
    let controller = root.section("controller");
    plugins(&controller, draft);
    admin(&controller, draft);
    controller.ignored("csrf", "Jenkins always has a crumb issuer");
    controller.ignored("disabledAgentProtocols", "Jenkins no longer has those protocols");
    reloading(&controller);

    let scripts = files(&controller, "initScripts", |key| format!("init{key}.groovy"));
    draft.carry("groovyScripts.inline", scripts, &controller, "initScripts");
    let config_map = controller.text("initConfigMap");
    if !config_map.is_empty() {
        draft.push("groovyScripts.configurations", json!({ "name": config_map }));
    }

    let casc = controller.section("JCasC");
    let mut inline = files(&casc, "configScripts", |key| format!("{key}.yaml"));
    let mut settings = json!({ "jenkins": security(&casc, &inline.to_string(), draft) });
    if casc.flag("defaultConfig") {
        default_configuration(root, &controller, &mut settings, draft);
    } else {
        OF_THE_DEFAULT_CONFIGURATION
            .into_iter()
            .for_each(|key| controller.ignored(key, NO_DEFAULT_CONFIGURATION));
        agents::without_a_cloud(root, draft);
    }
    settings["jenkins"] = compact(settings["jenkins"].take());
    let settings = compact(settings);
    if !is_blank(&settings) {
        inline[SETTINGS_FILE] = to_yaml(&settings).into();
    }
    let urls: Vec<_> = casc.list("configUrls").iter().map(as_text).collect();
    draft.set_variable("CASC_JENKINS_CONFIG", &urls.join(","));
    secrets(&controller, &inline, draft);
    if !is_blank(&inline) {
        require_plugin("configuration-as-code", draft);
    }
    draft.carry("configurationAsCode.inline", inline, &casc, "configScripts");
}

/// Jenkins reloads without a sidecar, so only the settings that made that find other files matter.
fn reloading(controller: &Section<'_>) {
    let sidecar = controller.section("sidecars.configAutoReload");
    for key in ["env", "envFrom", "additionalVolumeMounts", "searchNamespace"] {
        if !is_blank(sidecar.peek(key)) {
            let reason = "there is no such sidecar; list the ConfigMaps that it found under \
                `spec.configurationAsCode.configurations`";
            sidecar.unsupported(key, reason);
        }
    }
    controller.get("sidecars.configAutoReload");
}

fn files(block: &Section<'_>, key: &str, name: fn(&str) -> String) -> Value {
    let declared = block.get(key);
    // Before chart 4, `initScripts` was a list.
    let listed = declared.items().iter().enumerate().map(|(index, text)| (index.to_string(), text));
    let entries = listed.chain(declared.fields().map(|(key, text)| (key.clone(), text)));
    let files = entries.filter(|(_, text)| !is_blank(text)).map(|(key, text)| {
        // The chart drops the last line break, which is a part of a value that ends the file.
        let text = text.as_str().map_or_else(|| to_yaml(text), |it| it.trim_end().into());
        (name(&key), text)
    });
    files.gather()
}

fn plugins(controller: &Section<'_>, draft: &mut Draft) {
    draft.write("master.basePlugins", json!([]));
    // Each start brings the plugins in line with the list.
    if controller.flag("overwritePlugins") {
        controller.unsupported("overwritePlugins", "a plugin that someone installs by hand stays");
    }
    controller.get("overwritePluginsFromImage");
    let mut listed = controller.list("installPlugins");
    if listed.is_empty() {
        for key in ["additionalPlugins", "installLatestPlugins"] {
            controller.ignored(key, "`controller.installPlugins` is empty");
        }
        return draft.set("master.skipPlugins", true);
    }
    listed.extend(controller.list("additionalPlugins"));
    // `- git: 5.2.0` is a map, by a slip that is easy to make.
    if listed.iter().any(|plugin| !plugin.is_string()) {
        let is_own = controller.peek("installPlugins").items().iter().any(|it| !it.is_string());
        let key = if is_own { "installPlugins" } else { "additionalPlugins" };
        controller.invalid(key, "must list each plugin as `name:version`, with no space");
    }
    let plugins = listed.iter().map(|plugin| plugin.text().trim());
    draft.carry("master.plugins", Value::from_iter(plugins), controller, "installPlugins");
    if !controller.flag("installLatestPlugins") {
        draft.write("master.latestPlugins", false.into());
    }
}

pub(super) fn has_plugin(name: &str, draft: &Draft) -> bool {
    let mut plugins = draft.get("master.plugins").items().iter();
    plugins.any(|plugin| plugin.text().split(':').next() == Some(name))
}

/// The chart needs it as well, so there it came with the image or as a dependency.
pub(super) fn require_plugin(name: &str, draft: &mut Draft) {
    if draft.get("master.skipPlugins").is_null() && !has_plugin(name, draft) {
        draft.push("master.plugins", name.into());
    }
}

/// A takeover keeps the Secret that the chart made of the value.
pub(super) fn stays_in_secret(block: &Section<'_>, key: &str, secret: &str) {
    if !is_blank(&block.changed(key)) {
        let reason = format!(
            "no credential is printed, so the spec names the chart's Secret {secret}, which a new \
             cluster needs too"
        );
        block.unsupported(key, &reason);
    }
}

fn admin(controller: &Section<'_>, draft: &mut Draft) {
    let admin = controller.section("admin");
    let existing = admin.text("existingSecret");
    if !admin.flag("createSecret") && existing.is_empty() {
        return controller.ignored("admin", "`controller.admin.createSecret` is not set");
    }
    let keys = ["userKey", "passwordKey"];
    if !existing.is_empty() {
        ["username", "password"]
            .into_iter()
            .for_each(|key| admin.ignored(key, "there is an `existingSecret`"));
        draft.carry("admin.existingSecret", existing, &admin, "existingSecret");
        return draft.copy("admin", &admin, &keys.map(|key| (key, key)));
    }
    let secret = &controller.values.full_name;
    draft.set("admin.existingSecret", secret.as_str());
    for key in keys {
        admin.ignored(key, "the Secret that it makes always has the default keys");
        draft.set(
            &format!("admin.{key}"),
            controller.values.defaults["controller"]["admin"][key].clone(),
        );
    }
    ["username", "password"].into_iter().for_each(|key| stays_in_secret(&admin, key, secret));
}

/// jenkube's start sets what the chart's defaults do, so only others are written out.
fn security(casc: &Section<'_>, scripts: &str, draft: &Draft) -> Value {
    let defaults = &casc.values.defaults["controller"]["JCasC"];
    let has_variables = !casc.values.root().text("controller.existingSecret").is_empty();
    let settings = ["securityRealm", "authorizationStrategy"].into_iter().filter_map(|key| {
        let declared = casc.get(key);
        let Some(setting) = declared.as_str().map_or(Some(declared.clone()), parse) else {
            if !declared.text().trim().is_empty() {
                casc.invalid(key, "is not valid YAML");
            }
            return None;
        };
        let is_default = Some(&setting) == parse(defaults[key].text()).as_ref();
        if scripts.contains(&format!("{key}:")) {
            if !is_default {
                casc.ignored(key, "one of the `configScripts` sets it");
            }
            return None;
        }
        // Without an admin Secret, the realm's variables come from the user's own.
        let needs_realm = key == "securityRealm" && draft.get("admin").is_null() && has_variables;
        (!is_default || needs_realm).then_some((key, setting))
    });
    settings.gather()
}

fn default_configuration(
    root: &Section<'_>,
    controller: &Section<'_>,
    settings: &mut Value,
    draft: &mut Draft,
) {
    let jenkins = &mut settings["jenkins"];
    // With no executors, it does not matter which builds they take.
    let has_executors = !controller.changed("numExecutors").is_null()
        || controller.peek("JCasC.configScripts").to_string().contains("numExecutors");
    jenkins["mode"] = if has_executors {
        controller.get("executorMode")
    } else {
        controller.changed("executorMode")
    };
    for key in ["numExecutors", "disableRememberMe", "projectNamingStrategy", "markupFormatter"] {
        jenkins[key] = controller.changed(key);
    }
    if controller.flag("enableRawHtmlMarkupFormatter") {
        jenkins["markupFormatter"] = json!({ "rawHtml": { "disableSyntaxHighlighting": true } });
    }
    if controller.flag("legacyRemotingSecurityEnabled") {
        jenkins["remotingSecurity"] = json!({ "enabled": true });
    }
    jenkins["labelString"] = agents::labels(controller).join(" ").into();
    jenkins["clouds"] = agents::clouds(root, draft).into();
    require_plugin("kubernetes", draft);

    controller.section("JCasC.security");
    let security = controller.changed("JCasC.security");
    settings["security"] = if security.is_object() { security } else { Value::Null };
    let signatures = controller.list("scriptApproval");
    if !signatures.is_empty() {
        settings["security"]["scriptApproval"] = json!({ "approvedSignatures": signatures });
    }
    let address = controller.text("jenkinsAdminEmail");
    if !address.is_empty() {
        settings["unclassified"] = json!({ "location": { "adminAddress": address } });
    }
    url(controller, draft);
}

fn url(controller: &Section<'_>, draft: &mut Draft) {
    let host = controller.text("ingress.hostName");
    let has_tls = !host.is_empty() && !is_blank(controller.peek("ingress.tls"));
    let scheme = match controller.text("jenkinsUrlProtocol") {
        scheme if !scheme.is_empty() => scheme,
        _ => if has_tls { "https" } else { "http" }.into(),
    };
    let derived_scheme =
        if draft.get("ingress.tlsSecretName").is_null() { "http" } else { "https" };
    let is_derived = *draft.get("ingress.host") == host && scheme == derived_scheme;
    let prefix = controller.text("jenkinsUriPrefix");
    let url = match controller.text("jenkinsUrl") {
        url if !url.is_empty() && !url.contains("://") => format!("{scheme}://{url}"),
        url if !url.is_empty() => url,
        _ if is_derived => String::new(),
        _ if !host.is_empty() => format!("{scheme}://{host}{prefix}"),
        _ => format!(
            "{scheme}://{}:{}{prefix}",
            controller.values.full_name,
            controller.text("servicePort")
        ),
    };
    draft.carry("url", url, controller, "jenkinsUrl");
}

/// The files from which Configuration as Code takes its `${variables}`.
fn secrets(controller: &Section<'_>, inline: &Value, draft: &mut Draft) {
    const FOLDER: &str = "/run/secrets/additional";
    let mut secrets = Vec::new();
    if !is_blank(controller.peek("additionalSecrets")) {
        let name = format!("{}-additional-secrets", controller.values.full_name);
        stays_in_secret(controller, "additionalSecrets", &name);
        secrets.push(json!({ "name": name }));
    }
    for entry in controller.list("additionalExistingSecrets") {
        let [name, key] = ["name", "keyName"].map(|field| as_text(&entry[field]));
        let item = json!({ "key": key, "path": format!("{name}-{key}") });
        match secrets.iter_mut().find(|secret| secret["name"] == name && secret["items"].is_array())
        {
            Some(secret) => secret["items"] = [secret["items"].items(), &[item]].concat().into(),
            None => secrets.push(json!({ "name": name, "items": [item] })),
        }
    }
    let admin = draft.get("admin");
    let needs_admin = inline.to_string().contains("${chart-admin-");
    if needs_admin && !admin.is_null() && controller.flag("admin.createSecret") {
        let user = json!({ "key": admin["userKey"], "path": "chart-admin-username" });
        let password = json!({ "key": admin["passwordKey"], "path": "chart-admin-password" });
        secrets.push(json!({ "name": admin["existingSecret"], "items": [user, password] }));
    }
    let whole = controller.text("existingSecret");
    secrets.extend((!whole.is_empty()).then(|| json!({ "name": whole })));
    let has_renamed_keys = secrets.iter().any(|secret| secret["items"].is_array());
    if secrets.is_empty() {
        return;
    } else if !has_renamed_keys && !is_blank(inline) && !controller.values.mentions(FOLDER) {
        let names = Value::from_iter(secrets.iter().map(|secret| secret["name"].clone()));
        return draft.carry("configurationAsCode.secrets", names, controller, "existingSecret");
    }
    let sources = Value::from_iter(secrets.into_iter().map(|secret| json!({ "secret": secret })));
    draft.mount(json!({ "name": "jenkins-secrets", "projected": { "sources": sources } }), FOLDER);
    draft.set_variable("SECRETS", FOLDER);
}
