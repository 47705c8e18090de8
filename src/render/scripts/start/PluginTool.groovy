import java.nio.file.Files
import java.util.regex.Matcher

/** The image's plugin tool, which makes every request to the update center. */
class PluginTool {
    File work

    /** By name, then by version, the update center's entry for each release. */
    Map<String, Map> catalog() {
        run(['--no-download', '--plugin-download-directory', work.path])
        File cache = new File(System.getenv('CACHE_DIR'))
        CatalogFile history = new CatalogFile(new File(cache, 'plugin-versions.json'))
        List<CatalogFile> newest = cache.listFiles().findAll { it.name ==~ /update-center.*\.json/ }.collect { new CatalogFile(it) }
        [:].withDefault { String name ->
            history.entry(name) + newest*.entry(name).findAll().collectEntries { [it.version, it] }
        }
    }

    /** Downloads the `name:version[:url]` of each line, but not what is `present`. Returns the releases by name. */
    Map<String, Release> download(Collection<String> lines, Collection<Release> present) {
        File folder = Files.createTempDirectory(work.toPath(), 'download').toFile()
        present.each { Files.createSymbolicLink(new File(folder, "${it.name}.jpi").toPath(), it.archive.absoluteFile.toPath()) }
        File list = new File(folder, 'plugins.txt')
        list.setText(lines.join('\n'), 'UTF-8')
        run(['--latest', 'false', '--plugin-file', list.path, '--plugin-download-directory', folder.path])
        Release.inFolder(folder)
    }

    private static void run(List<String> arguments) {
        ProcessBuilder tool = new ProcessBuilder(['jenkins-plugin-cli'] + arguments).redirectErrorStream(true)
        // The tool splits its options with xargs. The user's own come last, and so win.
        List<String> escaped = proxyOptions().collect { it.replaceAll(/[\s'"\\]/, '\\\\$0') }
        tool.environment().put('JAVA_OPTS', (escaped + [System.getenv('JAVA_OPTS') ?: '']).join(' '))
        // By itself, the tool looks for the archives at the root of the mirror's host, whatever path the mirror has.
        String mirror = System.getenv('JENKINS_UC')?.trim()
        if (mirror && !System.getenv('JENKINS_UC_DOWNLOAD')) {
            String root = mirror.replaceFirst(/(\/(current|stable|experimental|(dynamic-)?(stable-)?\d+\.\d+(\.\d+)?))?(\/update-center[^\/]*)?\/*$/, '')
            tool.environment().put('JENKINS_UC_DOWNLOAD', root + '/download')
        }
        Process running = tool.start()
        // It prints a URL that it cannot fetch, password included.
        running.inputStream.eachLine('UTF-8') { System.out.println it.replaceAll('://[^/\\s]*@', '://***@') }
        if (running.waitFor() != 0) {
            throw new IOException('the plugin tool failed, as the lines above explain')
        }
    }

    /** Java pays no heed to `http_proxy` and its kin. */
    private static List<String> proxyOptions() {
        List<String> options = ['http', 'https'].collectMany { String scheme ->
            String proxy = variable("${scheme}_proxy")
            proxy ? optionsFor(scheme, proxy) : []
        }
        List<String> direct = variable('no_proxy').tokenize(', ').collectMany { hostPatterns(it) }
        options + "-Dhttp.nonProxyHosts=${direct.join('|')}".toString()
    }

    private static String variable(String name) {
        (System.getenv(name) ?: System.getenv(name.toUpperCase(Locale.ROOT)) ?: '').trim()
    }

    private static List<String> optionsFor(String scheme, String proxy) {
        Matcher url = proxy =~ '(?:http://)?(?:([^:]*)(?::(?!//)(.*))?@)?(\\[.*]|[^:/]+)(?::(\\d+))?/?'
        if (!url.matches()) {
            // Without the value, which may hold a password.
            throw new IOException("${scheme}_proxy must be like http://proxy.example.com:3128")
        }
        Map settings = [Host: url.group(3), Port: url.group(4) ?: '80', User: url.group(1), Password: url.group(2)]
        settings.findAll { it.value }.collect { key, value ->
            "-D${scheme}.proxy${key}=${percentDecoded(value)}".toString()
        }
    }

    private static String percentDecoded(String text) {
        URLDecoder.decode(text.replaceAll(/%(?!\p{XDigit}{2})/, '%25').replace('+', '%2B'), 'UTF-8')
    }

    /** An entry of `no_proxy` covers its subdomains too. Of networks, Java can match whole bytes only. */
    private static List<String> hostPatterns(String entry) {
        Matcher network = entry =~ '([\\d.]+)/(8|16|24)'
        if (network.matches()) {
            return [network.group(1).tokenize('.').take(network.group(2).toInteger().intdiv(8)).join('.') + '.*']
        }
        String host = entry.replaceAll(/^\*?\.|:\d+$/, '')
        [host, '*.' + host]
    }
}
