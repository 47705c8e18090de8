// Runs base settings, Configuration as Code and the user's Groovy. Their text is data throughout.
// Each script is a map of `type`, `source`, `name`, `text` and `secretPath`.
import groovy.json.JsonSlurperClassic
import java.security.MessageDigest
import jenkins.model.Jenkins
import org.codehaus.groovy.control.CompilerConfiguration
import org.codehaus.groovy.control.customizers.ImportCustomizer

/** By name, without the kubelet's own entries. */
List<File> mountedFiles(String path) {
    (path ? new File(path).listFiles() ?: [] : []).findAll { it.isFile() && !it.name.startsWith('..') }.sort { it.name }
}

String digestOf(String text) {
    'sha256:' + MessageDigest.getInstance('SHA-256').digest(text.getBytes('UTF-8')).encodeHex()
}

/** The files of Configuration as Code become one script, in the place of the first. */
List<Map> bundled(List<Map> scripts) {
    List<Map> files = scripts.findAll { it.type == 'user-casc' }
    scripts.findAll { it.type != 'user-casc' || it.is(files[0]) }.collect {
        it.is(files[0]) ? it + [files: files, text: files.collect { file -> [file.source, file.name, file.text] }.toString()] : it
    }
}

/** The system property that notes that a script has run since Jenkins started. */
String noteName(Map script) {
    script.files ? 'jenkube.started.user-casc' : "jenkube.started.${script.type}/${script.source}/${script.name}"
}

/** Others can read it, so it holds the age of the Secret's files and nothing of their content. */
String note(Map script) {
    digestOf(script.text + mountedFiles(script.secretPath).collect { "${it.name} ${it.lastModified()}" })
}

/** A base script may return a reader of the settings that it declares. */
Object runGroovy(Map script) {
    if (script.type == 'base-groovy' && binding.hasVariable('loadOwnScript')) {
        return loadOwnScript.call(script.text).run()
    }
    Binding variables = new Binding(binding.hasVariable('out') ? [out: binding.out] : [:])
    if (script.type == 'user-groovy') {
        variables.secretsPath = script.secretPath
        variables.secrets = mountedFiles(script.secretPath).collectEntries { [it.name, it.getText('UTF-8')] }
    }
    // What the script console imports.
    CompilerConfiguration compiler = new CompilerConfiguration()
    compiler.addCompilationCustomizers(new ImportCustomizer().addStarImports('jenkins', 'jenkins.model', 'hudson', 'hudson.model'))
    new GroovyShell(Jenkins.get().pluginManager.uberClassLoader, variables, compiler).evaluate(script.text as String)
}

String explain(Throwable failure, List<Map> scripts) {
    String causes = [failure, failure.cause, failure.cause?.cause].findAll().join('\ncaused by ')
    List<String> secrets = scripts*.secretPath.unique().collectMany { mountedFiles(it) }.collectMany { it.readLines('UTF-8') }*.trim()
    secrets.findAll { it.size() >= 4 }.sort { -it.size() }.each { causes = causes.replace(it, '***') }
    causes
}

/** Runs the scripts once no other run is under way: one goes on after its connection has dropped. */
String configure(List<Map> scripts, boolean isWhole) {
    long deadline = System.currentTimeMillis() + 120000
    while (System.setProperty('jenkube.isConfiguring', 'true')) {
        if (System.currentTimeMillis() > deadline) {
            return 'an earlier run of the configuration has not ended after 2 minutes'
        }
        Thread.sleep(200)
    }
    try {
        return notingSettings { Map readers -> runScripts(scripts, isWhole, readers) }
    } finally {
        System.clearProperty('jenkube.isConfiguring')
    }
}

/**
 * Runs each script that has no note. Returns null, or what failed and why.
 * Unless `isWhole`, the user's scripts are withheld, because a ConfigMap or a Secret is missing.
 * A failure puts security back as it was, since a new realm without its permissions lets everyone in.
 */
String runScripts(List<Map> scripts, boolean isWhole, Map<String, Closure> readers) {
    Map checkpoint = security()
    List<Map> changedSecurity = []
    for (Map script in bundled(scripts)) {
        String label = script.files ? 'Configuration as Code' : "${script.name} of ${script.source}"
        String done = note(script)
        if (System.getProperty(noteName(script)) == done) {
            continue
        }
        if (script.type == 'base-groovy') {
            // Configuration as Code overrides base settings, so it has to follow them.
            System.clearProperty(noteName([files: true]))
        }
        System.clearProperty(noteName(script))
        Map before = security()
        try {
            boolean namesAuthorization = false
            if (script.files) {
                namesAuthorization = applyBundle(script.files, readers)
            } else {
                Object result = runGroovy(script)
                if (script.type == 'base-groovy' && result instanceof Closure) {
                    readers[script.name] = result
                }
            }
            noteAnonymousAccess(before, namesAuthorization)
        } catch (Throwable failure) {
            restoreSecurity(checkpoint)
            changedSecurity.each { System.clearProperty(noteName(it)) }
            return "${label} failed, so nothing after it ran, and security is as it was before: ${explain(failure, scripts)}"
        }
        if (hasSecurityChangedSince(before)) {
            changedSecurity << script
        }
        System.setProperty(noteName(script), done)
        System.out.println "jenkube: applied ${label}"
    }
    // The bundle always comes with base settings. Here there is none, so nothing of an earlier one stays in the cloud or among the credentials.
    if (isWhole && scripts.any { it.type == 'base-groovy' } && !scripts.any { it.type == 'user-casc' }) {
        ['jenkube.beforeBundle', 'jenkube.afterBundle'].each { Jenkins.get().servletContext.getAttribute(it)?.call() }
        removeDeclaredCredentials()
        readers.bundle = { [:] }
    }
    null
}
