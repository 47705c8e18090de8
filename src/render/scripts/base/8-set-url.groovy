// Sets the URL in links and mails. One that follows from a host name does not replace a person's.
import groovy.json.JsonSlurperClassic
import jenkins.model.Jenkins
import jenkins.model.JenkinsLocationConfiguration

Map settings = new JsonSlurperClassic().parseText(new String('@SETTINGS@'.decodeBase64(), 'UTF-8'))
JenkinsLocationConfiguration location = JenkinsLocationConfiguration.get()
File lastSet = new File(Jenkins.get().rootDir, '.jenkube/url')
if (!settings.isDerived || !location.url || (lastSet.exists() && lastSet.getText('UTF-8') == location.url)) {
    location.url = settings.url
    lastSet.parentFile.mkdirs()
    lastSet.setText(settings.url, 'UTF-8')
}
return { settings.isDerived ? [:] : ['unclassified.location.url': location.url] }
