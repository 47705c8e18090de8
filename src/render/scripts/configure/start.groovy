
// At every start: base settings, Configuration as Code, then the user's Groovy.
String current = 'the list of scripts'
List<Map> sources = []
try {
    File list = mountedFiles('/var/jenkins/init-configuration').find { it.name == 'sources.json' }
    sources = new JsonSlurperClassic().parseText(list.getText('UTF-8'))
    for (Map source in sources) {
        List<File> files = mountedFiles(source.path)
        if (!files && !source.mayBeEmpty) {
            // Later scripts may rely on these.
            println "jenkube: FAILED at the ConfigMap ${source.source}, and ran nothing after it: it is empty or not mounted"
            break
        }
        for (File file in files.findAll { File found -> source.endings.any { found.name.endsWith(it) } }) {
            current = "${file.name} of ${source.source}"
            Map request = source + [name: file.name, text: file.getText('UTF-8')]
            String before = note(request)
            applyScript(request)
            System.setProperty(noteName(request), before)
            println "jenkube: applied ${current}"
        }
    }
} catch (Throwable failure) {
    // Letting it escape would fail the boot, and a Jenkins that is up can be mended without a restart.
    String causes = [failure, failure.cause, failure.cause?.cause].findAll().join('\ncaused by ')
    List<String> secrets = sources.collectMany { mountedFiles(it.secretPath) }.collectMany { it.readLines('UTF-8') }*.trim()
    secrets.findAll { it.size() >= 4 }.sort { -it.size() }.each { causes = causes.replace(it, '***') }
    println "jenkube: FAILED at ${current}, and ran nothing after it: ${causes}"
}
