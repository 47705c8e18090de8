// Prints Jenkins' own warnings, its largest jobs and the agent templates of its clouds, as JSON.
import groovy.json.JsonOutput
import java.nio.file.FileVisitResult
import java.nio.file.Files
import java.nio.file.Path
import java.nio.file.SimpleFileVisitor
import java.nio.file.attribute.BasicFileAttributes
import jenkins.model.Jenkins

/** Adds up the sizes of files until the deadline, since a large home takes minutes. It follows no link. */
class JenkubeSize extends SimpleFileVisitor<Path> {
    long bytes = 0
    long deadline

    FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
        bytes += attributes.size()
        System.currentTimeMillis() < deadline ? FileVisitResult.CONTINUE : FileVisitResult.TERMINATE
    }

    FileVisitResult visitFileFailed(Path file, IOException failure) { FileVisitResult.CONTINUE }
}

Jenkins controller = Jenkins.get()
long deadline = System.currentTimeMillis() + 30 * 1000
List<File> jobs = new File(controller.rootDir, 'jobs').listFiles() ?: []
List<Map> sizes = (jobs + controller.rootDir.listFiles().findAll { it.name != 'jobs' }).collect { File entry ->
    JenkubeSize size = new JenkubeSize(deadline: deadline)
    Files.walkFileTree(entry.toPath(), size)
    [path: controller.rootDir.toPath().relativize(entry.toPath()).toString(), bytes: size.bytes]
}
List clouds = controller.clouds.findAll { it.class.simpleName == 'KubernetesCloud' }

// These two are always active, since only a browser can tell whether they apply.
def inTheBrowser = ['hudson.diagnosis.ReverseProxySetupMonitor', 'jenkins.diagnostics.URICheckEncodingMonitor']
def monitors = controller.administrativeMonitors.findAll { !(it.id in inTheBrowser) }

println JsonOutput.toJson(
    warnings: monitors.findAll { it.enabled && it.activated }*.displayName,
    largest: sizes.sort { -it.bytes }.take(5),
    hasMeasuredAll: System.currentTimeMillis() < deadline,
    templates: clouds.collectMany { cloud -> cloud.templates.collect { [cloud: cloud.name, id: it.id, name: it.name] } },
)
