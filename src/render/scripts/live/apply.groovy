// Runs one script, or applies one file of Configuration as Code. Its text is data throughout.
import groovy.json.JsonSlurperClassic
import java.security.MessageDigest
import jenkins.model.Jenkins
import org.codehaus.groovy.control.CompilerConfiguration
import org.codehaus.groovy.control.customizers.ImportCustomizer

Map<String, byte[]> mountedSecret(String path) {
    File folder = new File(System.getProperty('jenkube.root', '') + path)
    List<File> files = (folder.listFiles() ?: []).findAll { it.isFile() && !it.name.startsWith('..') }
    new TreeMap(files.collectEntries { [it.name, it.bytes] })
}

String digestOf(Map<String, byte[]> secret) {
    String lines = secret.collect { key, value -> "${key} ${value.encodeBase64()}\n" }.join('')
    'sha256:' + MessageDigest.getInstance('SHA-256').digest(lines.getBytes('UTF-8')).encodeHex()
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
        variables.secrets = mountedSecret(request.secretPath).collectEntries { key, value -> [key, new String(value, 'UTF-8')] }
    }
    // What the script console imports.
    CompilerConfiguration compiler = new CompilerConfiguration()
    compiler.addCompilationCustomizers(new ImportCustomizer().addStarImports('jenkins', 'jenkins.model', 'hudson', 'hudson.model'))
    new GroovyShell(plugins, variables, compiler).evaluate(request.text as String)
}
