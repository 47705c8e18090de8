package hudson

import java.util.jar.JarFile

class PluginManager {
    public final ClassLoader uberClassLoader = getClass().classLoader
    final List<PluginWrapper> plugins
    final List failedPlugins = []

    PluginManager(File home) {
        plugins = (new File(home, 'plugins').listFiles() ?: []).findAll { it.name ==~ /.*\.[jh]pi/ }.collect {
            java.util.jar.Attributes manifest = new JarFile(it).manifest.mainAttributes
            new PluginWrapper(shortName: manifest.getValue('Short-Name'), version: manifest.getValue('Plugin-Version'))
        }
    }
}

class PluginWrapper {
    String shortName, version
    List dependencies = []
    boolean active = true, enabled = true, deleted
}

class ExtensionList {
    private static final Map<Class, Object> SINGLETONS = [:].withDefault { it.newInstance() }
    private static final Map<Class, List> LISTS = [:].withDefault { [] }

    static Object lookupSingleton(Class type) { SINGLETONS[type] }
    static List lookup(Class type) { LISTS[type] }
}

class FilePath {
    public static Object localChannel
}

class XmlFile {}

class EnvVars extends TreeMap<String, String> {}

/** The real one also holds back each save until the commit. */
class BulkChange {
    private final Object saveable

    BulkChange(Object saveable) { this.saveable = saveable }

    void commit() { saveable.save() }
}
