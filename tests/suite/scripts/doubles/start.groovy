// Plays a start of Jenkins in the current folder, and writes what came of it to state.json.
// Arguments: the Jenkins home, and a password to mount after the start, or "".
import groovy.json.JsonOutput
import hudson.ExtensionList
import hudson.security.HudsonPrivateSecurityRealm
import hudson.security.csrf.DefaultCrumbIssuer
import javaposse.jobdsl.plugin.GlobalJobDslSecurityConfiguration
import jenkins.model.Jenkins

System.setProperty('jenkube.credentials', 'credentials')
System.setProperty('jenkube.namespaceFile', 'namespace')
System.setProperty('jenkube.passwordPollMillis', '20')
Jenkins controller = Jenkins.get()
controller.rootDir = new File(args[0])
// Start from the opposite of what the scripts should leave.
controller.crumbIssuer = new File('base-configuration/2-disable-csrf.groovy').exists() ? new DefaultCrumbIssuer(true) : null

Closure runAll = { File folder ->
    folder.listFiles().sort().each { new GroovyShell(getClass().classLoader).evaluate(it.getText('UTF-8')) }
}
runAll(new File(controller.rootDir, 'init.groovy.d'))
2.times { runAll(new File('base-configuration')) }

Map accounts = HudsonPrivateSecurityRealm.ACCOUNTS
if (args[1]) {
    new File('credentials/password').text = args[1]
    for (int tries = 0; tries < 1500 && !accounts.containsValue(args[1]); tries++) {
        Thread.sleep(20)
    }
}
new File('state.json').text = JsonOutput.toJson(controller.saved + [
    accounts: accounts,
    actions: (controller.actions + controller.rootActions).collect { it.class.simpleName },
    scriptSecurity: ExtensionList.lookupSingleton(GlobalJobDslSecurityConfiguration).saved,
])
