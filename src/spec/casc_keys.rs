//! Well-known keys of Configuration as Code, for the checks and for completion.

/// The root keys of Jenkins, of the plugin, and of the well-known plugins that add one.
pub(crate) const ROOTS: [&str; 14] = [
    "advisor",
    "appearance",
    "aws",
    "configuration-as-code",
    "credentials",
    "globalCredentialsConfiguration",
    "groovy",
    "items",
    "jenkins",
    "jobs",
    "security",
    "support",
    "tool",
    "unclassified",
];

/// The end of a key's path; its plugin, and then the plugins that depend on that one. Plugins that
/// many others bring along, such as `mailer`, are left out.
const KEYS: [(&str, &str); 35] = [
    ("securityRealm.oic", "oic-auth"),
    ("securityRealm.ldap", "ldap"),
    ("securityRealm.saml", "saml"),
    ("securityRealm.activeDirectory", "active-directory"),
    ("securityRealm.azure", "azure-ad"),
    ("securityRealm.azureSecurityRealm", "azure-ad"),
    ("securityRealm.github", "github-oauth"),
    ("securityRealm.googleOAuth2", "google-login"),
    ("securityRealm.keycloak", "keycloak"),
    ("authorizationStrategy.globalMatrix", MATRIX),
    ("authorizationStrategy.projectMatrix", MATRIX),
    ("authorizationStrategy.roleBased", "role-strategy"),
    ("authorizationStrategy.azureAdMatrix", "azure-ad"),
    ("clouds.kubernetes", "kubernetes"),
    ("clouds.amazonEC2", "ec2"),
    ("clouds.ecs", "amazon-ecs"),
    ("clouds.docker", "docker-plugin"),
    ("clouds.computeEngine", "google-compute-engine"),
    ("markupFormatter.markdownFormatter", "markdown-formatter"),
    ("unclassified.slackNotifier", "slack"),
    ("unclassified.sonarGlobalConfiguration", "sonar"),
    ("unclassified.gitLabConnectionConfig", "gitlab-plugin"),
    ("unclassified.gitLabServers", "gitlab-branch-source"),
    ("unclassified.giteaServers", "gitea"),
    ("unclassified.hashicorpVault", "hashicorp-vault-plugin hashicorp-vault-pipeline"),
    ("unclassified.prometheusConfiguration", "prometheus"),
    ("unclassified.openTelemetry", "opentelemetry"),
    ("unclassified.timestamper", "timestamper"),
    ("unclassified.ansiColorBuildWrapper", "ansicolor"),
    ("unclassified.audit-trail", "audit-trail"),
    ("tool.nodejs", "nodejs"),
    ("tool.go", "golang"),
    ("tool.terraform", "terraform"),
    ("jobs", "job-dsl"),
    ("groovy", "configuration-as-code-groovy"),
];
const MATRIX: &str = "matrix-auth azure-ad blueocean openshift-login openshift-sync";

/// The names of the plugins that bring this key, with spaces between them.
pub(crate) fn providers(path: &[&str]) -> Option<&'static str> {
    let end = match path {
        ["jenkins", rest @ ..] if rest.len() == 2 => rest,
        _ if path.len() <= 2 => path,
        _ => return None,
    };
    let is_this = |key: &str| key.split('.').eq(end.iter().copied());
    KEYS.iter().find(|(key, _)| is_this(key)).map(|(_, plugins)| *plugins)
}

/// Further keys that most people need, after the path of their map. `[]` stands for a list's item.
const COMMON: [(&str, &str); 23] = [
    ("jenkins", "systemMessage numExecutors labelString quietPeriod scmCheckoutRetryCount"),
    ("jenkins.securityRealm.local", "allowsSignup"),
    ("jenkins.securityRealm.local.users[]", "id name password"),
    ("jenkins.authorizationStrategy.loggedInUsersCanDoAnything", "allowAnonymousRead"),
    ("jenkins.authorizationStrategy.globalMatrix.entries[].user", "name permissions[]"),
    ("jenkins.authorizationStrategy.globalMatrix.entries[].group", "name permissions[]"),
    ("jenkins.globalNodeProperties[].envVars.env[]", "key value"),
    ("jenkins.clouds[].kubernetes", "name templates[]"),
    ("jenkins.proxy", "name port noProxyHost userName secretPassword"),
    ("jenkins.views[].list", "name includeRegex"),
    ("credentials.system.domainCredentials[].credentials[].string", "id description scope secret"),
    (
        "credentials.system.domainCredentials[].credentials[].usernamePassword",
        "id description scope username password",
    ),
    (
        "credentials.system.domainCredentials[].credentials[].basicSSHUserPrivateKey",
        "id description scope username passphrase privateKeySource.directEntry.privateKey",
    ),
    (
        "credentials.system.domainCredentials[].credentials[].file",
        "id description scope fileName secretBytes",
    ),
    ("unclassified.location", "adminAddress"),
    ("unclassified.mailer", "smtpHost smtpPort replyToAddress useSsl useTls"),
    ("unclassified.globalLibraries.libraries[]", "name defaultVersion implicit"),
    (
        "unclassified.globalLibraries.libraries[].retriever.modernSCM.scm.git",
        "remote credentialsId",
    ),
    (
        "security.gitHostKeyVerificationConfiguration.sshHostKeyVerificationStrategy",
        "manuallyProvidedKeyVerificationStrategy.approvedHostKeys",
    ),
    ("security.scriptApproval", "approvedSignatures[]"),
    ("tool.git.installations[]", "name home"),
    ("jobs[]", "script file url"),
    ("groovy[]", "script file url"),
];

/// The whole path of each well-known key. A path that ends with a dot is that of a map.
pub(super) fn paths() -> impl Iterator<Item = String> {
    let of_plugins = KEYS.iter().filter_map(|(end, _)| {
        Some(match end.split_once('.')? {
            ("clouds", cloud) => format!("jenkins.clouds[].{cloud}."),
            (root, _) if ROOTS.contains(&root) => format!("{end}."),
            _ => format!("jenkins.{end}."),
        })
    });
    let common = COMMON
        .iter()
        .flat_map(|(map, keys)| keys.split(' ').map(move |key| format!("{map}.{key}")));
    ROOTS.iter().map(|root| root.to_string()).chain(of_plugins).chain(common)
}
