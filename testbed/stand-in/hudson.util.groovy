package hudson.util

import org.codehaus.groovy.control.CompilerConfiguration
import org.codehaus.groovy.control.customizers.ImportCustomizer

class RemotingDiagnostics {
    /** A failure is output like any other. */
    static String executeGroovy(String script, Object channel) {
        StringWriter printed = new StringWriter()
        PrintWriter out = new PrintWriter(printed)
        CompilerConfiguration compiler = new CompilerConfiguration()
        compiler.addCompilationCustomizers(new ImportCustomizer().addStarImports('jenkins', 'jenkins.model', 'hudson', 'hudson.model'))
        try {
            Object result = new GroovyShell(RemotingDiagnostics.classLoader, new Binding(out: out), compiler).evaluate(script)
            out.print(result == null ? '' : "Result: ${result}\n")
        } catch (Throwable failure) {
            failure.printStackTrace(out)
        }
        printed.toString()
    }
}

/** For versions of digits and dots. */
class VersionNumber implements Comparable<VersionNumber> {
    private final String text

    VersionNumber(String text) { this.text = text }

    int compareTo(VersionNumber other) { padded() <=> other.padded() }
    boolean isOlderThan(VersionNumber other) { this < other }
    boolean isNewerThan(VersionNumber other) { this > other }
    String toString() { text }

    private String padded() { text.tokenize('.')*.padLeft(9, '0').join() }
}

class Secret implements Serializable {
    String plainText

    static Secret fromString(String text) { new Secret(plainText: text) }
}
