package org.csanchez.jenkins.plugins.kubernetes

class KubernetesCloud {
    final String name
    String namespace, serverUrl, jenkinsUrl, jenkinsTunnel
    int retentionTimeout = 5
    boolean webSocket

    KubernetesCloud(String name) { this.name = name }
}
