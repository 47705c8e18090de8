
// Keeps the credentials, the clouds and the agent templates that people have made in Jenkins, although the plugin
// replaces each list that a bundle has. A note in the home says which entries the last bundle declared.
import groovy.json.JsonOutput

File declaredFile(String kind) {
    new File(Jenkins.get().rootDir, ".jenkube/declared-${kind}.json")
}

/** Without a readable note, everything counts as a person's, and stays. */
List lastDeclared(String kind) {
    try {
        return new JsonSlurperClassic().parse(declaredFile(kind), 'UTF-8')
    } catch (RuntimeException ignored) {
        return []
    }
}

/** Jenkins has to start on a full disk too, so a note that cannot be written stops nothing. */
void noteDeclared(String kind, List entries) {
    try {
        if (entries != lastDeclared(kind)) {
            declaredFile(kind).setText(JsonOutput.toJson(entries), 'UTF-8')
        }
    } catch (IOException failure) {
        System.out.println "jenkube: FAILED to note the declared ${kind}: ${failure}"
    }
}

Class credentialsClass(String name) {
    Jenkins.get().pluginManager.uberClassLoader.loadClass("com.cloudbees.plugins.credentials.${name}")
}

String keyLike(Object map, String name) {
    map instanceof Map ? map.keySet().find { it.equalsIgnoreCase(name) } : null
}

/** Both maps have a list of credentials for each domain. Those of `first` win, and so do its domains. */
Map mergedCredentials(Map first, Map second) {
    Map merged = first.collectEntries { domain, List credentials -> [domain, new ArrayList(credentials)] }
    second.each { domain, List credentials ->
        List winning = merged.get(domain) ?: []
        merged.put(domain, winning + credentials.findAll { !winning*.id.contains(it.id) })
    }
    merged
}

void changeCredentials(Closure<Map> change) {
    Object store = credentialsClass('SystemCredentialsProvider').getInstance()
    synchronized (store) {
        store.domainCredentialsMap = change(store.domainCredentialsMap)
    }
    store.save()
}

/** Puts `declared` in the place of what the last bundle declared, in one step, so that no build misses a credential. */
void replaceDeclaredCredentials(Map declared) {
    List earlier = lastDeclared('credentials')
    changeCredentials { Map stored ->
        Map others = [:]
        stored.each { domain, List credentials ->
            List kept = credentials.findAll { !earlier.contains([domain.name, it.id]) }
            // The global domain, which has no name, stays when it is empty: scripts add to its list.
            if (kept || !credentials || domain.name == null) {
                others.put(domain, kept)
            }
        }
        mergedCredentials(declared, others)
    }
    noteDeclared('credentials', declared.collectMany { domain, List credentials -> credentials.collect { [domain.name, it.id] } })
}

void removeDeclaredCredentials() {
    try {
        if (lastDeclared('credentials')) {
            replaceDeclaredCredentials([:])
        }
    } catch (ClassNotFoundException ignored) {
        // The plugin has gone together with its credentials.
    }
}

/** Applies the root key `credentials` of a bundle that has been checked. */
void applyCredentials(Map root, Object context) {
    Map rest = root.clone()
    Object system = rest.remove(keyLike(rest, 'system'))
    Object listed = system instanceof Map ? system.get(keyLike(system, 'domainCredentials')) : null
    Class domains = credentialsClass('domains.DomainCredentials')
    List declared = (listed instanceof Collection ? listed : [listed].findAll()).collect { context.lookup(domains).configure(it, context) }
    replaceDeclaredCredentials(domains.asMap(declared))
    if (rest) {
        rootConfigurator('credentials').configure(rest, context)
    }
}

/** Renames that root key to one that the plugin passes over. The lines and the anchors stay as they are. */
void hideCredentials(File copy, Object context) {
    String text = copy.getText('UTF-8')
    Object root = cascClass('yaml.YamlUtils').read(cascClass('yaml.YamlSource').of(copy.toPath()), new StringReader(text), context)
    Object key = root?.value instanceof List ? root.value*.keyNode.find { it.value.toString().equalsIgnoreCase('credentials') } : null
    if (key) {
        def (int start, int end) = [key.startMark, key.endMark].collect { text.offsetByCodePoints(0, it.index) }
        copy.setText(text.substring(0, start) + '"x-jenkube-credentials"' + text.substring(end), 'UTF-8')
    }
}

/** By name, so that this compiles without the Kubernetes plugin. */
List kubernetesClouds() {
    Jenkins.get().clouds.findAll { it.class.simpleName == 'KubernetesCloud' }
}

/** Runs `work`, and puts back each cloud and each template that people had made, unless one of its name has been declared. */
void keepingClouds(Closure work) {
    Jenkins controller = Jenkins.get()
    List before = controller.clouds.toList()
    // The cloud named `kubernetes` is jenkube's own.
    List ofTheSpec = lastDeclared('clouds') + 'kubernetes'
    List earlier = lastDeclared('templates')
    Map<String, List> byHand = kubernetesClouds().collectEntries { Object cloud ->
        [cloud.name, cloud.templates.findAll { !it.id.startsWith('jenkube-') && !earlier.contains(it.id) }]
    }
    // Jenkins saves its settings only at the end, so a kill on the way loses nothing.
    Object change = new hudson.BulkChange(controller)
    try {
        work()
    } finally {
        List after = controller.clouds.toList()
        List gone = before.findAll { !after*.name.contains(it.name) }
        List dropped = gone*.name.findAll { ofTheSpec.contains(it) && byHand.containsKey(it) }
        List added = kubernetesClouds()*.name - byHand.keySet()
        List declared = []
        for (Object cloud in kubernetesClouds()) {
            boolean isRenamed = dropped.size() == 1 && added == [cloud.name]
            List kept = byHand[isRenamed ? dropped[0] : cloud.name] ?: []
            List others = cloud.templates.findAll { Object template -> !template.id.startsWith('jenkube-') && !kept.any { it.is(template) } }
            declared += others*.id
            List missing = kept.findAll { !cloud.templates*.id.contains(it.id) && !others*.name.contains(it.name) }
            cloud.templates = cloud.templates + missing
        }
        gone.findAll { !ofTheSpec.contains(it.name) }.each { controller.clouds.add(it) }
        change.commit()
        noteDeclared('templates', declared)
        noteDeclared('clouds', after.findAll { Object cloud -> !before.any { it.is(cloud) } }*.name)
    }
}
