// Runs at every start: sets the account from the mounted credentials, and requires a login.
import hudson.security.AuthorizationStrategy
import hudson.security.FullControlOnceLoggedInAuthorizationStrategy
import hudson.security.HudsonPrivateSecurityRealm
import hudson.security.SecurityRealm
import java.nio.file.Files
import java.nio.file.attribute.PosixFilePermissions
import java.security.SecureRandom
import jenkins.model.Jenkins

Jenkins controller = Jenkins.get()
String credentials = System.getProperty('jenkube.credentials', '/var/jenkins/operator-credentials')
File generated = new File(controller.rootDir, 'secrets/jenkins-operator-password')

Closure<String> read = { File file -> file.isFile() ? file.getText('UTF-8') : '' }
Closure<String> mountedPassword = { read(new File(credentials, 'password')) }
Closure<String> generatePassword = {
    byte[] random = new byte[16]
    new SecureRandom().nextBytes(random)
    generated.parentFile.mkdirs()
    generated.delete()
    Files.createFile(generated.toPath(), PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString('rw-------')))
    generated.setText(random.encodeHex().toString(), 'UTF-8')
    println "No password is mounted, so one was generated into ${generated}"
    read(generated)
}

String user = read(new File(credentials, 'user')) ?: 'jenkins-operator'
String password = mountedPassword() ?: read(generated) ?: generatePassword()
HudsonPrivateSecurityRealm accounts = new HudsonPrivateSecurityRealm(false, false, null)
accounts.createAccount(user, password)

// A realm or strategy that the user configured stays.
if (controller.securityRealm == SecurityRealm.NO_AUTHENTICATION) {
    controller.securityRealm = accounts
}
if (controller.authorizationStrategy instanceof AuthorizationStrategy.Unsecured) {
    FullControlOnceLoggedInAuthorizationStrategy strategy = new FullControlOnceLoggedInAuthorizationStrategy()
    strategy.allowAnonymousRead = false
    controller.authorizationStrategy = strategy
}
controller.save()

// A password that is added to the Secret later, or changed there, applies without a restart.
Thread.startDaemon('jenkube-password') {
    while (true) {
        Thread.sleep(Long.getLong('jenkube.passwordPollMillis', 5000L))
        try {
            String mounted = mountedPassword()
            if (mounted && mounted != password) {
                accounts.createAccount(user, mounted)
                password = mounted
                generated.delete()
            }
        } catch (IOException failure) {
            println "Could not apply the mounted password, trying again: ${failure}"
        }
    }
}
