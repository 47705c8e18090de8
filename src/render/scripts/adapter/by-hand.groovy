// What people have changed inside Jenkins: the plugin archives in the home, and the declared settings.
import java.util.jar.Attributes
import java.util.jar.JarFile

/** Null for a file that is no archive. */
Attributes manifestOf(File archive) {
    try {
        return new JarFile(archive).withCloseable { it.manifest?.mainAttributes }
    } catch (IOException ignored) {
        return null
    }
}

/** The archives, and not the running plugins, because one that was installed or updated may wait for a restart. */
List<Map> pluginArchives() {
    jenkins.model.Jenkins controller = jenkins.model.Jenkins.get()
    List<String> installed = new File(controller.rootDir, '.jenkube/installed').with { it.file ? it.readLines('UTF-8') : null }
    Closure<String> versionIn = { Attributes manifest -> manifest?.getValue('Plugin-Version')?.tokenize(' ')?.getAt(0) }
    List<File> archives = (new File(controller.rootDir, 'plugins').listFiles() ?: []).findAll { it.file && it.name ==~ /.*\.[jh]pi/ }
    // Without that file, the Pod's command does not let jenkube install plugins.
    (installed == null ? [] : archives).collect { manifestOf(it) }.findAll { it?.getValue('Short-Name') && versionIn(it) }.collect { Attributes manifest ->
        String name = manifest.getValue('Short-Name')
        List<String> needs = (manifest.getValue('Plugin-Dependencies') ?: '').tokenize(',').findAll { !it.contains('optional') }.collect { it.tokenize(':')[0] }
        // Jenkins adds the dependencies that an old plugin has by implication.
        needs += controller.pluginManager.plugins.find { it.shortName == name }?.dependencies?.findAll { !it.optional }*.shortName ?: []
        String chosen = name in installed ? versionIn(manifestOf(new File(controller.rootDir, ".jenkube/plugins/${name}.jpi"))) : null
        [name: name, version: versionIn(manifest), needs: needs.unique(), chosen: chosen]
    }
}

/** The nodes and the views that people have made, unless a bundle has declared that list. */
Map undeclaredLists(Map applied) {
    jenkins.model.Jenkins controller = jenkins.model.Jenkins.get()
    // The agents of a cloud come and go, and the plugin leaves those alone.
    List nodes = controller.nodes.findAll { !it.hasProperty('cloudName') }*.nodeName
    Map lists = [nodes: nodes - 'seed-job-agent', views: controller.views*.name - ['all', 'seed-jobs', 'non-seed-jobs']]
    lists.findAll { !applied.containsKey('jenkins.' + it.key) }
}

List undeclaredCredentials() {
    jenkins.model.Jenkins controller = jenkins.model.Jenkins.get()
    if (!controller.getPlugin('credentials')) {
        return []
    }
    File note = new File(controller.rootDir, '.jenkube/declared-credentials.json')
    List declared = note.file ? new groovy.json.JsonSlurperClassic().parse(note, 'UTF-8') : []
    Object store = controller.pluginManager.uberClassLoader.loadClass('com.cloudbees.plugins.credentials.SystemCredentialsProvider').getInstance()
    List all = store.domainCredentialsMap.collectMany { domain, List credentials -> credentials.collect { [domain.name, it.id] } }
    all.findAll { !declared.contains(it) }.collect { [it[0] ?: '', it[1]] }
}

/** `settings` is null if Jenkins cannot tell. That must not keep anyone from planning. */
Map changesByHand() {
    Map changes = [plugins: pluginArchives()]
    try {
        Map noted = jenkins.model.Jenkins.get().servletContext.getAttribute('jenkube.settings')
        changes.settings = noted?.changed?.call()
        if (changes.settings != null) {
            changes += [undeclaredLists: undeclaredLists(noted.applied), credentials: undeclaredCredentials()]
        }
    } catch (Throwable failure) {
        System.out.println "jenkube: the settings cannot be exported, so drift is not seen: ${failure.class.name}"
    }
    changes
}

