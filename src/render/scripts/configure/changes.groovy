
// Remembers the declared settings as they were applied, so that a later change by hand can be told.
// Each start applies them all again, so memory is enough. A reader is a closure that returns them by path.

/** By path, the `script` that declares a setting and its `value`. The bundle comes after the base settings, and wins. */
Map<String, Map> readSettings(Map<String, Closure> readers) {
    readers.sort().collectEntries { String script, Closure<Map> reader ->
        reader().collectEntries { path, value -> [path as String, [script: script, value: value]] }
    }
}

/** Calls `work` with a map for the readers of the scripts that it runs. A failure of a reader stops no script. */
String notingSettings(Closure<String> work) {
    Object attributes = Jenkins.get().servletContext
    Map earlier = attributes.getAttribute('jenkube.settings') ?: [readers: [:], applied: [:]]
    Map<String, Closure> ran = [:]
    Map before = [:]
    try {
        before = readSettings(earlier.readers)
    } catch (Throwable ignored) {
        // Each setting then counts as one that this run has changed.
    }
    String failure = work(ran)
    Map<String, Closure> readers = earlier.readers + ran
    Map applied = null
    try {
        applied = readSettings(readers).collectEntries { String path, Map now ->
            boolean isUntouched = !ran.containsKey(now.script) && before[path] == now && earlier.applied?.containsKey(path)
            [path, isUntouched ? earlier.applied[path] : now]
        }
    } catch (Throwable cause) {
        System.out.println "jenkube: the settings cannot be exported, so drift is not seen: ${cause.class.name}"
    }
    Closure<List> changed = {
        applied == null ? null : readSettings(readers).findAll { it.value != applied[it.key] }.collect { String path, Map now ->
            [path: path, script: now.script, applied: applied[path]?.value, now: now.value]
        }
    }
    attributes.setAttribute('jenkube.settings', [readers: readers, applied: applied, changed: changed])
    failure
}
