package org.jenkinsci.plugins.plaincredentials.impl

import hudson.util.Secret

class StringCredentialsImpl implements Serializable {
    final String id
    final Secret secret

    StringCredentialsImpl(Object scope, String id, String description, Secret secret) {
        this.id = id
        this.secret = secret
    }
}
