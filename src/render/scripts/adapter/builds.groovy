// Keeps new builds from starting before a restart, or lets them start again. Prints how many hold it up.
import hudson.ExtensionList
import hudson.model.Cause
import hudson.model.Queue
import hudson.model.RestartListener
import hudson.model.queue.CauseOfBlockage
import hudson.model.queue.QueueTaskDispatcher
import jenkins.model.Jenkins

class JenkubeRestart extends CauseOfBlockage {
    static final String MESSAGE = 'jenkube is about to restart Jenkins for a change to its spec'

    String getShortDescription() { MESSAGE }
}

/** Unlike quieting down, this pauses no Pipeline, and lets in what a running build may be waiting for. */
class JenkubeBuildHold extends QueueTaskDispatcher {
    CauseOfBlockage canRun(Queue.Item item) {
        if (System.currentTimeMillis() > Long.getLong('jenkube.holdBuildsUntil', 0)) {
            return null
        }
        boolean isPartOfABuild = !item.task.ownerTask.is(item.task)
        boolean isAwaited = item.causes.any { it instanceof Cause.UpstreamCause && it.upstreamRun?.isBuilding() }
        isPartOfABuild || isAwaited ? null : new JenkubeRestart()
    }
}

Jenkins controller = Jenkins.get()
Closure<Integer> busyExecutors = { controller.computers.collectMany { it.allExecutors }.count { it.isBusy() } }
switch (request.action) {
    case 'quiet-down':
        // Before 2.267 there is no message.
        List message = controller.respondsTo('getQuietDownReason') ? [JenkubeRestart.MESSAGE] : []
        controller.doQuietDown(false, 0, *message)
        println RestartListener.isAllReady() ? 0 : Math.max(1, busyExecutors())
        break
    case 'hold-builds':
        // It lapses, because an administrator has no button to end it.
        System.setProperty('jenkube.holdBuildsUntil', System.currentTimeMillis() + 15 * 60 * 1000 as String)
        if (!System.setProperty('jenkube.hasBuildHold', 'true')) {
            ExtensionList.lookup(QueueTaskDispatcher).add(0, new JenkubeBuildHold())
        }
        println busyExecutors()
        break
    case 'release-builds':
        System.clearProperty('jenkube.holdBuildsUntil')
        controller.doCancelQuietDown()
        break
}
