package hudson

class ExtensionList {
    private static final Map<Class, Object> SINGLETONS = [:].withDefault { it.newInstance() }
    static <U> U lookupSingleton(Class<U> type) { SINGLETONS[type] }
}
