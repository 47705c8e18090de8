package hudson

class PluginManager {
    public final ClassLoader uberClassLoader = getClass().classLoader
}
