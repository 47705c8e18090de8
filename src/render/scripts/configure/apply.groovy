// Runs one script, or applies one file of Configuration as Code. Its text is data throughout.
import groovy.json.JsonSlurperClassic
import java.security.MessageDigest
import jenkins.model.Jenkins
import org.codehaus.groovy.control.CompilerConfiguration
import org.codehaus.groovy.control.customizers.ImportCustomizer

/** By name, without the kubelet's own entries. */
List<File> mountedFiles(String path) {
    File folder = new File(System.getProperty('jenkube.root', '') + path)
    (path ? folder.listFiles() ?: [] : []).findAll { it.isFile() && !it.name.startsWith('..') }.sort { it.name }
}

String digestOf(String text) {
    'sha256:' + MessageDigest.getInstance('SHA-256').digest(text.getBytes('UTF-8')).encodeHex()
}

/** The system property in which the start notes that it ran a script. */
String noteName(Map request) {
    "jenkube.started.${request.type}/${request.source}/${request.name}"
}

/** Others can read it, so it holds the age of the Secret's files and nothing of their content. */
String note(Map request) {
    digestOf(request.text + mountedFiles(request.secretPath).collect { "${it.name} ${it.lastModified()}" })
}

void applyScript(Map request) {
    ClassLoader plugins = Jenkins.get().pluginManager.uberClassLoader
    if (request.type == 'user-casc') {
        Class source = plugins.loadClass('io.jenkins.plugins.casc.yaml.YamlSource')
        Class casc = plugins.loadClass('io.jenkins.plugins.casc.ConfigurationAsCode')
        casc.get().configureWith(source.of(new ByteArrayInputStream(request.text.getBytes('UTF-8'))))
        return
    }
    Binding variables = new Binding(binding.hasVariable('out') ? [out: binding.out] : [:])
    if (request.type == 'user-groovy') {
        variables.secretsPath = request.secretPath
        variables.secrets = mountedFiles(request.secretPath).collectEntries { [it.name, it.getText('UTF-8')] }
    }
    // What the script console imports.
    CompilerConfiguration compiler = new CompilerConfiguration()
    compiler.addCompilationCustomizers(new ImportCustomizer().addStarImports('jenkins', 'jenkins.model', 'hudson', 'hudson.model'))
    new GroovyShell(plugins, variables, compiler).evaluate(request.text as String)
}
