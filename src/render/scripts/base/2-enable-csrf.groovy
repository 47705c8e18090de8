import hudson.security.csrf.DefaultCrumbIssuer
import jenkins.model.Jenkins

Jenkins controller = Jenkins.get()
// The argument leaves the client's address out of the crumb, which a proxy would change.
controller.crumbIssuer = controller.crumbIssuer ?: new DefaultCrumbIssuer(true)
controller.save()
