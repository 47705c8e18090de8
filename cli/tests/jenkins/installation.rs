//! A cluster whose Pods run, and its Jenkins as a visitor finds it.

use std::ops::Deref;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use jenkube_testbed::sandbox::{Distribution, Machine, Sandbox};
use jenkube_testbed::wait_until;
use serde_json::{Value, json};

use crate::world::*;

pub(crate) type Login<'a> = [&'a str; 2];

pub(crate) struct Installation {
    world: World,
    pub(crate) machine: Arc<Machine>,
}

pub(crate) fn machine() -> Arc<Machine> {
    Machine::new(Distribution::get(env!("CARGO_TARGET_TMPDIR")))
}

/// The resource `ci` with the plugins that the tests configure, and `files` as its inline ones.
/// It lists the base plugins, so that releases with other defaults install the same.
pub(crate) fn configured(files: &[(&str, &str)], rest: &str) -> String {
    let inline = |ending: &str| {
        files.iter().filter(|(name, _)| name.ends_with(ending)).copied().collect::<Value>()
    };
    let base = "configuration-as-code git job-dsl kubernetes kubernetes-credentials-provider workflow-aggregator";
    let [base, others] = [base, "matrix-auth mock-security-realm plain-credentials"]
        .map(|names| names.split(' ').map(|name| json!({ "name": name })).collect::<Value>());
    let (casc, groovy) = (inline(".yaml"), inline(".groovy"));
    let secret = if casc.to_string().contains("${") { "secret: {name: casc}" } else { "" };
    spec_with(
        "",
        &format!("basePlugins: {base}, plugins: {others}"),
        &format!(
            "configurationAsCode: {{inline: {casc}, {secret}}}, groovyScripts: {{inline: {groovy}}}, {rest}"
        ),
    )
}

impl Installation {
    pub(crate) fn start() -> Self {
        Self::with_crd(false)
    }

    pub(crate) fn with_crd(has_crd: bool) -> Self {
        let machine = machine();
        Self { world: World::new(has_crd, Some(machine.clone())), machine }
    }

    /// With kubectl, and no adapter.
    pub(crate) fn render_and_apply(&self, spec: &str) {
        let before = self.pods_started();
        let rendered = jenkube::render(&[jenkube::Source::new("spec", spec)], &Default::default());
        assert!(!rendered.manifests.is_empty(), "{:#?}", rendered.diagnostics);
        self.kubectl("apply --server-side -f -", &rendered.to_yaml());
        self.wait_for_pod(before + 1);
    }

    /// Until that many Pods have started, and the last is ready.
    pub(crate) fn wait_for_pod(&self, count: usize) {
        wait_until("a Pod has started", || self.pods_started() >= count);
        wait_until("the Pod is ready", || {
            let pod = self.get(&format!("pods/{}", self.pod_name()));
            // Until the kubelet reports, the only condition is `PodScheduled`.
            let condition = &pod["status"]["conditions"][0];
            pod["metadata"]["uid"] == self.pod()["metadata"]["uid"]
                && condition["type"] == "Ready"
                && condition["status"] == "True"
        });
    }

    /// The last that was started.
    pub(crate) fn pod(&self) -> Value {
        self.kubelet.started("build").pop().unwrap()
    }

    fn pod_name(&self) -> String {
        self.pod()["metadata"]["name"].as_str().unwrap().to_owned()
    }

    fn container(&self) -> String {
        self.pod()["spec"]["containers"][0]["name"].as_str().unwrap().to_owned()
    }

    fn sandbox(&self) -> Arc<Sandbox> {
        self.kubelet.sandbox("build", &self.pod_name()).unwrap()
    }

    pub(crate) fn log(&self) -> String {
        self.sandbox().log(&self.container())
    }

    /// What a shell command prints in the Jenkins container.
    #[track_caller]
    pub(crate) fn shell(&self, line: &str) -> String {
        let mut command = self.sandbox().command(&self.container(), &|_, _| Value::Null);
        let ran = command.args(["bash", "-c", line]).output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        String::from_utf8(ran.stdout).unwrap()
    }

    /// A key of the credentials Secret.
    pub(crate) fn credential(&self, key: &str) -> String {
        let name = self.pod()["metadata"]["labels"]["jenkins-cr"].take();
        let secret =
            self.get(&format!("secrets/jenkins-operator-credentials-{}", name.as_str().unwrap()));
        decoded(secret["data"][key].as_str().unwrap())
    }

    pub(crate) fn set_credential(&self, key: &str, value: &str) {
        let patch = json!({ "data": { key: BASE64_STANDARD.encode(value) } });
        self.cluster.api.patch(&format!("/api/v1/namespaces/build/{CREDENTIALS}"), &patch).unwrap();
    }

