package jenkins.model.identity

import jenkins.model.Jenkins

class InstanceIdentityProvider {
    static Map getRSA() { [privateKey: Jenkins.get().getPlugin('instance-identity')] }
}
