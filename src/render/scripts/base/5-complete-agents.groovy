// Gives the plugin's own image, in a Pod from one of the spec's templates, the defaults that the Pod leaves
// out. It does so after a Pipeline has added to the template, because a merge would mix the two.
// The dry run of a template follows the same rules, in `reconcile/agents/trial.rs`.
import hudson.ExtensionList
import jenkins.model.Jenkins
import org.csanchez.jenkins.plugins.kubernetes.PodTemplateBuilder
import org.csanchez.jenkins.plugins.kubernetes.PodTemplateUtils

String defaultsAsJson = new String('@SETTINGS@'.decodeBase64(), 'UTF-8')
Object context = Jenkins.get().servletContext
// Older releases of the plugin have the image under the other name, and the oldest have no decorators.
String imageField = PodTemplateBuilder.declaredFields*.name.find { it in ['DEFAULT_AGENT_IMAGE', 'DEFAULT_JNLP_IMAGE'] }
Class decorator
try {
    decorator = PodTemplateBuilder.classLoader.loadClass('org.csanchez.jenkins.plugins.kubernetes.pod.decorator.PodDecorator')
} catch (ClassNotFoundException ignored) {
    return
}
String ownImage = PodTemplateBuilder."${imageField}"

context.setAttribute('jenkube.completeAgent', { Object pod ->
    Object agent = pod.spec.containers.find { it.name == 'jnlp' }
    if (!pod.metadata.annotations?.containsKey('jenkube.io/template') || !agent?.image?.endsWith(ownImage)) {
        return
    }
    Object defaults = PodTemplateUtils.parseFromYaml(defaultsAsJson).spec.containers[0]
    Map requests = [:] + (agent.resources?.requests ?: [:])
    Map limits = [:] + (agent.resources?.limits ?: [:])
    // By now the plugin has added its own requests, which are the same as these.
    for (String name in defaults.resources.limits.keySet()) {
        boolean isLeftOut = !limits[name] && (!requests[name] || requests[name].equals(defaults.resources.requests[name]))
        if (isLeftOut && !(pod.spec.hasProperty('resources') && pod.spec.resources)) {
            requests[name] = defaults.resources.requests[name]
            limits[name] = defaults.resources.limits[name]
        }
    }
    agent.resources = agent.resources ?: defaults.resources
    agent.resources.requests = requests
    agent.resources.limits = limits

    Object ofThePod = pod.spec.securityContext
    if (agent.securityContext == null && ofThePod?.runAsUser != 0) {
        agent.securityContext = defaults.securityContext
        // A container's setting would override the Pod's.
        ['runAsUser', 'runAsNonRoot', 'seccompProfile'].findAll { ofThePod?.getAt(it) != null }.each { agent.securityContext[it] = null }
    }
    agent.env = agent.env + defaults.env.findAll { !(it.name in agent.env*.name) }
})

if (!System.setProperty('jenkube.completesAgents', 'true')) {
    Closure decorate = { Object cloud, Object pod ->
        context.getAttribute('jenkube.completeAgent').call(pod)
        pod
    }
    ExtensionList.lookup(decorator).add(0, [decorate: decorate].asType(decorator))
}
