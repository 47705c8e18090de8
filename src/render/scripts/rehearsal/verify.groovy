// In place of the start hook. It counts the jobs, and ends Jenkins before any timer or Pipeline has started.
import hudson.model.Item
import jenkins.model.Jenkins

List<File> jobsIn(File folder) {
    List<File> jobs = (new File(folder, 'jobs').listFiles() ?: []).findAll { new File(it, 'config.xml').file }
    jobs + jobs.collectMany { jobsIn(it) }
}

try {
    Jenkins controller = Jenkins.get()
    Set<File> loaded = controller.getAllItems(Item)*.rootDir
    List<File> jobs = jobsIn(controller.rootDir)
    List<String> lost = jobs.findAll { !loaded.contains(it) }*.name.sort()
    List<String> plugins = controller.pluginManager.failedPlugins*.name
    String fault = plugins ? "these plugins do not load: ${plugins.join(', ')}" :
            lost ? "${lost.size()} of ${jobs.size()} jobs do not load, such as ${lost.take(5).join(', ')}" : null
    new File(System.getenv('JENKUBE_REHEARSAL'), 'verdict').setText(fault ? "failed\n\n${fault}" : "passed\n${jobs.size()}", 'UTF-8')
} catch (Throwable failure) {
    failure.printStackTrace()
} finally {
    Runtime.runtime.halt(0)
}
