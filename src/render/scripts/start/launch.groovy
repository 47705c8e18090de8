// Runs the rest of jenkube's start. Compiling takes longer than running, so the classes of jenkube's
// own scripts are kept in the home. They are used again for the same text, Jenkins and plugins.
import java.security.MessageDigest
import java.util.zip.ZipEntry
import java.util.zip.ZipFile
import java.util.zip.ZipOutputStream
import jenkins.model.Jenkins
import org.codehaus.groovy.control.CompilationUnit
import org.codehaus.groovy.control.Phases

Jenkins controller = Jenkins.get()
ClassLoader plugins = controller.pluginManager.uberClassLoader
File folder = new File(controller.rootDir, '.jenkube/classes')
String versions = [Jenkins.VERSION, controller.pluginManager.plugins*.shortName, controller.pluginManager.plugins*.version]
Set<File> used = []

Closure compile = { String text, File jar ->
    CompilationUnit unit = new CompilationUnit(new GroovyClassLoader(plugins))
    unit.addSource('JenkubeScript.groovy', text)
    unit.compile(Phases.CLASS_GENERATION)
    folder.mkdirs()
    new ZipOutputStream(new FileOutputStream(jar)).withStream { ZipOutputStream zip ->
        for (Object compiled in unit.classes) {
            zip.putNextEntry(new ZipEntry(compiled.name + '.class'))
            zip.write(compiled.bytes)
        }
    }
}

Closure<Script> load = { String text ->
    String digest = MessageDigest.getInstance('SHA-256').digest((versions + text).getBytes('UTF-8')).encodeHex()
    File jar = new File(folder, digest + '.jar')
    try {
        if (!jar.exists()) {
            compile(text, jar)
        }
        // This fails for a file that was cut short.
        new ZipFile(jar).close()
    } catch (IOException ignored) {
        // Jenkins starts on a full disk too. The file is not marked as used, so it goes.
        return new GroovyShell(plugins).parse(text)
    }
    used << jar
    new URLClassLoader([jar.toURI().toURL()] as URL[], plugins).loadClass('JenkubeScript').newInstance()
}

for (String name in ['inbox.groovy', 'configure.groovy']) {
    Script script = load(new File('/var/jenkins/scripts', name).getText('UTF-8'))
    script.binding.loadOwnScript = load
    script.run()
}
folder.listFiles()?.findAll { !used.contains(it) }*.delete()
