
/** A part of the user's configuration may be less safe than none of it, so `absent` names a ConfigMap that is missing. */
Map mountedConfiguration() {
    List<Map> sources = new JsonSlurperClassic().parseText(new File('/var/jenkins/init-configuration/sources.json').getText('UTF-8'))
    Map absent = sources.find { !it.mayBeEmpty && !mountedFiles(it.path) }
    List<Map> scripts = sources.findAll { !absent || it.type == 'base-groovy' }.collectMany { Map source ->
        List<File> files = mountedFiles(source.path).findAll { File file -> source.endings.any { file.name.endsWith(it) } }
        // The files of a ConfigMap that this Pod does not mount are copies, with a suffix.
        files.collect { source.subMap('type', 'source', 'secretPath') + [name: it.name - (source.suffix ?: ''), text: it.getText('UTF-8')] }
    }
    [scripts: scripts, absent: absent?.source]
}
