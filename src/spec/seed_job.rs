//! `spec.seedJobs`.

spec_structs! {
    /// A job that creates other jobs from Job DSL scripts in Git.
    pub(crate) struct SeedJob {
        /// A unique name.
        pub(crate) id: String,
        /// The job's description.
        pub(crate) description: String,
        /// The scripts in the repository, as a glob.
        pub(crate) targets: String,
        /// The repository's URL.
        pub(crate) repository_url: String,
        /// The branch to check out.
        pub(crate) repository_branch: String,
        /// The name of the Secret, and of the Jenkins credential, for the repository.
        #[serde(rename = "credentialID")]
        pub(crate) credential_id: String,
        /// What the credential holds. Leave it out for a public repository.
        pub(crate) credential_type: CredentialType,
        /// The keys of the repository's SSH server, as `ssh-keyscan` prints them.
        pub(crate) known_hosts: String,
        /// When to run, as a cron expression.
        pub(crate) build_periodically: String,
        /// When to look for new commits, as a cron expression.
        #[serde(rename = "pollSCM")]
        pub(crate) poll_scm: String,
        /// Class path entries for the scripts, one to a line.
        pub(crate) additional_classpath: String,
        /// Run on a push to GitHub. Needs the plugin `github`.
        pub(crate) github_push_trigger: bool,
        /// Run on a push to Bitbucket. Needs the plugin `bitbucket`.
        pub(crate) bitbucket_push_trigger: bool,
        /// Succeed when `targets` matches nothing.
        pub(crate) ignore_missing_files: bool,
        /// Fail when a script needs a plugin that is not installed.
        pub(crate) fail_on_missing_plugin: bool,
        /// Mark the run unstable when a script uses a deprecated feature.
        pub(crate) unstable_on_deprecation: bool,
    }
}

spec_enums! {
    #[derive(Default)]
    #[serde(rename_all = "camelCase")]
    pub(crate) enum CredentialType {
        #[default]
        #[serde(rename = "")]
        None,
        External,
        #[serde(rename = "basicSSHUserPrivateKey")]
        SshKey,
        UsernamePassword,
        GithubApp,
    }
}

impl SeedJob {
    /// Git takes `host:path` for SSH too.
    pub(crate) fn uses_ssh(&self) -> bool {
        match self.repository_url.split_once("://") {
            Some((scheme, _)) => scheme.contains("ssh"),
            None => self.repository_url.contains(':'),
        }
    }
}

impl CredentialType {
    pub(crate) fn is_in_secret(self) -> bool {
        !matches!(self, Self::None | Self::External)
    }
}
