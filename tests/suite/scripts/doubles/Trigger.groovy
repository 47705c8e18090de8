package hudson.triggers

import hudson.model.FreeStyleProject
import jenkins.model.Jenkins

abstract class Trigger {
    protected String spec = ''

    void start(FreeStyleProject project, boolean newInstance) { Jenkins.get().events << "start ${getClass().simpleName}" }
    void stop() { Jenkins.get().events << "stop ${getClass().simpleName}" }
}

class TimerTrigger extends Trigger {
    TimerTrigger(String spec) { this.spec = spec }
}

class SCMTrigger extends Trigger {
    SCMTrigger(String spec) { this.spec = spec }
}
