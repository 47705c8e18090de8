// Chooses the plugins for this image's Jenkins, and leaves the result for plugins.sh.
// The plugin tool cannot choose: for a Jenkins older than 400 days, the update center offers it
// plugins that are too new. It is asked only when the archives at hand do not suffice.
import hudson.util.VersionNumber
import java.nio.file.Files
import java.security.MessageDigest

def (File scripts, File home, File imagePlugins, File war, File work) = args.collect { new File(it) }
File store = new File(home, '.jenkube/plugins')
// What a rehearsal added to the store, and what the last change took out of it.
def (File staged, File previous) = ['staged', 'previous'].collect { new File(home, ".jenkube/${it}") }
PluginTool tool = new PluginTool(work: work)
VersionNumber core = new VersionNumber(Release.manifestOf(war).getValue('Jenkins-Version'))
boolean prefersNewest = new File(scripts, 'latest-plugins').text.trim() == 'true'

Map<String, String> lines = new File(scripts, 'plugins.txt').readLines('UTF-8').collectEntries { [it.split(':')[0], it] }
// Digests, because a URL may hold a password.
Map<String, String> digests = lines.collectEntries { name, line ->
    [name, MessageDigest.getInstance('SHA-256').digest(line.getBytes('UTF-8')).encodeHex().toString()]
}
Map<String, VersionNumber> pins = [:]
// From a URL, the incrementals or the experimental update center: only the archive says what it needs.
Set<String> uncatalogued = []
lines.each { name, line ->
    List<String> parts = line.split(':', 3)
    if (parts.size() == 3 || parts[1] == 'experimental' || parts[1].startsWith('incrementals;')) {
        uncatalogued << name
    } else if (parts[1] != 'latest') {
        pins[name] = new VersionNumber(parts[1])
    }
}

Closure<List<String>> listedIn = { File folder -> new File(folder, 'listed').with { it.file ? it.readLines() : null } }
List<String> listedNow = digests.values().toList()
File coreOfStaged = new File(staged, 'core')
boolean isRehearsed = listedIn(staged) == listedNow && coreOfStaged.file && coreOfStaged.text == core.toString()
boolean isTakenBack = listedIn(previous) == listedNow && !(listedIn(store) in [null, listedNow])
File overlay = isRehearsed ? staged : isTakenBack ? previous : store
// For a home that does not last, a rehearsal leaves only its versions, after the list that they are for.
List<String> rehearsed = new File(scripts, 'rehearsed').with { it.file ? it.readLines('UTF-8') : [] }
String listDigest = MessageDigest.getInstance('SHA-256').digest(new File(scripts, 'plugins.txt').bytes).encodeHex()
if (rehearsed[0] != "sha256:${listDigest}" || listedIn(store) != null) {
    rehearsed = []
}

Map<String, Release> inImage = Release.inFolder(imagePlugins)
List<String> installed = new File(home, '.jenkube/installed').readLines('UTF-8')
Map<String, Release> inHome = Release.inFolder(new File(home, 'plugins'))
Map<String, Release> byHand = inHome.findAll { !installed.contains(it.key) }
// A plugin keeps its version until an edit names it.
Map<String, Release> kept = (Release.inFolder(store) + Release.inFolder(overlay)).findAll { String name, Release release ->
    boolean isEdited = listedIn(overlay) != null ? !listedIn(overlay).contains(digests[name]) : name in uncatalogued
    !lines[name] || pins[name] || !isEdited
}

Map<String, Map> catalog = [:]
Closure<List<Release>> offered = { String name ->
    if (name in uncatalogued) {
        return [kept[name]].findAll()
    }
    List<Release> published = (catalog[name] ?: [:]).values().collect { Release.fromCatalog(name, it) }
    published.sort { it.version }
    List<Release> all = [inImage[name], kept[name], byHand[name]].findAll()
    all += published.findAll { rehearsed.contains("${name}:${it.version}" as String) }
    all += prefersNewest || lines[name] ? published.reverse() : published
    if (!pins[name]) {
        return all
    }
    // The image's other plugins may need its newer version.
    inImage[name]?.version?.isNewerThan(pins[name]) ? [inImage[name]] : all.findAll { it.version == pins[name] }
}

// The listed plugins that a failure is about.
List<String> suspects = []
Closure<Map<String, Release>> choose = {
    Set<String> roots = lines.keySet() + inImage.keySet()
    Map<String, Release> chosen = new Resolver(core: core, offered: offered).resolve(roots)
    if (chosen != null) {
        println 'The plugins at hand suffice, so nothing is downloaded.'
        return chosen
    }
    catalog = tool.catalog()
    uncatalogued.addAll(pins.keySet().findAll { !offered(it) })
    if (uncatalogued.any { !kept[it] || pins[it] }) {
        suspects = uncatalogued.findAll { !kept[it] || pins[it] }.toList()
        kept.putAll(tool.download(lines.subMap(uncatalogued).values(), []).subMap(uncatalogued))
        suspects = []
    }
    Resolver resolver = new Resolver(core: core, offered: offered)
    chosen = resolver.resolve(roots)
    if (chosen == null) {
        suspects = [resolver.impossible]
        throw new IOException("${resolver.conflict}. Change the image, or the pins under spec.master")
    }
    List<String> missing = chosen.findAll { !it.value.archive }.keySet().toList()
    List<Release> known = chosen.values().findAll { catalog[it.name][it.version.toString()] }
    if (missing) {
        List<Release> present = chosen.values().findAll { it.archive }
        chosen.putAll(tool.download(known.collect { "${it.name}:${it.version}" }, present).subMap(missing))
    }
    chosen
}

// Adds what the plugins that people installed need, from the archives at hand. A pin of the spec's wins over those plugins.
Closure<Map<String, Release>> withNeedsOfOthers = { Map<String, Release> forTheSpec ->
    Closure<List<Release>> atHand = { String name ->
        pins[name] || name in uncatalogued ? [forTheSpec[name]].findAll() : [forTheSpec[name], kept[name], inHome[name]].findAll()
    }
    Set<String> others = byHand.keySet() - forTheSpec.keySet()
    while (others) {
        Resolver resolver = new Resolver(core: core, offered: atHand)
        Map<String, Release> all = resolver.resolve(others + forTheSpec.keySet())
        if (all != null) {
            return all
        }
        println "A plugin that was installed by hand may not load: ${resolver.conflict}."
        others = resolver.impossible in others ? others - resolver.impossible : [] as Set
    }
    forTheSpec
}

Map<String, Release> chosen
try {
    chosen = withNeedsOfOthers(choose()).findAll { name, release -> !release.is(byHand[name]) }
} catch (IOException failure) {
    System.err.println "jenkube: FAILED to install the plugins${suspects ? " (${suspects.join(', ')})" : ''}: ${failure.message}."
    if (suspects && System.getenv('JENKUBE_REHEARSAL')) {
        new File(System.getenv('JENKUBE_REHEARSAL'), 'subject').text = "plugin ${suspects[0]}\n"
    }
    System.exit(1)
}

File result = new File(work, 'result')
result.mkdir()
chosen.each { String name, Release release ->
    if (release.archive != new File(store, "${name}.jpi")) {
        Files.copy(release.archive.toPath(), new File(result, "${name}.jpi").toPath())
    }
}
new File(result, 'chosen').setText(chosen.keySet().collect { "${it}.jpi\n" }.join(), 'UTF-8')
new File(result, 'core').text = core.toString()
new File(result, 'listed').text = listedNow.join('\n')
