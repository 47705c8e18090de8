// Prints what a plan needs to know of the running Jenkins, as JSON.
import groovy.json.JsonOutput
import hudson.model.Node
import hudson.model.User
import hudson.security.HudsonPrivateSecurityRealm
import jenkins.model.Jenkins
import jenkins.security.ApiTokenProperty

Jenkins controller = Jenkins.get()
boolean hasLocalAccounts = controller.securityRealm instanceof HudsonPrivateSecurityRealm
User account = hasLocalAccounts ? User.getById(request.user, false) : null
boolean isOpen = controller.getACL().hasPermission(Jenkins.ANONYMOUS, Jenkins.ADMINISTER)
Node agent = controller.getNode('seed-job-agent')

// By name, so that this compiles without the Kubernetes plugin.
List clouds = controller.clouds.findAll { it.class.simpleName == 'KubernetesCloud' }
List pods = controller.nodes.findAll { it.class.simpleName == 'KubernetesSlave' }
Closure<String> namespaceOf = { Object cloud -> cloud.namespace ?: request.namespaces[0] }
Closure<Boolean> isInThisCluster = { Object cloud -> cloud.serverUrl ? cloud.serverUrl.contains('://kubernetes.default') : !cloud.credentialsId }
List asInTheSpec = clouds.findAll { isInThisCluster(it) && namespaceOf(it) == request.namespaces[1] }

// A build's log may hold secrets, so only a word for a known cause leaves Jenkins.
Map<String, String> causes = [
    'host-key': /Host key verification failed/,
    'certificate': /certificate (verification failed|problem)/,
    'login': /Permission denied \(|Authentication failed|could not read Username/,
    'branch': /Couldn't find any revision to build/,
    'clone': /Error (cloning|fetching) remote repo/,
    'targets': /no Job DSL script\(s\) found/,
]
Closure<String> outcomeOf = { String name ->
    Object job = controller.getItem(name)
    Object last = job?.lastCompletedBuild
    long queued = Long.getLong('jenkube.seeded.' + name, 0)
    if (job && (last?.timeInMillis ?: 0) < queued) {
        boolean isLate = System.currentTimeMillis() - queued > 10 * 60 * 1000
        return !isLate ? 'pending' : job.inQueue || job.building ? 'late' : null
    }
    if (last?.result?.toString() != 'FAILURE') {
        return null
    }
    String log = last.getLog(300).join('\n')
    causes.find { log =~ it.value }?.key ?: 'other'
}

println JsonOutput.toJson(
    plugins: controller.pluginManager.plugins.collect {
        [shortName: it.shortName, version: it.version, active: it.isActive(), enabled: it.isEnabled(), deleted: it.isDeleted()]
    },
    version: Jenkins.VERSION,
    isOpenByAccident: isOpen && !Boolean.getBoolean('jenkube.isOpenOnPurpose'),
    hasLocalAccounts: hasLocalAccounts,
    tokens: account?.getProperty(ApiTokenProperty)?.tokenStore?.tokenListSortedByName*.uuid,
    credentials: controller.servletContext.getAttribute('jenkube.credentials'),
    seedAgent: agent?.mode?.name() != request.agentMode ? 'missing' : agent.toComputer()?.online ? 'online' : 'offline',
    seedJobs: request.seedJobs.collectEntries { [it, outcomeOf(it)] }.findAll { it.value },
    vitals: vitals(request),
    byHand: request.asksForDrift ? changesByHand() : null,
    agentNamespaces: (clouds.collect(namespaceOf) + (clouds.collectMany { it.allTemplates } + pods)*.namespace).findAll().unique(),
    agentTemplates: asInTheSpec.collectMany { it.templates }.findAll { it.id.startsWith('jenkube-') }*.name,
    isCloudElsewhere: clouds.any { !isInThisCluster(it) && (it.name == 'kubernetes' || it.templates.any { it.id.startsWith('jenkube-') }) },
)
