// Lets Jenkins start agents as Pods. Other settings of an existing cloud are kept.
import groovy.json.JsonSlurperClassic
import jenkins.model.Jenkins
import org.csanchez.jenkins.plugins.kubernetes.KubernetesCloud

Map settings = new JsonSlurperClassic().parseText(new String('@SETTINGS@'.decodeBase64(), 'UTF-8'))
// Manifests without a namespace get one only when they are applied.
String namespace = settings.namespace ?: new File('/var/run/secrets/kubernetes.io/serviceaccount/namespace').getText('UTF-8').trim()
String zone = "${namespace}.svc.${settings.domain}"

Jenkins controller = Jenkins.get()
KubernetesCloud existing = controller.getCloud('kubernetes')
KubernetesCloud cloud = existing ?: new KubernetesCloud('kubernetes')
cloud.namespace = namespace
cloud.serverUrl = "https://kubernetes.default.svc.${settings.domain}:443"
cloud.jenkinsUrl = "${settings.scheme}://${settings.httpService}.${zone}:${settings.httpPort}${settings.prefix}"
cloud.jenkinsTunnel = "${settings.agentService}.${zone}:${settings.agentPort}"
if (Integer.getInteger('jenkins.model.Jenkins.slaveAgentPort') == -1) {
    cloud.webSocket = true
    cloud.jenkinsTunnel = null
}
cloud.retentionTimeout = 15
if (!existing) {
    controller.clouds.add(cloud)
}
controller.save()
