
// Reads the settings that a bundle declares, through the plugin's own export.
import hudson.model.Descriptor

/** By each value that a variable of the bundle has, or a text with one, that variable or text. Those that could be anything are left out. */
Map<String, String> variablesByValue(Map model, Object context) {
    List<String> variables = textsIn(model).collectMany { String text -> text.findAll(/(?<!\^)\$\{(?:[^{}]|\{[^{}]*})+}/) }.unique()
    // A whole text is known also where its variable is inside a word.
    variables = textsIn(model).findAll { String text -> variables.any { text.contains(it) } } + variables
    Map<String, String> byValue = variables.collectEntries { [context.secretSourceResolver.resolve(it), it] }
    byValue.findAll { it.key.size() >= 4 && !(it.key ==~ /true|false|\d{1,5}/) }.sort { -it.key.size() }
}

/** It shows that a secret has changed, and nothing of the secret. */
String fingerprintOf(String secret) {
    'jenkube-secret:' + digestOf(Jenkins.get().secretKey + secret)[-16..-1]
}

/** A node of the export as maps, lists and text, with each variable in the place of its value. Null for an empty one. */
Object plain(Object node, Map<String, String> variables) {
    if (node instanceof Map) {
        return node.collectEntries { key, value -> [key, plain(value, variables)] }.findAll { it.value != null } ?: null
    }
    if (node instanceof Collection) {
        return node.collect { plain(it, variables) }.findAll { it != null } ?: null
    }
    String text = node?.toString()
    if (!text?.trim() || text.startsWith('FAILED TO EXPORT')) {
        return null
    }
    if (node.hasProperty('sensitiveData') && node.sensitiveData) {
        return fingerprintOf(hudson.util.Secret.decrypt(text)?.plainText ?: text)
    }
    if (!variables || variables.containsKey(text)) {
        return variables[text] ?: text
    }
    // Inside a longer word, a value is there by chance.
    String values = variables.keySet().collect { java.util.regex.Pattern.quote(it) }.join('|')
    text.replaceAll("(?<!\\p{Alnum})(?:${values})(?!\\p{Alnum})") { variables[it] }
}

/** A bundle leaves the accounts alone that it does not list, and sets only the password and the name of the others. */
Map localRealm(Object declared, Object context) {
    Object users = declared instanceof Map && declared.local instanceof Map ? declared.local.users : null
    List accounts = (users instanceof Collection ? users : []).collect { Map user ->
        User account = User.getById(context.secretSourceResolver.resolve(user.id as String), false)
        String hash = user.password ? account?.getProperty(HudsonPrivateSecurityRealm.Details)?.password : null
        account ? [id: account.id, name: account.fullName, password: hash ? fingerprintOf(hash) : null] : null
    }
    [local: [allowsSignup: Jenkins.get().securityRealm.allowsSignup(), users: accounts]]
}

/** Takes out of an exported setting what a bundle leaves alone, or what jenkube itself puts there. */
Object withoutOthers(String path, Object exported, Object declared) {
    Closure<Map> inside = { Object item -> item instanceof Map && item.size() == 1 && item.values()[0] instanceof Map ? item.values()[0] : [:] }
    switch (path) {
        case 'jenkins.clouds':
            List templates = lastDeclared('templates')
            exported.each { it instanceof Map ? it.kubernetes?.templates?.retainAll { templates.contains(it.id as String) } : null }
            List clouds = lastDeclared('clouds') + 'kubernetes'
            return exported.findAll { !inside(it).name || clouds.contains(inside(it).name as String) }
        case 'credentials.system':
            List credentials = lastDeclared('credentials')
            List domains = exported?.domainCredentials ?: []
            domains.each { Map listed -> listed.credentials?.retainAll { credentials.contains([listed.domain?.name as String, inside(it).id as String]) } }
            domains.retainAll { it.credentials }
            return exported
        case 'jenkins.labelAtoms':
            return exported.findAll { (declared*.name*.toString()).contains(it.name as String) }
        case ['jenkins.nodes', 'jenkins.views']:
            return exported.findAll { !((inside(it).name as String) in ['seed-job-agent', 'seed-jobs', 'non-seed-jobs']) }
        default:
            return exported
    }
}

/** By path, each setting under `declared`. A setting is what the plugin replaces as a whole. */
Map exportedSettings(String path, Object configurator, Object instance, Map declared, Object context) {
    Collection attributes = configurator.describe()
    declared.collectEntries { String key, Object value ->
        String below = "${path}.${key}"
        Object attribute = attributes.find { ([it.name] + it.aliases).any { it.equalsIgnoreCase(key) } }
        if (!attribute) {
            return [:]
        }
        if (attribute.type && Descriptor.isAssignableFrom(attribute.type) && value instanceof Map) {
            return exportedSettings(below, context.lookup(attribute.type), Jenkins.get().getDescriptorByType(attribute.type), value, context)
        }
        boolean isLocalRealm = below == 'jenkins.securityRealm' && instance.securityRealm instanceof HudsonPrivateSecurityRealm
        [(below): isLocalRealm ? localRealm(value, context) : withoutOthers(below, attribute.describe(instance, context), value)]
    }
}

/** Returns a closure that reads the settings of the bundle as they are at that time. */
Closure<Map> readerOf(Map model, Object context) {
    // Jobs and scripts are no settings.
    Map roots = model.findAll { it.value instanceof Map && !it.key.startsWith('x-') && !(it.key in ['items', 'configuration-as-code']) }
    Map<String, String> variables = variablesByValue(roots, context)
    return {
        roots.collectEntries { String key, Map declared ->
            Object root = rootConfigurator(key)
            exportedSettings(key, root, root.getTargetComponent(context), declared, context)
        }.collectEntries { path, value -> [path, plain(value, variables)] }
    }
}
