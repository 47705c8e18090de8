//! Completes the commands that a message names, so that each works when it is pasted.

use crate::plan::{Health, Plan, PodPlan, Problem};

/// The commands that take a Jenkins' file or name.
const WITH_A_TARGET: [&str; 15] = [
    "apply",
    "backup list",
    "backup now",
    "backup verify",
    "delete",
    "doctor",
    "drift",
    "history",
    "password",
    "plan",
    "plugins verify",
    "restart",
    "restore",
    "rollback",
    "status",
];

/// How a command finds one Jenkins. Each part is quoted for a shell.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Address {
    /// Its file or its name.
    pub target: String,
    /// The same for `plan` and `apply`, for which a file may have other Jenkins too.
    pub spec: String,
    /// Its namespace.
    pub namespace: String,
    /// The flags that choose the cluster, which kubectl takes too, each after a space.
    pub cluster_flags: String,
}

impl Address {
    /// For a Jenkins in the cluster of the present context.
    pub fn by_name(namespace: &str, name: &str) -> Self {
        Self {
            target: name.into(),
            spec: name.into(),
            namespace: namespace.into(),
            cluster_flags: String::new(),
        }
    }

    /// Adds what is missing to each `jenkube` and `kubectl` command that `text` has in backticks.
    pub fn complete(&self, text: &str) -> String {
        let parts = Vec::from_iter(text.split('`'));
        let completed = parts.iter().enumerate().map(|(index, part)| {
            let is_quoted = index > 0 && index + 1 < parts.len();
            is_quoted.then(|| self.command(part)).flatten().unwrap_or_else(|| (*part).into())
        });
        Vec::from_iter(completed).join("`")
    }

    /// The whole command, or `None` if `words` are no command that needs this address.
    pub fn command(&self, words: &str) -> Option<String> {
        let Self { target, spec, namespace, cluster_flags } = self;
        let has_namespace = words.contains(" -n ");
        let command = match words.split_once(' ')? {
            ("kubectl", rest) if !has_namespace => format!("kubectl -n {namespace} {rest}"),
            ("kubectl", _) => words.into(),
            ("jenkube", rest) => {
                let name = WITH_A_TARGET.into_iter().find(|name| rest.starts_with(name))?;
                let target = if matches!(name, "plan" | "apply") { spec } else { target };
                match &rest[name.len()..] {
                    _ if has_namespace => words.into(),
                    flags if flags.is_empty() || flags.starts_with(" -") => {
                        format!("jenkube {name} {target} -n {namespace}{flags}")
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some(if command.ends_with(cluster_flags) { command } else { command + cluster_flags })
    }

    /// Completes the commands in a problem.
    pub fn complete_problem(&self, problem: &mut Problem) {
        self.complete_each([&mut problem.message, &mut problem.help]);
    }

    /// Completes the commands in a plan's reason, notes and health.
    pub fn complete_plan(&self, plan: &mut Plan) {
        self.complete_each(&mut plan.notes);
        match &mut plan.health {
            Some(health) => self.complete_health(&mut plan.pod, health),
            None => self.complete_decision(&mut plan.pod),
        }
    }

    pub(super) fn complete_health(&self, decided: &mut PodPlan, health: &mut Health) {
        self.complete_decision(decided);
        self.complete_each(health.problems.iter_mut().chain(&mut health.outstanding));
        health.causes.iter_mut().for_each(|problem| self.complete_problem(problem));
    }

    fn complete_decision(&self, decided: &mut PodPlan) {
        self.complete_each([&mut decided.reason]);
        self.complete_each(decided.delay.as_mut().map(|delay| &mut delay.until));
        decided.problem.iter_mut().for_each(|problem| self.complete_problem(problem));
    }

    fn complete_each<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        texts.into_iter().for_each(|text| *text = self.complete(text));
    }
}
