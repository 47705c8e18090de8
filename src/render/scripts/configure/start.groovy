
// At every start, with the scripts that are mounted.
List<Map> sources = new JsonSlurperClassic().parseText(new File('/var/jenkins/init-configuration/sources.json').getText('UTF-8'))
Map absent = sources.find { !it.mayBeEmpty && !mountedFiles(it.path) }
// A part of the user's configuration may be less safe than none of it.
List<Map> scripts = sources.findAll { !absent || it.type == 'base-groovy' }.collectMany { Map source ->
    List<File> files = mountedFiles(source.path).findAll { File file -> source.endings.any { file.name.endsWith(it) } }
    files.collect { source.subMap('type', 'source', 'secretPath') + [name: it.name, text: it.getText('UTF-8')] }
}
// An exception would fail the boot, and a Jenkins that is up can be mended without a restart.
String failure = configure(scripts)
if (failure || absent) {
    println "jenkube: FAILED: ${failure ?: "the ConfigMap ${absent.source} is empty or not mounted, so none of your scripts ran"}"
}
