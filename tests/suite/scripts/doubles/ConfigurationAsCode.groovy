package io.jenkins.plugins.casc

import io.jenkins.plugins.casc.yaml.YamlSource

class ConfigurationAsCode {
    private static final ConfigurationAsCode INSTANCE = new ConfigurationAsCode()
    static ConfigurationAsCode get() { INSTANCE }

    /** For the tests. */
    final List<String> applied = []

    void configureWith(YamlSource source) { applied << source.source.getText('UTF-8') }
}
