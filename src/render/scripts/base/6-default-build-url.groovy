// While Jenkins has no URL, gives builds the Service's in `BUILD_URL` and its kin. As Jenkins' own
// URL it would also reach browsers, which cannot open it.
import groovy.json.JsonSlurperClassic
import hudson.EnvVars
import hudson.ExtensionList
import hudson.model.EnvironmentContributor
import hudson.model.Run
import hudson.model.TaskListener
import jenkins.model.Jenkins

class JenkubeBuildUrl extends EnvironmentContributor {
    void buildEnvironmentFor(Run build, EnvVars variables, TaskListener listener) {
        if (!Jenkins.get().rootUrl) {
            String url = System.getProperty('jenkube.serviceUrl')
            variables.putAll(JENKINS_URL: url, JOB_URL: url + build.parent.url, BUILD_URL: url + build.url)
        }
    }
}

Map settings = new JsonSlurperClassic().parseText(new String('@SETTINGS@'.decodeBase64(), 'UTF-8'))
String namespace = settings.namespace ?: new File('/var/run/secrets/kubernetes.io/serviceaccount/namespace').getText('UTF-8').trim()
String url = "${settings.scheme}://${settings.httpService}.${namespace}.svc.${settings.domain}:${settings.httpPort}${settings.prefix}/"
if (!System.setProperty('jenkube.serviceUrl', url)) {
    ExtensionList.lookup(EnvironmentContributor).add(0, new JenkubeBuildUrl())
}
