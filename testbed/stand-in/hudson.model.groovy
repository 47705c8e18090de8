package hudson.model

import java.util.concurrent.ConcurrentHashMap
import jenkins.model.Jenkins
import jenkins.security.ApiTokenProperty

class User implements Serializable {
    static final Map<String, User> ALL = new ConcurrentHashMap<>()

    static User getById(String id, boolean create) { ALL[id] ?: create ? ALL.get(id, new User(id: id)) : null }
    static Collection<User> getAll() { ALL.values() }

    String id, fullName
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
    Map lastCompletedBuild
    final Builders buildersList = new Builders()
    /** The class of a trigger stands in for its descriptor. */
    final Map<Class, Object> triggers = [:]

    void addTrigger(Object trigger) { triggers[trigger.class] = trigger }
    void removeTrigger(Class descriptor) { triggers.remove(descriptor) }
    void delete() { Jenkins.get().items.remove(this) }

    /** The build ends at once. As no server can be reached, it fails to clone. */
    Object scheduleBuild2(int quietPeriod) {
        lastCompletedBuild = [
            number: (lastCompletedBuild?.number ?: 0) + 1,
            timeInMillis: System.currentTimeMillis(),
            result: 'FAILURE',
            getLog: { int lines -> ["ERROR: Error cloning remote repo 'origin'"] },
        ]
    }
}

interface Action {}
interface Item {}
interface RootAction {}
interface Saveable {}
interface TaskListener {}

class Computer {}
class Descriptor {}
class Run {}
abstract class EnvironmentContributor {}

/** No build ever runs here. */
class RestartListener {
    static boolean isAllReady() { true }
}

class Queue {
    static class Item {}
    static interface Task {}
    static abstract class QueueDecisionHandler {}
}

class Cause {
    static class UpstreamCause {}
}
