package io.jenkins.plugins.casc.yaml

import java.nio.file.Path
import org.yaml.snakeyaml.Yaml

class YamlSource {
    String text

    static YamlSource of(InputStream stream) { new YamlSource(text: stream.getText('UTF-8')) }
    static YamlSource of(Path path) { new YamlSource(text: path.toFile().getText('UTF-8')) }
}

class YamlUtils {
    static Object read(YamlSource source, Reader reader, Object context) { new Yaml().compose(reader) }

    static Map loadFrom(List<YamlSource> sources, Object context) {
        sources.collect { new Yaml().load(it.text as String) ?: [:] }.inject([:]) { all, next -> merged(all, next) }
    }

    /** Lists add up, and a value that two files set is refused. */
    private static Object merged(Object first, Object second) {
        if (first instanceof Map && second instanceof Map) {
            return first + second.collectEntries { key, value -> [key, first.containsKey(key) ? merged(first[key], value) : value] }
        }
        if (first instanceof List && second instanceof List) {
            return first + second
        }
        throw new IllegalArgumentException('Found conflicting configuration')
    }
}
