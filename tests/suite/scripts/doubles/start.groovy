// Plays a start of Jenkins in the current folder, and writes what came of it to state.json.
// Arguments: the Jenkins home, and a password to mount after the start, or "".
import groovy.json.JsonOutput
import hudson.ExtensionList
import hudson.security.HudsonPrivateSecurityRealm
import hudson.security.csrf.DefaultCrumbIssuer
import io.jenkins.plugins.casc.ConfigurationAsCode
import javaposse.jobdsl.plugin.GlobalJobDslSecurityConfiguration
import jenkins.model.Jenkins

System.setProperty('jenkube.credentials', 'credentials')
System.setProperty('jenkube.namespaceFile', 'namespace')
System.setProperty('jenkube.passwordPollMillis', '20')
System.setProperty('jenkube.root', '.')
System.setProperty('jenkube.secretWaitMillis', '0')
Jenkins controller = Jenkins.get()
controller.rootDir = new File(args[0])
// Start from the opposite of what the scripts should leave.
String base = new File('var/jenkins/jenkube').listFiles().find { it.name.contains('base-configuration') }
controller.crumbIssuer = new File("${base}/2-disable-csrf.groovy").exists() ? new DefaultCrumbIssuer(true) : null

new File(controller.rootDir, 'init.groovy.d').listFiles().sort().each {
    new GroovyShell(getClass().classLoader).evaluate(it.getText('UTF-8'))
}

List console = (new File('console').listFiles() ?: []).sort().collect { File script ->
    StringWriter printed = new StringWriter()
    try {
        new GroovyShell(getClass().classLoader, new Binding(out: new PrintWriter(printed))).evaluate(script.getText('UTF-8'))
    } catch (Exception failure) {
        printed << failure
    }
    printed.toString()
}

Map accounts = HudsonPrivateSecurityRealm.ACCOUNTS
if (args[1]) {
    new File('credentials/password').text = args[1]
    for (int tries = 0; tries < 1500 && !accounts.containsValue(args[1]); tries++) {
        Thread.sleep(20)
    }
}
new File('state.json').text = JsonOutput.toJson(controller.saved + [
    accounts: accounts,
    casc: ConfigurationAsCode.get().applied,
    console: console,
    actions: (controller.actions + controller.rootActions).collect { it.class.simpleName },
    scriptSecurity: ExtensionList.lookupSingleton(GlobalJobDslSecurityConfiguration).saved,
])
