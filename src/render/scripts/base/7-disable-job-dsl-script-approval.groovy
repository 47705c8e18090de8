// Seed jobs run scripts from Git, which nobody would be there to approve.
import hudson.ExtensionList
import javaposse.jobdsl.plugin.GlobalJobDslSecurityConfiguration

GlobalJobDslSecurityConfiguration security = ExtensionList.lookupSingleton(GlobalJobDslSecurityConfiguration)
security.useScriptSecurity = false
security.save()
