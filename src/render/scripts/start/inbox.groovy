// Runs the scripts that run-script.sh hands over, as the script console would. Whoever can put one
// there can run commands in this container already, so no login is needed and no port is opened.
import hudson.FilePath
import hudson.security.ACL
import hudson.util.RemotingDiagnostics
import java.nio.file.Files
import java.nio.file.attribute.PosixFilePermissions

/** The name of a request's folder tells its state: `new`, `ready`, `running`, then `done`. */
void answer(File inbox, String id) {
    File running = new File(inbox, "running.${id}")
    if (!new File(inbox, "ready.${id}").renameTo(running)) {
        return
    }
    Thread.startDaemon('jenkube-script') {
        ACL.impersonate(ACL.SYSTEM)
        try {
            String printed = RemotingDiagnostics.executeGroovy(new File(running, 'script').getText('UTF-8'), FilePath.localChannel)
            new File(running, 'output').setText(printed, 'UTF-8')
        } finally {
            running.renameTo(new File(inbox, "done.${id}"))
        }
    }
}

void openInbox() {
    File inbox = new File('/tmp/jenkube-inbox')
    if (System.setProperty('jenkube.hasInbox', 'true') || !inbox.parentFile.canWrite()) {
        return
    }
    inbox.deleteDir()
    Files.createDirectory(inbox.toPath(), PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString('rwx------')))
    Thread.startDaemon('jenkube-inbox') {
        while (true) {
            inbox.list()?.findAll { it.startsWith('ready.') }?.each { answer(inbox, it - 'ready.') }
            Thread.sleep(100)
        }
    }
}

openInbox()
