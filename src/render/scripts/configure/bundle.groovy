
// Configuration as Code, as one bundle. The plugin merges the files, and checks all before it applies any.

/** The position of `token` in `text`, outside any nested `${…}`; -1 if there is none. */
int outerIndex(String text, String token, int from) {
    int depth = 0
    for (int index = from; index < text.size(); index++) {
        if (depth == 0 && text.startsWith(token, index)) {
            return index
        }
        depth += text.startsWith('${', index) ? 1 : text.startsWith('}', index) ? -1 : 0
    }
    -1
}

/** The variables in `text` that have no value and no default. The plugin would make them empty. */
List<String> unsetVariables(String text, Object resolver) {
    int start = text.indexOf('${')
    if (start > 0 && text[start - 1] == '^') {
        return unsetVariables(text.substring(start + 2), resolver)
    }
    int end = start < 0 ? -1 : outerIndex(text, '}', start + 2)
    if (end < 0) {
        return []
    }
    String body = text.substring(start + 2, end)
    int split = outerIndex(body, ':-', 0)
    String name = split < 0 ? body : body.substring(0, split)
    List<String> unset = unsetVariables(name, resolver)
    if (!unset && resolver.resolve('${' + name + ':-jenkube-unset}') == 'jenkube-unset') {
        unset = split < 0 ? [name] : unsetVariables(body.substring(split + 2), resolver)
    }
    unset + unsetVariables(text.substring(end + 1), resolver)
}

List<String> textsIn(Object node) {
    if (node instanceof Map) {
        return textsIn(node.values())
    }
    node instanceof Collection ? node.collectMany { textsIn(it) } : [node.toString()]
}

List<String> unsetVariablesIn(Map model, Object context) {
    context.secretSources*.init()
    // Keys that start with `x-` only hold anchors.
    List<String> texts = textsIn(model.findAll { !it.key.startsWith('x-') })
    texts.collectMany { unsetVariables(it, context.secretSourceResolver) }.unique()
}

String noValueFor(List<String> variables) {
    "there is no value for ${variables.collect { '${' + it + '}' }.join(', ')}. " +
            'Add the key to the Secret in spec.configurationAsCode.secret, give a default as in ${NAME:-default}, ' +
            'or write ^${NAME} for the text itself'
}

/** By name, so that this compiles in a Jenkins without the plugin. */
Class cascClass(String name) {
    Jenkins.get().pluginManager.uberClassLoader.loadClass("io.jenkins.plugins.casc.${name}")
}

Object rootConfigurator(String name) {
    cascClass('RootElementConfigurator').getMethod('all').invoke(null).find { it.name.equalsIgnoreCase(name) }
}

/** Calls `work` with the merged files, the plugin's context, and a copy of each file. */
Object withBundle(List<Map> files, Closure work) {
    File folder = new File(Jenkins.get().rootDir, ".jenkube/configuration/${UUID.randomUUID()}")
    try {
        List<File> copies = files.collect { Map file ->
            File copy = new File(folder, "${file.source}/${file.name}")
            copy.parentFile.mkdirs()
            copy.setText(file.text, 'UTF-8')
            copy
        }
        Object context = cascClass('ConfigurationContext').newInstance(hudson.ExtensionList.lookupSingleton(cascClass('ConfiguratorRegistry')))
        return work(cascClass('yaml.YamlUtils').loadFrom(copies.collect { cascClass('yaml.YamlSource').of(it.toPath()) }, context), context, copies)
    } finally {
        folder.deleteDir()
    }
}

/** Returns whether the bundle sets the authorization strategy. `readers` gets the reader of its settings. */
boolean applyBundle(List<Map> files, Map<String, Closure> readers) {
    withBundle(files) { Map model, Object context, List<File> copies ->
        List<String> unset = unsetVariablesIn(model, context)
        if (unset) {
            throw new IllegalArgumentException(noValueFor(unset))
        }
        Object casc = cascClass('ConfigurationAsCode').get()
        Object credentials = model.get(keyLike(model, 'credentials'))
        if (credentials instanceof Map) {
            casc.checkWith(model.clone(), context)
            applyCredentials(credentials, context)
            copies.each { hideCredentials(it, context) }
        }
        // The plugin's own sources, such as CASC_JENKINS_CONFIG, are merged in. Their credentials replace all others.
        List<String> ownSources = casc.sources.findAll { !it.contains('/.jenkube/configuration/') }
        Map stored = ownSources && rootConfigurator('credentials') ? credentialsClass('SystemCredentialsProvider').getInstance().domainCredentialsMap : null
        try {
            keepingClouds {
                Jenkins.get().servletContext.getAttribute('jenkube.beforeBundle')?.call()
                casc.configure(ownSources + copies*.path)
                Jenkins.get().servletContext.getAttribute('jenkube.afterBundle')?.call()
            }
        } finally {
            if (stored) {
                changeCredentials { mergedCredentials(it, stored) }
            }
        }
        if (!(credentials instanceof Map)) {
            removeDeclaredCredentials()
        }
        readers.bundle = readerOf(model, context)
        model.jenkins instanceof Map && model.jenkins.containsKey('authorizationStrategy')
    }
}
