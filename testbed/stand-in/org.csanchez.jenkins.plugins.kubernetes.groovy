package org.csanchez.jenkins.plugins.kubernetes

import hudson.model.Node

class KubernetesCloud {
    final String name
    String namespace, serverUrl, credentialsId, serverCertificate, jenkinsUrl, jenkinsTunnel, jnlpregistry
    String containerCapStr = ''
    int retentionTimeout = 5
    boolean webSocket, directConnection
    GarbageCollection garbageCollection
    Object podRetention
    List<PodLabel> podLabels = [new PodLabel('jenkins', 'slave')]
    List<PodTemplate> templates = []

    KubernetesCloud(String name) { this.name = name }

    List<PodTemplate> getAllTemplates() { templates }
}

class PodTemplate {
    final String id
    String name, namespace, label, yaml
    Node.Mode nodeUsageMode
    int idleMinutes, instanceCap
    Object yamlMergeStrategy, podRetention
    boolean inheritYamlMergeStrategy

    PodTemplate(String id) { this.id = id }

    void setNodeUsageMode(String mode) { nodeUsageMode = Node.Mode.valueOf(mode) }
}

class PodLabel {
    final String key, value

    PodLabel(String key, String value) {
        this.key = key
        this.value = value
    }
}

class GarbageCollection {
    int timeout
}

class KubernetesClientProvider {
    static void invalidate(String cloud) {}
}

/** No Pod is ever built here. */
class PodTemplateBuilder {
    static final String DEFAULT_AGENT_IMAGE = 'jenkins/inbound-agent'
}

class PodTemplateUtils {}
