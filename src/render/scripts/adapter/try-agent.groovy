// Starts an agent of a template as a build would, and removes it. Prints what came of that, as JSON.
import groovy.json.JsonOutput
import hudson.model.Node
import jenkins.model.Jenkins
import org.csanchez.jenkins.plugins.kubernetes.KubernetesProvisioningLimits
import org.csanchez.jenkins.plugins.kubernetes.KubernetesSlave

/** What keeps the Pod's containers from running, in Kubernetes' words. */
String troubleOf(Object pod) {
    List containers = (pod.status?.initContainerStatuses ?: []) + (pod.status?.containerStatuses ?: [])
    List<String> lines = containers.findResults {
        Object exit = it.state?.terminated, waiting = it.state?.waiting
        if (exit && (exit.exitCode != 0 || it.name == 'jnlp')) {
            return "the container ${it.name} exited with code ${exit.exitCode}"
        }
        waiting?.message ? "the container ${it.name} is waiting: ${waiting.reason}: ${waiting.message}" : null
    }
    lines += (pod.status?.conditions ?: []).findAll { it.reason == 'Unschedulable' }*.message
    if (lines) {
        return lines.join('; ')
    }
    pod.status?.phase == 'Running' ? 'its Pod runs, but the agent in it does not connect' : null
}

Jenkins controller = Jenkins.get()
Object cloud = controller.getCloud(request.cloud)
Object template = cloud.getUnwrappedTemplate(cloud.getTemplateById(request.template))
KubernetesSlave agent = KubernetesSlave.builder().podTemplate(template).cloud(cloud).build()
// No build may take this agent.
agent.mode = Node.Mode.EXCLUSIVE
agent.labelString = ''
// The plugin gives the place back when the agent is removed.
if (!KubernetesProvisioningLimits.get().register(cloud, template, agent.numExecutors)) {
    println JsonOutput.toJson(isAtItsCap: true)
    return
}
long start = System.currentTimeMillis()
String trouble = null
boolean isOnline = false
try {
    controller.addNode(agent)
    while (!isOnline && controller.getNode(agent.nodeName) && System.currentTimeMillis() - start < request.seconds * 1000) {
        sleep 500
        isOnline = agent.toComputer()?.online
        Object pod = agent.namespace ? cloud.connect().pods().inNamespace(agent.namespace).withName(agent.podName).get() : null
        trouble = (pod ? troubleOf(pod) : null) ?: trouble
    }
    // The launcher's error says more than the Pod only where there was no Pod.
    trouble = trouble ?: agent.launcher.problem?.message ?: 'its Pod has not started'
} finally {
    if (controller.getNode(agent.nodeName)) {
        agent.terminate()
    }
}
println JsonOutput.toJson(failure: isOnline ? null : trouble, seconds: (System.currentTimeMillis() - start).intdiv(1000))
