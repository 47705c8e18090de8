package com.cloudbees.plugins.credentials.domains

@groovy.transform.EqualsAndHashCode
class Domain implements Serializable {
    String name
}

/** It knows only the global domain. */
class DomainCredentials {
    List credentials

    static Map asMap(List<DomainCredentials> all) { all ? [(new Domain()): all*.credentials.flatten()] : [:] }
}