    /// The status and the body, by way of the HTTP Service's target port. `path` has the prefix, if any.
    fn request(
        &self,
        path: &str,
        headers: &[(&str, String)],
        form: Option<&str>,
    ) -> ureq::http::Response<String> {
        let labels = self.pod()["metadata"]["labels"].take();
        let leads_to_the_web_interface = |service: &&Value| {
            let mut selector = service["spec"]["selector"].as_object().into_iter().flatten();
            service["spec"]["ports"][0]["name"] == "http"
                && selector.all(|(key, it)| labels[key] == *it)
        };
        let services = self.get("services")["items"].take();
        let service = services.as_array().unwrap().iter().find(leads_to_the_web_interface).unwrap();
        let port = service["spec"]["ports"][0]["targetPort"].as_u64().unwrap() as u16;
        let probed =
            self.pod()["spec"]["containers"][0]["readinessProbe"]["httpGet"]["path"].take();
        let prefix = probed.as_str().unwrap().trim_end_matches("/login");
        let url = format!("http://127.0.0.1:{}{prefix}/{path}", self.sandbox().port(port).unwrap());
        let client = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let client: ureq::Agent = client.max_redirects(0).build().into();
        let response = match form {
            Some(script) => headers
                .iter()
                .fold(client.post(url), |it, (name, value)| it.header(*name, value))
                .send_form([("script", script)]),
            None => headers
                .iter()
                .fold(client.get(url), |it, (name, value)| it.header(*name, value))
                .call(),
        };
        response.unwrap().map(|mut body| body.read_to_string().unwrap())
    }

    /// Of an anonymous request.
    pub(crate) fn status_of(&self, path: &str) -> u16 {
        self.request(path, &[], None).status().as_u16()
    }

    /// What the script console prints, or the status with which Jenkins refuses.
    pub(crate) fn console(&self, login: Option<Login<'_>>, script: &str) -> Result<String, u16> {
        let basic = |login: Login<'_>| format!("Basic {}", BASE64_STANDARD.encode(login.join(":")));
        let mut headers = Vec::from_iter(login.map(|login| ("Authorization", basic(login))));
        let issued = self.request("crumbIssuer/api/json", &headers, None);
        if let Ok(crumb) = serde_json::from_str::<Value>(issued.body()) {
            headers.push(("Jenkins-Crumb", crumb["crumb"].as_str().unwrap().to_owned()));
            let cookie = issued.headers().get("set-cookie").map(|it| it.to_str().unwrap());
            headers.extend(cookie.map(|it| ("Cookie", it.split(';').next().unwrap().to_owned())));
        }
        let answer = self.request("scriptText", &headers, Some(script));
        if answer.status() == 200 { Ok(answer.into_body()) } else { Err(answer.status().as_u16()) }
    }

    pub(crate) fn is_administrator(&self, login: Login<'_>) -> bool {
        self.console(Some(login), "print 6 * 7").as_deref() == Ok("42")
    }

    #[track_caller]
    pub(crate) fn assert_locked(&self) {
        let reading = self.status_of("api/json");
        assert_eq!((reading, self.console(None, "print 1")), (403, Err(403)));
    }

    /// The value of a Groovy expression, as the account in the credentials Secret.
    #[track_caller]
    pub(crate) fn value(&self, expression: &str) -> Value {
        self.value_as([&self.credential("user"), &self.credential("password")], expression)
    }

    /// The same for manifests alone, where the start hook has put a password into the home.
    #[track_caller]
    pub(crate) fn value_without_an_adapter(&self, expression: &str) -> Value {
        let password = self.shell("cat $JENKINS_HOME/secrets/jenkins-operator-password");
        self.value_as(["jenkins-operator", &password], expression)
    }

    #[track_caller]
    pub(crate) fn value_as(&self, login: Login<'_>, expression: &str) -> Value {
        let script =
            format!("def j = Jenkins.get(); print groovy.json.JsonOutput.toJson([{expression}])");
        let printed = self.console(Some(login), &script).unwrap();
        serde_json::from_str::<Value>(&printed).unwrap_or_else(|_| panic!("{printed}"))[0].take()
    }

    /// Runs the command that `apply` has printed for the login, and logs in with what that prints.
    #[track_caller]
    pub(crate) fn assert_locked_with_the_printed_login(&self, directions: &str) {
        let [user, password] = self.printed_login(directions);
        self.assert_locked();
        assert!(
            self.is_administrator([&user, &password]) && !self.is_administrator([&user, "wrong"])
        );
    }
}

impl Deref for Installation {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Drop for Installation {
    fn drop(&mut self) {
        if std::thread::panicking() && self.pods_started() > 0 {
            let log = self.log();
            let lines: Vec<_> = log.lines().filter(|line| !line.starts_with("\tat ")).collect();
            println!("--- Jenkins' log\n{}", lines[lines.len().saturating_sub(60)..].join("\n"));
        }
    }
}
