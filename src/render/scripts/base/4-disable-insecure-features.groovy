// Takes the /cli endpoint away, until the next start.
import hudson.cli.CLIAction
import hudson.model.RootAction
import jenkins.model.Jenkins

Jenkins controller = Jenkins.get()
[controller.getExtensionList(RootAction), controller.actions].each { registered ->
    registered.findAll { it instanceof CLIAction }.each { registered.remove(it) }
}
// Only releases that still have the CLI over remoting know this descriptor.
controller.getDescriptor('jenkins.CLI')?.setEnabled(false)
controller.save()
