// Keeps jenkube's cloud whole. Configuration as Code or a person may add to the cloud or change a
// setting, and whatever they leave out is filled in each time that Jenkins saves its settings.
// A pinned release of the plugin may be years old, so the script asks before it uses a newer setting.
import groovy.json.JsonOutput
import groovy.json.JsonSlurperClassic
import hudson.ExtensionList
import hudson.XmlFile
import hudson.model.Node
import hudson.model.Saveable
import hudson.model.listeners.SaveableListener
import hudson.slaves.NodeProvisioner
import jenkins.model.Jenkins
import jenkins.model.identity.InstanceIdentityProvider
import org.csanchez.jenkins.plugins.kubernetes.KubernetesClientProvider
import org.csanchez.jenkins.plugins.kubernetes.KubernetesCloud
import org.csanchez.jenkins.plugins.kubernetes.PodLabel
import org.csanchez.jenkins.plugins.kubernetes.PodTemplate
import org.csanchez.jenkins.plugins.kubernetes.pod.yaml.Merge

class JenkubeSaveListener extends SaveableListener {
    void onChange(Saveable saved, XmlFile file) {
        if (saved instanceof Jenkins) {
            saved.servletContext.getAttribute('jenkube.afterSave').call()
        }
    }
}

controller = Jenkins.get()
settings = new JsonSlurperClassic().parseText(new String('@SETTINGS@'.decodeBase64(), 'UTF-8'))
// Manifests without a namespace get one only when they are applied.
namespace = settings.namespace ?: new File('/var/run/secrets/kubernetes.io/serviceaccount/namespace').getText('UTF-8').trim()
apiServer = 'kubernetes.default.svc.' + settings.domain
// This file has the values that jenkube or Configuration as Code set. Any other value is a person's.
note = new File(controller.rootDir, '.jenkube/cloud.json')

Map wantedSettings(KubernetesCloud cloud) {
    String zone = "${namespace}.svc.${settings.domain}"
    // Over TCP, Jenkins proves itself with this key, which comes from the plugin `instance-identity`.
    boolean canUseTcp = settings.agentService && controller.slaveAgentPort != -1 && InstanceIdentityProvider.RSA.privateKey != null
    boolean hasOwnImage = ['defaultImage', 'dockerRegistryPrefix'].any {
        System.getProperty('org.csanchez.jenkins.plugins.kubernetes.pipeline.PodTemplateStepExecution.' + it)
    }
    Map wanted = [
        namespace: namespace,
        serverUrl: "https://${apiServer}:443".toString(),
        credentialsId: null,
        serverCertificate: null,
        jenkinsUrl: "${settings.scheme}://${settings.httpService}.${zone}:${settings.httpPort}${settings.prefix}".toString(),
        jenkinsTunnel: canUseTcp ? "${settings.agentService}.${zone}:${settings.agentPort}".toString() : null,
        webSocket: false,
        directConnection: false,
        containerCapStr: '',
        jnlpregistry: hasOwnImage ? null : 'docker.io',
    ] + settings.declared + (canUseTcp ? [:] : [webSocket: true])
    wanted.findAll { cloud.hasProperty(it.key) }
}

/** A credential may be a kubeconfig, which names its own server. */
boolean isInThisCluster(KubernetesCloud cloud) {
    cloud.serverUrl ? cloud.serverUrl.contains('://kubernetes.default') : !cloud.credentialsId
}

KubernetesCloud findCloud() {
    List all = controller.clouds.findAll { it instanceof KubernetesCloud }
    all.find { it.name == 'kubernetes' } ?: all.find { isInThisCluster(it) } ?: settings.isDefault ? null : all[0]
}

PodTemplate newTemplate(Map declared) {
    PodTemplate template = new PodTemplate('jenkube-' + declared.name)
    template.name = declared.name
    template.label = declared.label
    template.setNodeUsageMode(declared.mode as String)
    template.idleMinutes = declared.idleMinutes
    template.instanceCap = declared.instanceCap
    template.yaml = declared.yaml
    // Without these, the `yaml` of a Pipeline that inherits from the template would replace the template's.
    template.yamlMergeStrategy = new Merge()
    if (template.hasProperty('inheritYamlMergeStrategy')) {
        template.inheritYamlMergeStrategy = true
    }
    template
}

/** Fills in what the cloud lacks, and returns whether it lacked anything. */
boolean complete(KubernetesCloud cloud) {
    Map wanted = wantedSettings(cloud)
    MetaProperty collection = cloud.hasProperty('garbageCollection')
    Closure<List> state = { wanted.keySet().collect { cloud[it] } + [cloud.templates*.id, cloud.podLabels.size(), collection?.getProperty(cloud)] }
    List before = state()
    if (isInThisCluster(cloud)) {
        wanted.each { key, value -> cloud[key] = cloud[key] ?: value }
        // An agent exits if it gets two ways to connect.
        cloud.webSocket &= !cloud.directConnection
        if (cloud.webSocket || cloud.directConnection) {
            cloud.jenkinsTunnel = null
        }
        // The collection would also take the Pods that someone wants kept.
        boolean keepsPods = ([cloud] + cloud.templates)*.podRetention.any { it?.getClass()?.simpleName in ['Always', 'OnFailure'] }
        if (collection && !cloud.garbageCollection && !keepsPods) {
            cloud.garbageCollection = collection.type.newInstance(timeout: 300)
        }
        Map labels = ['jenkube.io/agent-of': settings.name, 'jenkube.io/agent-of-namespace': namespace]
        cloud.podLabels = cloud.podLabels.findAll { !labels[it.key] } + labels.collect { key, value -> new PodLabel(key, value) }
    }
    List others = cloud.templates.findAll { !it.id.startsWith('jenkube-') }
    // The default gives way only to another template that takes builds without a label.
    boolean givesWay = settings.isDefault && (!isInThisCluster(cloud) || others.any { it.nodeUsageMode == Node.Mode.NORMAL })
    List own = givesWay ? [] : settings.templates.collect { Map declared ->
        cloud.templates.find { it.id == 'jenkube-' + declared.name } ?: newTemplate(declared)
    }
    cloud.templates = settings.isDefault ? others + own : own + others
    state() != before
}

