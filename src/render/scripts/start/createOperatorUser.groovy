// Runs at every start: sets the account from the mounted credentials, and requires a login.
import hudson.security.AuthorizationStrategy
import hudson.security.FullControlOnceLoggedInAuthorizationStrategy
import hudson.security.HudsonPrivateSecurityRealm
import hudson.security.SecurityRealm
import java.nio.file.Files
import java.nio.file.attribute.PosixFilePermissions
import java.security.SecureRandom
import jenkins.model.Jenkins

// First of all, because Jenkins starts even when a hook fails. What the user configured stays.
Jenkins controller = Jenkins.get()
HudsonPrivateSecurityRealm accounts = new HudsonPrivateSecurityRealm(false, false, null)
if (controller.authorizationStrategy instanceof AuthorizationStrategy.Unsecured) {
    FullControlOnceLoggedInAuthorizationStrategy strategy = new FullControlOnceLoggedInAuthorizationStrategy()
    strategy.allowAnonymousRead = false
    controller.authorizationStrategy = strategy
}
if (controller.securityRealm == SecurityRealm.NO_AUTHENTICATION) {
    controller.securityRealm = accounts
}
controller.save()

String credentials = System.getProperty('jenkube.credentials', '/var/jenkins/operator-credentials')
File generated = new File(controller.rootDir, 'secrets/jenkins-operator-password')

Closure<String> read = { File file -> file.isFile() ? file.getText('UTF-8') : '' }
Closure<String> generatePassword = {
    byte[] random = new byte[16]
    new SecureRandom().nextBytes(random)
    generated.parentFile.mkdirs()
    generated.delete()
    Files.createFile(generated.toPath(), PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString('rw-------')))
    generated.setText(random.encodeHex().toString(), 'UTF-8')
    println "A password was generated into ${generated}"
    read(generated)
}

String lastTried = ''
Closure<Boolean> applyMounted = {
    try {
        String password = read(new File(credentials, 'password'))
        if (!password || password == lastTried) {
            return false
        }
        lastTried = password
        accounts.createAccount(read(new File(credentials, 'user')) ?: 'jenkins-operator', password)
        generated.delete()
        return true
    } catch (Exception failure) {
        // bcrypt refuses a password over 72 bytes, and Jenkins reserves some user names.
        println "Jenkins refused the mounted credentials: ${failure.class.name}"
        return false
    }
}

// With no account at all, Jenkins would let its first visitor sign up as the administrator.
if (!applyMounted()) {
    accounts.createAccount('jenkins-operator', read(generated) ?: generatePassword())
}

// A password that is added to the Secret later, or changed there, applies without a restart.
Thread.startDaemon('jenkube-password') {
    while (true) {
        Thread.sleep(Long.getLong('jenkube.passwordPollMillis', 5000L))
        applyMounted()
    }
}
