// Jenkins turns the protection on by itself, so not enabling it is not enough.
import jenkins.model.Jenkins

Jenkins controller = Jenkins.get()
controller.crumbIssuer = null
controller.save()