/** Brings the cloud in line after the `base` settings, a `bundle-with-cloud` or a `bundle-without-cloud`. */
void configure(String cause) {
    KubernetesCloud cloud = findCloud()
    if (!cloud) {
        cloud = new KubernetesCloud('kubernetes')
        cloud.retentionTimeout = 15
        controller.clouds.add(cloud)
    }
    Map wanted = wantedSettings(cloud)
    Map earlier = earlierSettings(cloud)
    // The bundle follows the base settings. If it fails, its cloud goes on as it was.
    boolean takesBack = cause == 'bundle-without-cloud' || (cause == 'base' && !earlier.isOfTheBundle)
    synchronized (controller) {
        if (takesBack) {
            wanted.each { key, value ->
                if (settings.declared.containsKey(key) || (earlier.containsKey(key) && earlier[key] == cloud[key])) {
                    cloud[key] = value
                }
            }
        }
        // The Helm chart gives its templates a digest as their ID. An imported spec has them under the same names.
        Closure<Boolean> isImported = { PodTemplate it -> cause == 'base' && it.id ==~ /\p{XDigit}{64}/ && settings.templates*.name.contains(it.name) }
        cloud.templates = cloud.templates.findAll { !it.id.startsWith('jenkube-') && !isImported(it) }
        complete(cloud)
        controller.save()
    }
    beforeBundle = cloud
    Map ofTheBundle = wanted.collectEntries { key, value -> [key, cloud[key]] } + [isOfTheBundle: true]
    note.parentFile.mkdirs()
    note.setText(JsonOutput.toJson(takesBack ? wanted : cause == 'base' ? earlier : ofTheBundle), 'UTF-8')
}

/** Releases that kept no note wrote these four settings at each start. */
Map earlierSettings(KubernetesCloud cloud) {
    try {
        return new JsonSlurperClassic().parse(note, 'UTF-8')
    } catch (RuntimeException ignored) {
        return cloud.name != 'kubernetes' ? [:] : ['namespace', 'serverUrl', 'jenkinsUrl', 'jenkinsTunnel'].collectEntries { [it, cloud[it]] }
    }
}

// The plugin's client reads the proxy variables too. It stops at the first entry that matches.
if (System.getenv().keySet().any { it ==~ /(?i)(https|all)_proxy/ }) {
    String direct = System.getProperty('no.proxy') ?: System.getenv('no_proxy') ?: System.getenv('NO_PROXY') ?: ''
    System.setProperty('no.proxy', ([apiServer] + direct.tokenize(', *')).unique().join(','))
    controller.clouds.each { KubernetesClientProvider.invalidate(it.name) }
}

controller.servletContext.setAttribute('jenkube.afterSave', {
    KubernetesCloud cloud = findCloud()
    if (cloud && complete(cloud)) {
        controller.save()
    }
})
// `jenkins.clouds` in Configuration as Code replaces the cloud with a new object.
controller.servletContext.setAttribute('jenkube.beforeBundle', { beforeBundle = findCloud() })
controller.servletContext.setAttribute('jenkube.afterBundle', {
    KubernetesCloud cloud = findCloud()
    configure(cloud && !cloud.is(beforeBundle) ? 'bundle-with-cloud' : 'bundle-without-cloud')
})
configure('base')

if (!System.setProperty('jenkube.followsTheCloud', 'true')) {
    ExtensionList.lookup(SaveableListener).add(0, new JenkubeSaveListener())
    // By itself, Jenkins starts no agent for a build without a label in its first 100 s.
    Runnable provisioner = ExtensionList.lookupSingleton(NodeProvisioner.NodeProvisionerInvoker)
    if (!System.getProperty('hudson.slaves.NodeProvisioner.initialDelay')) {
        Thread.startDaemon('jenkube-provisioner') {
            100.times {
                Thread.sleep(1000)
                // An agent takes no build for a second after it connects, and Jenkins would start another.
                Closure<Boolean> isNew = { it.online && it.idle && !it.acceptingTasks }
                if (controller.queue.buildableItems && !controller.computers.any(isNew)) {
                    provisioner.run()
                }
            }
        }
    }
}

// This reads what the spec declares. The default template is left out, because it gives way to a person's.
return {
    KubernetesCloud cloud = findCloud()
    List<String> fields = ['name', 'label', 'nodeUsageMode', 'idleMinutes', 'instanceCap', 'namespace', 'serviceAccount', 'nodeSelector', 'yaml']
    List<Map> templates = cloud?.templates?.findAll { !settings.isDefault && it.id.startsWith('jenkube-') }?.collect { PodTemplate template ->
        Map values = fields.findAll { template.hasProperty(it) && template[it] }.collectEntries { [it, template[it] as String] }
        values + ['containers', 'volumes', 'envVars'].findAll { template.hasProperty(it) && template[it] }.collectEntries { [it + 'Count', template[it].size() as String] }
    }
    settings.declared.collectEntries { key, value -> ["agents.${key - 'Str'}", cloud?.getAt(key) as String] } + ['agents.templates': templates]
}
