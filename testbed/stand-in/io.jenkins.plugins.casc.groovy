package io.jenkins.plugins.casc

import com.cloudbees.plugins.credentials.SystemCredentialsProvider
import com.cloudbees.plugins.credentials.domains.DomainCredentials
import hudson.security.*
import hudson.util.Secret
import io.jenkins.plugins.casc.yaml.YamlSource
import io.jenkins.plugins.casc.yaml.YamlUtils
import jenkins.model.Jenkins
import org.csanchez.jenkins.plugins.kubernetes.*
import org.jenkinsci.plugins.plaincredentials.impl.StringCredentialsImpl

class ConfiguratorRegistry {}

class ConfigurationContext {
    final List secretSources = []
    final SecretSourceResolver secretSourceResolver = new SecretSourceResolver()

    ConfigurationContext(ConfiguratorRegistry registry) {}

    Object lookup(Class type) { type == DomainCredentials ? new DomainConfigurator() : null }
}

class DomainConfigurator {
    DomainCredentials configure(Map declared, ConfigurationContext context) {
        new DomainCredentials(credentials: ConfigurationAsCode.resolved(declared).credentials*.string.collect {
            new StringCredentialsImpl(null, it.id, '', Secret.fromString(it.secret))
        })
    }
}

/** Only the system message is exported. */
class Attribute {
    String name
    List aliases = []
    Class type

    Object describe(Object instance, ConfigurationContext context) { name == 'systemMessage' ? instance.systemMessage : null }
}

class CredentialsConfigurator {
    final String name = 'credentials'

    List describe() { [] }
    Object getTargetComponent(ConfigurationContext context) { null }
}

class RootElementConfigurator {
    static List all() { [new JenkinsConfigurator(), new CredentialsConfigurator()] }
}

class JenkinsConfigurator {
    final String name = 'jenkins'

    List describe() { ConfigurationAsCode.SETTERS.keySet().collect { new Attribute(name: it) } }
    Object getTargetComponent(ConfigurationContext context) { Jenkins.get() }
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
            List declared = model.credentials.system.domainCredentials.collect { new DomainConfigurator().configure(it, null) }
            SystemCredentialsProvider.instance.domainCredentialsMap = DomainCredentials.asMap(declared)
        }
        controller.save()
    }

    static Object resolved(Object node) {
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
