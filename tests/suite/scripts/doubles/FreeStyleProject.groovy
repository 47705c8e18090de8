package hudson.model

import hudson.plugins.git.GitSCM
import hudson.triggers.Trigger
import jenkins.model.Jenkins

class Label {
    String name
}

class FreeStyleProject {
    static class Builders {
        protected List all = []
        void replaceBy(Collection builders) { all = builders.toList() }
    }

    String displayName, description
    Label assignedLabel
    GitSCM scm
    final Builders buildersList = new Builders()
    private final Map<Class, Trigger> triggers = [:]

    /** The class of a trigger stands in for its descriptor. */
    Map<Class, Trigger> getTriggers() { triggers.asImmutable() }
    void addTrigger(Trigger trigger) { triggers[trigger.class] = trigger }
    void removeTrigger(Class descriptor) { triggers.remove(descriptor) }
    void scheduleBuild2(int quietPeriod) { Jenkins.get().events << 'build' }
    void delete() { Jenkins.get().jobs.values().remove(this) }

    /** For the tests. */
    Map describe() {
        [
            displayName: displayName, description: description, label: assignedLabel.name, scm: scm,
            builders: buildersList.all, triggers: triggers.collectEntries { type, it -> [type.simpleName, it.spec] },
        ]
    }
}
