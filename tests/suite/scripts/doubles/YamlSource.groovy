package io.jenkins.plugins.casc.yaml

class YamlSource<T> {
    T source
    static YamlSource<InputStream> of(InputStream stream) { new YamlSource(source: stream) }
}
