import groovy.json.JsonSlurperClassic
import groovy.transform.CompileStatic

/**
 * The `plugins` of a JSON file of the update center's. Each is parsed when it is asked for, because
 * the whole of plugin-versions.json would take more memory than a small Pod has.
 */
@CompileStatic
class CatalogFile {
    private final byte[] json
    /** By name, where a plugin's object starts and ends. */
    private final Map<String, int[]> ranges = [:]

    CatalogFile(File file) {
        json = file.bytes
        int depth = 0, textStart = 0, textEnd = 0, objectStart = 0
        String section = '', plugin = ''
        for (int at = 0; at < json.length; at++) {
            char character = (char) json[at]
            if (character == (char) '"') {
                textStart = at + 1
                textEnd = at = closingQuote(textStart)
            } else if (character == (char) '{' || character == (char) '[') {
                // The last text before a bracket is its key.
                if (++depth == 2) {
                    section = text(textStart, textEnd)
                } else if (depth == 3) {
                    plugin = text(textStart, textEnd)
                    objectStart = at
                }
            } else if (character == (char) '}' || character == (char) ']') {
                if (depth-- == 3 && section == 'plugins') {
                    ranges[plugin] = [objectStart, at + 1] as int[]
                }
            }
        }
    }

    /** Empty if the file lacks the plugin. */
    Map entry(String name) {
        int[] range = ranges[name]
        range == null ? [:] : (Map) new JsonSlurperClassic().parseText(text(range[0], range[1]))
    }

    private int closingQuote(int from) {
        int at = from
        while ((char) json[at] != (char) '"') {
            at += (char) json[at] == (char) '\\' ? 2 : 1
        }
        at
    }

    private String text(int start, int end) {
        new String(json, start, end - start, 'UTF-8')
    }
}
