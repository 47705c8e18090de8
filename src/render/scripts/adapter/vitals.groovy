// How the running Jenkins is doing: its disk, and why builds wait. Times are in seconds since 1970.
import hudson.slaves.Cloud
import java.util.logging.LogRecord
import jenkins.model.Jenkins

/** The percentage is that of `df`, which leaves out the blocks that are reserved for root. */
Map disk(int nearlyFull) {
    File home = Jenkins.get().rootDir
    long used = home.totalSpace - home.freeSpace
    long free = home.usableSpace
    if (used + free <= 0) {
        return null
    }
    long percent = Math.ceil(100d * used / (used + free))
    String note = 'jenkube.diskNearlyFullSince'
    if (percent < nearlyFull) {
        System.clearProperty(note)
    } else if (!System.getProperty(note)) {
        System.setProperty(note, System.currentTimeMillis().intdiv(1000) as String)
    }
    [usedPercent: percent, freeBytes: free, since: Long.getLong(note)]
}

/** The Kubernetes plugin removes an agent that fails to start, so only its log still tells of that. */
String lastLaunchFailure() {
    LogRecord last = Jenkins.logRecords.find {
        it.loggerName?.endsWith('.KubernetesLauncher') && (it.thrown || it.message?.startsWith('Created Pod'))
    }
    last?.thrown && System.currentTimeMillis() - last.millis < 10 * 60 * 1000 ? last.thrown.toString() : null
}

/** Returns a word for the cause, since an error may hold secrets. */
String causeOfWaiting(Object label) {
    Jenkins controller = Jenkins.get()
    if (controller.quietingDown) {
        return 'quiet'
    }
    List nodes = (controller.nodes + controller).findAll { it.numExecutors > 0 && (label ? label.contains(it) : it.mode.name() == 'NORMAL') }
    boolean hasCloud = controller.clouds.any { it.canProvision(new Cloud.CloudState(label, 0)) }
    String failure = hasCloud ? lastLaunchFailure() : null
    if (failure =~ /(?i)forbidden|denied/) {
        return 'refused'
    }
    if (nodes.any { it.toComputer()?.online }) {
        return 'busy'
    }
    // A cloud that is at its cap starts no agent, and so has none that fails.
    boolean isAtItsCap = !nodes && !failure && controller.nodes.any { it.class.simpleName == 'KubernetesSlave' && it.toComputer()?.online }
    hasCloud ? (isAtItsCap ? 'busy' : 'connect') : (nodes ? 'offline' : 'label')
}

List<Map> waiting() {
    Jenkins.get().queue.buildableItems.groupBy { it.assignedLabel }.collect { Object label, List items ->
        long since = items*.buildableStartMilliseconds.min()
        [
            label: label?.name,
            cause: causeOfWaiting(label),
            since: since.intdiv(1000),
            seconds: (System.currentTimeMillis() - since).intdiv(1000),
        ]
    }
}

Map vitals(Map request) {
    Jenkins controller = Jenkins.get()
    [
        disk: disk(request.nearlyFull),
        waiting: waiting(),
        settingsSaved: new File(controller.rootDir, 'config.xml').lastModified().intdiv(1000) ?: null,
        seedBuilds: request.seedJobs.collectEntries { [it, controller.getItem(it)?.lastCompletedBuild?.timeInMillis?.intdiv(1000)] },
    ]
}
