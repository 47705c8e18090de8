// Keeps a restored Jenkins from building whenever the mounted `restoreFrom.paused` is true.
import hudson.ExtensionList
import hudson.model.Action
import hudson.model.Queue
import hudson.security.ACL
import jenkins.model.Jenkins

/** Quieting down alone would let timers fill the queue, and all of that would run after the pause. */
class JenkubePause extends Queue.QueueDecisionHandler {
    static volatile boolean isPaused = false

    boolean shouldSchedule(Queue.Task task, List<Action> actions) { !isPaused }
}

Jenkins controller = Jenkins.get()
ExtensionList.lookup(Queue.QueueDecisionHandler).add(0, new JenkubePause())
File mark = new File('/var/jenkins/init-configuration/paused')
// Quieting down keeps the Pipelines that were running at the time of the backup from going on.
Closure followTheMark = {
    boolean wasPaused = JenkubePause.isPaused
    JenkubePause.isPaused = mark.file && mark.text == 'true'
    if (JenkubePause.isPaused && !controller.quietingDown) {
        controller.doQuietDown(false, 0, 'This Jenkins is paused by spec.persistence.restoreFrom.paused')
    } else if (wasPaused && !JenkubePause.isPaused) {
        controller.doCancelQuietDown()
    }
}
followTheMark()
Thread.startDaemon('jenkube-pause') {
    ACL.impersonate(ACL.SYSTEM)
    while (true) {
        Thread.sleep(1000)
        try {
            followTheMark()
        } catch (IOException failure) {
            println "jenkube: FAILED to follow restoreFrom.paused: ${failure}"
        }
    }
}
