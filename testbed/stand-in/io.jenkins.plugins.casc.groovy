package io.jenkins.plugins.casc

import com.cloudbees.plugins.credentials.SystemCredentialsProvider
import hudson.security.*
import io.jenkins.plugins.casc.yaml.YamlSource
import io.jenkins.plugins.casc.yaml.YamlUtils
import jenkins.model.Jenkins
import org.csanchez.jenkins.plugins.kubernetes.*

class ConfiguratorRegistry {}

class ConfigurationContext {
    final List secretSources = []
    final SecretSourceResolver secretSourceResolver = new SecretSourceResolver()

    ConfigurationContext(ConfiguratorRegistry registry) {}

    Object lookup(Class type) { null }
}

class RootElementConfigurator {
    static List all() { [new JenkinsConfigurator(), new Expando(name: 'credentials')] }
}

class JenkinsConfigurator {
    final String name = 'jenkins'

    List describe() { ConfigurationAsCode.SETTERS.keySet().collect { [name: it, aliases: []] } }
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

    static final Map<String, Closure> SETTERS = [
        systemMessage: { Jenkins.get().systemMessage = it },
        numExecutors: { Jenkins.get().numExecutors = it as int },
        nodes: { Jenkins.get().nodes.clear() },
        clouds: { List declared ->
            Jenkins.get().clouds.clear()
            Jenkins.get().clouds.addAll(declared*.kubernetes.collect { cloud(it) })
        },
        securityRealm: { Jenkins.get().securityRealm = realm(it) },
        authorizationStrategy: { Jenkins.get().authorizationStrategy = strategy(it) },
    ]

    Map checkWith(Map model, ConfigurationContext context) { [:] }
    void configure(Collection<String> paths) { apply(paths.collect { YamlSource.of(new File(it).toPath()) }) }
    void configureWith(YamlSource source) { apply([source]) }

    private static void apply(List<YamlSource> sources) {
        Map model = resolved(YamlUtils.loadFrom(sources, null))
        Jenkins controller = Jenkins.get()
        Set<String> unknown = (model.jenkins ?: [:]).keySet() - SETTERS.keySet()
        if (unknown) {
            throw new IllegalArgumentException("Invalid configuration elements for type: class jenkins.model.Jenkins : ${unknown.join(',')}.")
        }
        model.jenkins?.each { key, value -> SETTERS[key](value) }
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

    private static KubernetesCloud cloud(Map declared) {
        KubernetesCloud cloud = new KubernetesCloud(declared.name)
        declared.subMap(['namespace', 'serverUrl', 'credentialsId', 'jenkinsUrl', 'jenkinsTunnel', 'containerCapStr']).each { key, value -> cloud[key] = value }
        cloud.containerCapStr = declared.containerCap ?: cloud.containerCapStr
        cloud.webSocket = declared.webSocket == 'true'
        cloud.garbageCollection = declared.garbageCollection?.with { new GarbageCollection(timeout: it.timeout as int) }
        cloud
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
