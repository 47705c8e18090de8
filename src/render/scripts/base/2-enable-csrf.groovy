import hudson.security.csrf.DefaultCrumbIssuer
import jenkins.model.Jenkins

Jenkins controller = Jenkins.get()
// Older releases need the argument, to leave the client's address out of the crumb.
controller.crumbIssuer = controller.crumbIssuer ?: new DefaultCrumbIssuer(true)
controller.save()
