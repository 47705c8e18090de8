// The stand-in's two programs. Every other file here has the classes of the Java package that it is named after.
package standin

import com.sun.net.httpserver.HttpExchange
import com.sun.net.httpserver.HttpServer
import groovy.json.JsonOutput
import hudson.model.User
import hudson.security.SecurityRealm
import hudson.util.RemotingDiagnostics
import jenkins.model.Jenkins
import jenkins.security.ApiTokenProperty

/** `java -jar jenkins.war`: runs the hooks, then serves. */
class Boot {
    static String option(String[] arguments, String name) {
        arguments.findAll { it.startsWith("--${name}=") }*.split('=', 2)*.getAt(1).reverse()[0]
    }

    static void main(String[] arguments) {
        // Jenkins unpacks Winstone there, and fails if it cannot.
        File.createTempFile('winstone', '.jar')
        Jenkins controller = Jenkins.get()
        controller.load()
        List<File> hooks = [new File(controller.rootDir, 'init.groovy')] + (new File(controller.rootDir, 'init.groovy.d').listFiles()?.toList()?.sort() ?: [])
        for (File hook in hooks.findAll { it.file && it.name.endsWith('.groovy') }) {
            try {
                new GroovyShell(Boot.classLoader).evaluate(hook.getText('UTF-8'))
            } catch (RuntimeException failure) {
                failure.printStackTrace()
            }
        }
        String prefix = option(arguments, 'prefix') ?: ''
        HttpServer server = HttpServer.create(new InetSocketAddress((option(arguments, 'httpPort') ?: '8080') as int), 0)
        server.createContext("${prefix}/") { HttpExchange exchange ->
            def (int status, Object body) = new Request(exchange, exchange.requestURI.path - "${prefix}/").answer()
            byte[] bytes = (body instanceof String ? body : JsonOutput.toJson(body)).getBytes('UTF-8')
            exchange.sendResponseHeaders(status, bytes.length ?: -1)
            exchange.responseBody.withStream { it.write(bytes) }
        }
        server.start()
    }
}

/** It asks for no crumb; the light stand-in does. */
class Request {
    final HttpExchange exchange
    final String path
    final Map<String, String> form

    Request(HttpExchange exchange, String path) {
        this.exchange = exchange
        this.path = path
        form = exchange.requestBody.getText('UTF-8').tokenize('&').collectEntries { it.split('=', 2).collect { URLDecoder.decode(it, 'UTF-8') } }
    }

    List answer() {
        String header = exchange.requestHeaders.getFirst('Authorization') ?: ''
        SecurityRealm realm = Jenkins.get().securityRealm
        if (!header.startsWith('Basic ') || realm == SecurityRealm.NO_AUTHENTICATION) {
            return route('anonymous')
        }
        def (String name, String secret) = new String((header - 'Basic ').decodeBase64(), 'UTF-8').split(':', 2)
        if (User.getById(name, false)?.getProperty(ApiTokenProperty)?.tokenStore?.findMatchingToken(secret)) {
            return realm.knows(name) ? route(name) : [500, 'The token is of a user that the realm does not know']
        }
        realm.accepts(name, secret) ? route(name) : [401, 'Unauthorized']
    }

    List route(String user) {
        Jenkins controller = Jenkins.get()
        switch (path) {
            case 'login': return [200, 'Sign in']
            case 'whoAmI/api/json': return [200, [name: user]]
            case 'crumbIssuer/api/json': return [404, 'Not Found']
        }
        if (!controller.getACL().hasPermission(user, Jenkins.ADMINISTER)) {
            return [403, 'Forbidden']
        }
        switch (path) {
            case 'api/json': return [200, [:]]
            case 'scriptText': return [200, RemotingDiagnostics.executeGroovy(form.script, null)]
            case 'pluginManager/api/json': return [200, [plugins: controller.pluginManager.plugins]]
            case ~'user/.*/generateNewToken':
                Map token = User.getById(user, true).getProperty(ApiTokenProperty).tokenStore.generateNewToken(form.newTokenName)
                return [200, [status: 'ok', data: [tokenUuid: token.tokenUuid, tokenValue: token.plainValue]]]
            default: return [404, 'Not Found']
        }
    }
}

/** `jenkins-plugin-cli`, for a list in which every plugin is pinned or has a URL. It resolves no dependency. */
class PluginCli {
    static void main(String[] arguments) {
        Closure<String> option = { String name -> name in arguments ? arguments[arguments.findIndexOf { it == name } + 1] : null }
        // The real tool uses Apache's HttpClient, which logs in to a proxy from these properties.
        System.setProperty('jdk.http.auth.tunneling.disabledSchemes', '')
        Authenticator.default = new ProxyLogin()
        String center = System.getenv('JENKINS_UC') - ~'/$'
        String downloads = System.getenv('JENKINS_UC_DOWNLOAD') ?: new URL(new URL(center), '/download')
        File cache = new File(System.getenv('CACHE_DIR') ?: '/tmp')
        cache.mkdirs()
        new File(cache, 'update-center-1.json').bytes = new URL("${center}/update-center.json").bytes
        new File(cache, 'plugin-versions.json').bytes = new URL(System.getenv('JENKINS_PLUGIN_INFO')).bytes
        Map newest = new groovy.json.JsonSlurperClassic().parse(new File(cache, 'update-center-1.json')).plugins
        List<String> lines = option('--plugin-file') ? new File(option('--plugin-file')).readLines() : []
        for (String line in lines) {
            List<String> parts = line.split(':', 3)
            String version = parts[1] == 'latest' ? newest[parts[0]]?.version : parts[1]
            File archive = new File(option('--plugin-download-directory'), "${parts[0]}.jpi")
            if (!archive.exists()) {
                archive.bytes = new URL(parts[2] ?: "${downloads}/plugins/${parts[0]}/${version}/${parts[0]}.hpi").bytes
            }
        }
    }
}

class ProxyLogin extends Authenticator {
    protected PasswordAuthentication getPasswordAuthentication() {
        String user = System.getProperty('https.proxyUser')
        user ? new PasswordAuthentication(user, System.getProperty('https.proxyPassword').toCharArray()) : null
    }
}
