//! Well-known keys of Configuration as Code, and the plugins that they belong to.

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
pub(super) fn providers(path: &[&str]) -> Option<&'static str> {
    let end = match path {
        ["jenkins", rest @ ..] if rest.len() == 2 => rest,
        _ if path.len() <= 2 => path,
        _ => return None,
    };
    let is_this = |key: &str| key.split('.').eq(end.iter().copied());
    KEYS.iter().find(|(key, _)| is_this(key)).map(|(_, plugins)| *plugins)
}
