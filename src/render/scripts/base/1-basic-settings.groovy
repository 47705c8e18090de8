// Builds run on agents, never beside the controller's secrets.
import hudson.model.Node
import jenkins.model.Jenkins

Jenkins controller = Jenkins.get()
controller.numExecutors = 0
controller.mode = Node.Mode.EXCLUSIVE
// Jenkins reads this option only in a new home, but the Service always follows it.
Integer agentPort = Integer.getInteger('jenkins.model.Jenkins.slaveAgentPort')
if (agentPort != null && controller.slaveAgentPort > 0 && controller.slaveAgentPort != agentPort) {
    controller.slaveAgentPort = agentPort
}
// Earlier releases made this view with a pattern that also hid each job with `jenkins` or `seed` in its name.
Object view = controller.getView('non-seed-jobs')
if (view instanceof hudson.model.ListView && view.includeRegex == '((?!seed)(?!jenkins).)*') {
    view.includeRegex = '.*(?<!-job-dsl-seed)'
}
controller.save()
return { ['jenkins.numExecutors': controller.numExecutors as String, 'jenkins.mode': controller.mode.name()] }
