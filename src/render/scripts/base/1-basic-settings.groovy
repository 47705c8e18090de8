// Builds run on agents, never beside the controller's secrets.
import hudson.model.Node
import jenkins.model.Jenkins

Jenkins controller = Jenkins.get()
controller.numExecutors = 0
controller.mode = Node.Mode.EXCLUSIVE
controller.save()
