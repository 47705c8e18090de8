
// Finds a key of Configuration as Code that this Jenkins does not know, and changes nothing.
// The plugin's own check builds each object, which for a local realm sets the users' passwords.

/** The keys that lead to it; null if there is none. */
List<String> unknownKey(Map model, Object context) {
    if (model['configuration-as-code']?.containsKey('unknown')) {
        return null
    }
    model.findAll { !it.key.startsWith('x-') }.findResult { String key, Object value ->
        Object root = rootConfigurator(key)
        root ? unknownBelow(key, root, value, context) : [key]
    }
}

List<String> unknownBelow(String key, Object configurator, Object node, Object context) {
    List<String> rest = (node instanceof Collection ? node : [node]).findAll { it instanceof Map }.findResult { Map block ->
        block.findResult { String inner, Object value -> unknownIn(configurator, inner, value, context) }
    }
    rest ? [key] + rest : null
}

List<String> unknownIn(Object configurator, String key, Object value, Object context) {
    switch (configurator?.class?.simpleName) {
        case 'HeteroDescribableConfigurator':
            List descriptors = configurator.getDescriptors().toJavaList()
            Object chosen = descriptors.find { configurator.getSymbols(it).toJavaList().any { it.equalsIgnoreCase(key) } }
            return chosen ? unknownBelow(key, context.lookup(chosen.klass.toJavaClass()), value, context) : [key]
        case ['DataBoundConfigurator', 'DescriptorConfigurator', 'GlobalConfigurationCategoryConfigurator', 'JenkinsConfigurator']:
            Object attribute = configurator.describe().find { ([it.name] + it.aliases).any { it.equalsIgnoreCase(key) } }
            return attribute ? unknownBelow(key, context.lookup(attribute.type), value, context) : [key]
        default:
            // A plugin's own configurator may take keys that it does not describe.
            return null
    }
}
