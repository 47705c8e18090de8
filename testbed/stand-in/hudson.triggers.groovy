package hudson.triggers

abstract class Trigger {
    String spec

    void start(Object project, boolean newInstance) {}
    void stop() {}
}

class TimerTrigger extends Trigger {
    TimerTrigger(String spec) { this.spec = spec }
}

class SCMTrigger extends Trigger {
    SCMTrigger(String spec) { this.spec = spec }
}
