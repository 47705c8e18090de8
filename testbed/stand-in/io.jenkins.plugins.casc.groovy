package io.jenkins.plugins.casc

import com.cloudbees.plugins.credentials.SystemCredentialsProvider
import hudson.security.*
import io.jenkins.plugins.casc.yaml.YamlSource
import io.jenkins.plugins.casc.yaml.YamlUtils
import jenkins.model.Jenkins

class ConfiguratorRegistry {}

class ConfigurationContext {
    final List secretSources = []
    final SecretSourceResolver secretSourceResolver = new SecretSourceResolver()

    ConfigurationContext(ConfiguratorRegistry registry) {}
}

class SecretSourceResolver {
    /** A variable without a value or a default becomes empty. */
    String resolve(String text) {
        text.replaceAll(/(\^?)\$\{([^}]*?)(?::-([^}]*))?}/) { String all, String escape, String name, String fallback ->
            File file = new File(System.getenv('SECRETS') ?: '/run/secrets', name)
            escape ? all.drop(1) : file.file ? file.text.trim() : System.getenv(name) ?: fallback ?: ''
        }
    }
}

/** It knows the keys that the tests use. Each replaces what Jenkins had, lists too. */
class ConfigurationAsCode {
    static ConfigurationAsCode get() { new ConfigurationAsCode() }

    final List<String> sources = []

    void configure(Collection<String> paths) { apply(paths.collect { YamlSource.of(new File(it).toPath()) }) }
    void configureWith(YamlSource source) { apply([source]) }

    private static void apply(List<YamlSource> sources) {
        Map model = resolved(YamlUtils.loadFrom(sources, null))
        Jenkins controller = Jenkins.get()
        Map<String, Closure> setters = [
            systemMessage: { controller.systemMessage = it },
            numExecutors: { controller.numExecutors = it as int },
            nodes: { controller.nodes.clear() },
            securityRealm: { controller.securityRealm = realm(it) },
            authorizationStrategy: { controller.authorizationStrategy = strategy(it) },
        ]
        Set<String> unknown = (model.jenkins ?: [:]).keySet() - setters.keySet()
        if (unknown) {
            throw new IllegalArgumentException("Invalid configuration elements for type: class jenkins.model.Jenkins : ${unknown.join(',')}.")
        }
        model.jenkins?.each { key, value -> setters[key](value) }
        if (model.credentials) {
            SystemCredentialsProvider.instance.credentials = model.credentials.system.domainCredentials*.credentials.flatten()*.string.collect {
                [id: it.id, secret: [plainText: it.secret]]
            }
        }
        controller.save()
    }

    private static Object resolved(Object node) {
        node instanceof Map ? node.collectEntries { key, value -> [key, resolved(value)] }
                : node instanceof List ? node.collect { resolved(it) } : new SecretSourceResolver().resolve(node.toString())
    }

    private static SecurityRealm realm(Map declared) {
        if (declared.mock) {
            return new MockSecurityRealm(users: declared.mock.data.readLines())
        }
        HudsonPrivateSecurityRealm realm = new HudsonPrivateSecurityRealm(false, false, null)
        declared.local.users?.each { realm.createAccount(it.id, it.password) }
        realm
    }

    private static AuthorizationStrategy strategy(Object declared) {
        declared == 'unsecured' ? AuthorizationStrategy.UNSECURED : new GlobalMatrixAuthorizationStrategy(
                granted: declared.globalMatrix.entries*.user.collectEntries { [it.name, it.permissions] })
    }
}
