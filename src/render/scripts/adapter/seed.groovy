// Sets up, runs or removes one seed job, or the node of their agent. What the user wrote is data.
import hudson.model.FreeStyleProject
import hudson.model.ListView
import hudson.model.Node
import hudson.slaves.DumbSlave
import hudson.slaves.JNLPLauncher
import hudson.triggers.SCMTrigger
import hudson.triggers.TimerTrigger
import jenkins.model.Jenkins
import jenkins.slaves.JnlpAgentReceiver

Jenkins controller = Jenkins.get()
String agent = 'seed-job-agent'
// By name, so that this compiles without the plugins that it does not need.
Closure<Class> pluginClass = { String name -> controller.pluginManager.uberClassLoader.loadClass(name) }

Closure addAgent = {
    if (controller.getNode(agent)?.mode?.name() != request.agentMode) {
        DumbSlave node = new DumbSlave(agent, '/home/jenkins', new JNLPLauncher())
        node.numExecutors = 5
        node.labelString = agent
        node.mode = Node.Mode.valueOf(request.agentMode)
        controller.addNode(node)
    }
    print JnlpAgentReceiver.SLAVE_SECRET.mac(agent)
}

Closure checkout = { Map seed ->
    Class git = pluginClass('hudson.plugins.git.GitSCM')
    // Shallow, without tags, within ten minutes.
    Object clone = pluginClass('hudson.plugins.git.extensions.impl.CloneOption').newInstance(true, true, '', 10)
    Object largeFiles = pluginClass('hudson.plugins.git.extensions.impl.GitLFSPull').newInstance()
    Object branch = pluginClass('hudson.plugins.git.BranchSpec').newInstance(seed.repositoryBranch)
    List extensions = [clone, largeFiles]
    if (seed.knownHosts) {
        // Only the agent knows the host, so polling has to run there.
        extensions << pluginClass('hudson.plugins.git.extensions.impl.DisableRemotePoll').newInstance()
    }
    git.newInstance(git.createRepoList(seed.repositoryUrl, seed.credentialID ?: ''), [branch], null, null, extensions)
}

Closure jobDsl = { Map seed ->
    Object step = pluginClass('javaposse.jobdsl.plugin.ExecuteDslScripts').newInstance()
    step.setTargets(seed.targets)
    step.setAdditionalClasspath(seed.additionalClasspath ?: '')
    step.setSandbox(false)
    step.setIgnoreMissingFiles(seed.ignoreMissingFiles as boolean)
    step.setFailOnMissingPlugin(seed.failOnMissingPlugin as boolean)
    step.setUnstableOnDeprecation(seed.unstableOnDeprecation as boolean)
    step.setRemovedJobAction(pluginClass('javaposse.jobdsl.plugin.RemovedJobAction').DELETE)
    step.setRemovedViewAction(pluginClass('javaposse.jobdsl.plugin.RemovedViewAction').DELETE)
    step.setLookupStrategy(pluginClass('javaposse.jobdsl.plugin.LookupStrategy').SEED_JOB)
    step
}

// They come with the first seed job, so a view that someone deletes stays deleted.
Closure addViews = {
    ['seed-jobs': '.*-job-dsl-seed', 'non-seed-jobs': '.*(?<!-job-dsl-seed)'].each { String name, String jobs ->
        if (controller.getView(name) == null) {
            ListView view = new ListView(name, controller)
            view.includeRegex = jobs
            controller.addView(view)
        }
    }
}

Closure queue = { FreeStyleProject job ->
    String now = System.currentTimeMillis()
    // A job that someone has disabled is not queued, and nothing waits for it.
    if (job?.scheduleBuild2(0) != null) {
        System.setProperty('jenkube.seeded.' + job.name, now)
    }
}

Closure setUp = { Map seed ->
    // First, so that a bad schedule leaves the job as it was.
    List triggers = [
        seed.buildPeriodically ? new TimerTrigger(seed.buildPeriodically) : null,
        seed.pollSCM ? new SCMTrigger(seed.pollSCM) : null,
        seed.githubPushTrigger ? pluginClass('com.cloudbees.jenkins.GitHubPushTrigger').newInstance() : null,
        seed.bitbucketPushTrigger ? pluginClass('com.cloudbees.jenkins.plugins.BitBucketTrigger').newInstance() : null,
    ].findAll { it != null }
    if (!controller.items.any { it.name.endsWith('-job-dsl-seed') }) {
        addViews()
    }
    FreeStyleProject job = controller.getItem(request.name) ?: controller.createProject(FreeStyleProject, request.name)
    job.setDisplayName("Seed Job from ${seed.id}")
    job.setDescription(seed.description ?: '')
    job.setAssignedLabel(controller.getLabelAtom(agent))
    job.setScm(checkout(seed))
    job.buildersList.replaceBy([jobDsl(seed)])
    new LinkedHashMap(job.triggers).each { descriptor, trigger ->
        trigger.stop()
        job.removeTrigger(descriptor)
    }
    triggers.each {
        job.addTrigger(it)
        it.start(job, true)
    }
    queue(job)
}

switch (request.action) {
    case 'add-agent': addAgent(); break
    case 'remove-agent': [controller.getNode(agent)].findAll { it != null }.each { controller.removeNode(it) }; break
    case 'set-up': setUp(request.seed); break
    case 'run': queue(controller.getItem(request.name)); break
    case 'remove': controller.getItem(request.name)?.delete(); break
}
