// Keeps a restored Jenkins from building whenever `restoreFrom.paused` is mounted.
import hudson.ExtensionList
import hudson.model.Action
import hudson.model.Queue
import hudson.security.ACL
import jenkins.model.Jenkins

/** Quieting down alone would let timers fill the queue, and all of that would run after the pause. */
class JenkubePause extends Queue.QueueDecisionHandler {
    static final File MARK = new File('/var/jenkins/init-configuration/paused')

    boolean shouldSchedule(Queue.Task task, List<Action> actions) { !MARK.exists() }
}

Jenkins controller = Jenkins.get()
ExtensionList.lookup(Queue.QueueDecisionHandler).add(0, new JenkubePause())
boolean wasPaused = false
// Quieting down keeps the Pipelines that were running at the time of the backup from going on.
Closure followTheMark = {
    boolean isPaused = JenkubePause.MARK.exists()
    if (isPaused && !controller.quietingDown) {
        controller.doQuietDown(false, 0, 'This Jenkins is paused by spec.persistence.restoreFrom.paused')
    } else if (wasPaused && !isPaused) {
        controller.doCancelQuietDown()
    }
    wasPaused = isPaused
}
followTheMark()
Thread.startDaemon('jenkube-pause') {
    ACL.impersonate(ACL.SYSTEM)
    while (true) {
        Thread.sleep(1000)
        followTheMark()
    }
}
