// Runs at every start: requires a login, sets the account from the mounted credentials, and configures Jenkins.
import hudson.model.User
import hudson.security.ACL
import hudson.security.AuthorizationStrategy
import hudson.security.FullControlOnceLoggedInAuthorizationStrategy
import hudson.security.HudsonPrivateSecurityRealm
import hudson.security.SecurityRealm
import java.nio.file.Files
import java.nio.file.attribute.PosixFilePermissions
import java.security.MessageDigest
import java.security.SecureRandom
import jenkins.model.Jenkins
import jenkins.security.ApiTokenProperty

// The home may have gone back to a Jenkins that is not jenkube's. The hook may be both mounted and copied into it.
if (!new File('/var/jenkins/init-configuration').exists() || System.setProperty('jenkube.hookHasRun', 'true')) {
    return
}

Jenkins controller = Jenkins.get()
// People may use this Jenkins from here on. See way-back.sh.
new File(controller.rootDir, '.jenkube/booting').delete()

// This comes early, because Jenkins starts even when a hook fails. What the user configured stays.
HudsonPrivateSecurityRealm accounts = new HudsonPrivateSecurityRealm(false, false, null)
if (controller.authorizationStrategy instanceof AuthorizationStrategy.Unsecured) {
    FullControlOnceLoggedInAuthorizationStrategy strategy = new FullControlOnceLoggedInAuthorizationStrategy()
    strategy.allowAnonymousRead = false
    controller.authorizationStrategy = strategy
}
boolean hadNoRealm = controller.securityRealm == SecurityRealm.NO_AUTHENTICATION
if (hadNoRealm) {
    controller.securityRealm = accounts
}
controller.save()

// As init.sh does, which the command may not run: no copy may be written over this home any more.
new File(controller.rootDir, '.jenkube-copy').deleteDir()

if (System.getenv('JENKUBE_MAY_PAUSE')) {
    new GroovyShell(controller.pluginManager.uberClassLoader).evaluate(new File('/var/jenkins/scripts/paused.groovy').getText('UTF-8'))
}

// Until now, these plugins had not been seen to load. See plugins.groovy.
if (!controller.pluginManager.failedPlugins) {
    new File(controller.rootDir, '.jenkube/unproven').delete()
}

File generated = new File(controller.rootDir, 'secrets/jenkins-operator-password')
File accountName = new File(controller.rootDir, '.jenkube/account')
Closure<String> read = { File file -> file.isFile() ? file.getText('UTF-8') : '' }
Closure<String> mounted = { String key -> read(new File('/var/jenkins/operator-credentials', key)) }

Closure<String> generatedPassword = {
    if (!read(generated)) {
        byte[] random = new byte[16]
        new SecureRandom().nextBytes(random)
        generated.parentFile.mkdirs()
        generated.delete()
        Files.createFile(generated.toPath(), PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString('rw-------')))
        generated.setText(random.encodeHex().toString(), 'UTF-8')
        println "A password was generated into ${generated}"
    }
    read(generated)
}

// Whoever knew the old password could read the token beside it. Tokens that people made stay.
Closure revokeTokens = { User user ->
    ApiTokenProperty tokens = user.getProperty(ApiTokenProperty)
    Object stored = tokens.tokenStore.findMatchingToken(mounted('token').trim())
    tokens.tokenStore.tokenListSortedByName.findAll { it.name == 'jenkube' || it.is(stored) }.each { tokens.revokeToken(it.uuid) }
}

Closure setAccount = { String name, String password ->
    User previous = User.getById(read(accountName) ?: 'jenkins-operator', false)
    Object previousPassword = previous?.getProperty(HudsonPrivateSecurityRealm.Details)
    // Hashing a password is slow on purpose, so a start with the same one does it once.
    if (read(accountName) == name && previousPassword?.isPasswordCorrect(password)) {
        return
    }
    User account = accounts.createAccount(name, password)
    if (previousPassword && !previous.is(account)) {
        previous.delete()
    } else if (previousPassword && !previousPassword.isPasswordCorrect(password)) {
        revokeTokens(account)
    }
    accountName.parentFile.mkdirs()
    accountName.setText(name, 'UTF-8')
}

// Returns whether Jenkins took them. bcrypt refuses a password over 72 bytes, and some names are reserved.
Closure<Boolean> applyCredentials = { String name, String password ->
    try {
        setAccount(name ?: 'jenkins-operator', password ?: generatedPassword())
        if (password) {
            generated.delete()
        }
        return true
    } catch (Exception failure) {
        println "jenkube: FAILED to set the account from the mounted credentials: ${failure.class.name}"
        return false
    }
}

String lastSeen = null
Closure followSecret = {
    String name = mounted('user'), password = mounted('password')
    String digest = MessageDigest.getInstance('SHA-256').digest("${name}\n${password}".getBytes('UTF-8')).encodeHex()
    if (digest == lastSeen) {
        return
    }
    boolean isTaken = applyCredentials(name, password)
    // With no account at all, Jenkins would let its first visitor sign up as the administrator.
    if (!isTaken && !read(accountName)) {
        applyCredentials('', '')
    }
    lastSeen = digest
    // For `apply`, which waits until the password that it prints is the one that works. Not a system
    // property, which anyone who may read the system information can see.
    controller.servletContext.setAttribute('jenkube.credentials', "${isTaken ? 'taken' : 'refused'} sha256:${digest}" as String)
}

// Under `serviceAccount` an image has a realm of its own. One that has none gets the account too.
if (new File('/var/jenkins/init-configuration/create-user').exists() || hadNoRealm || accountName.exists()) {
    followSecret()
    Thread.startDaemon('jenkube-credentials') {
        ACL.impersonate(ACL.SYSTEM)
        while (true) {
            Thread.sleep(1000)
            try {
                followSecret()
            } catch (IOException failure) {
                println "jenkube: FAILED to follow the mounted credentials: ${failure}"
            }
        }
    }
}

new GroovyShell(controller.pluginManager.uberClassLoader).evaluate(read(new File('/var/jenkins/scripts/launch.groovy')))
