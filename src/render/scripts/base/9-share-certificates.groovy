// Writes the authorities that Jenkins trusts into each agent that names a folder for them. An agent
// in another namespace could not mount them.
import hudson.EnvVars
import hudson.ExtensionList
import hudson.FilePath
import hudson.model.Computer
import hudson.model.TaskListener
import hudson.remoting.Channel
import hudson.slaves.ComputerListener
import java.security.KeyStore
import javax.net.ssl.TrustManagerFactory

class JenkubeCertificates extends ComputerListener {
    void preOnline(Computer computer, Channel channel, FilePath root, TaskListener listener) {
        String folder = EnvVars.getRemote(channel).JENKUBE_CERTIFICATES
        if (!folder) {
            return
        }
        TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.defaultAlgorithm)
        trust.init(null as KeyStore)
        List authorities = trust.trustManagers[0].acceptedIssuers
        // Java reads this format without a password.
        KeyStore store = KeyStore.getInstance('JKS')
        store.load(null, null)
        authorities.eachWithIndex { authority, index -> store.setCertificateEntry("jenkube-${index}", authority) }
        new FilePath(channel, folder + '/cacerts').write().withStream { store.store(it, 'changeit'.chars) }
        List<String> blocks = authorities.collect {
            "-----BEGIN CERTIFICATE-----\n${Base64.mimeEncoder.encodeToString(it.encoded)}\n-----END CERTIFICATE-----\n"
        }
        new FilePath(channel, folder + '/bundle.pem').write(blocks.join(''), 'UTF-8')
    }
}

if (!System.setProperty('jenkube.sharesCertificates', 'true')) {
    ExtensionList.lookup(ComputerListener).add(0, new JenkubeCertificates())
}
