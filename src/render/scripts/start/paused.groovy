// Keeps a restored Jenkins from building for as long as `restoreFrom.paused` is mounted.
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
// This keeps the Pipelines that were running at the time of the backup from going on.
Closure quietDown = { controller.doQuietDown(false, 0, 'This Jenkins is paused by spec.persistence.restoreFrom.paused') }
quietDown()
Thread.startDaemon('jenkube-pause') {
    ACL.impersonate(ACL.SYSTEM)
    while (JenkubePause.MARK.exists()) {
        if (!controller.quietingDown) {
            quietDown()
        }
        Thread.sleep(1000)
    }
    controller.doCancelQuietDown()
}
