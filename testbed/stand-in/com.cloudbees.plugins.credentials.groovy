package com.cloudbees.plugins.credentials

import com.cloudbees.plugins.credentials.domains.Domain
import jenkins.model.Jenkins

enum CredentialsScope { GLOBAL }

@Singleton
class SystemCredentialsProvider {
    private final File file = new File(Jenkins.get().rootDir, 'credentials.xml')
    Map<Domain, List> domainCredentialsMap = file.exists() && !file.text.startsWith('<')
            ? file.withObjectInputStream(getClass().classLoader) { it.readObject() } : [(new Domain()): []]

    List getCredentials() { domainCredentialsMap[new Domain()] }
    void save() { file.withObjectOutputStream { it.writeObject(domainCredentialsMap) } }
}
