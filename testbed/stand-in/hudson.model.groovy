package hudson.model

import java.util.concurrent.ConcurrentHashMap
import jenkins.model.Jenkins
import jenkins.security.ApiTokenProperty

class User implements Serializable {
    static final Map<String, User> ALL = new ConcurrentHashMap<>()

    static User getById(String id, boolean create) { ALL[id] ?: create ? ALL.get(id, new User(id: id)) : null }
    static Collection<User> getAll() { ALL.values() }

    String id
    private final Map<Class, Object> byClass = [(ApiTokenProperty): new ApiTokenProperty()]

    Object getProperty(Class type) { byClass[type] }
    void addProperty(Object property) { byClass[property.getClass()] = property; save() }
    void save() { Jenkins.get().save() }
    void delete() { ALL.remove(id); save() }
}

class Node {
    enum Mode { NORMAL, EXCLUSIVE }
}

class ListView {
    final String name
    String includeRegex

    ListView(String name, Object owner) { this.name = name }
}

class FreeStyleProject {
    static class Builders extends ArrayList {
        void replaceBy(Collection builders) { clear(); addAll(builders) }
    }

    String name, displayName, description
    Object assignedLabel, scm
    boolean inQueue
    final Builders buildersList = new Builders()
    /** The class of a trigger stands in for its descriptor. */
    final Map<Class, Object> triggers = [:]

    void addTrigger(Object trigger) { triggers[trigger.class] = trigger }
    void removeTrigger(Class descriptor) { triggers.remove(descriptor) }
    void scheduleBuild2(int quietPeriod) { inQueue = true }
    void delete() { Jenkins.get().items.remove(this) }
}

interface RootAction {}

/** No build ever runs here. */
class RestartListener {
    static boolean isAllReady() { true }
}

class Queue {
    static class Item {}
}

class Cause {
    static class UpstreamCause {}
}
