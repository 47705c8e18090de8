
// At every start, with the scripts that are mounted, and again when those change.

/** An exception would fail the boot, and a Jenkins that is up can be mended without a restart. */
void configureOrReport(List<Map> scripts, boolean isWhole) {
    String failure = configure(scripts, isWhole)
    if (failure) {
        System.out.println "jenkube: FAILED: ${failure}"
    }
}

/** The user's Groovy may not bear running twice, so that waits for a start. */
List<Map> reloadable(Map mounted) {
    mounted.scripts.findAll { it.type != 'user-groovy' }
}

Map atStart = mountedConfiguration()
List<String> seen = reloadable(atStart).collect { note(it) }
configureOrReport(atStart.scripts, !atStart.absent)
if (atStart.absent) {
    println "jenkube: FAILED: the ConfigMap ${atStart.absent} is empty or not mounted, so none of your scripts ran"
}

// Under `apply` or the controller, the mounts lag behind what has been applied.
Thread.startDaemon('jenkube-reload') {
    hudson.security.ACL.impersonate(hudson.security.ACL.SYSTEM)
    while (!Boolean.getBoolean('jenkube.hasAdapter')) {
        try {
            Map mounted = mountedConfiguration()
            List<String> notes = reloadable(mounted).collect { note(it) }
            if (!mounted.absent && notes != seen) {
                seen = notes
                configureOrReport(reloadable(mounted), true)
            }
        } catch (IOException ignored) {
            // The kubelet was swapping the files.
        }
        Thread.sleep(3000)
    }
}
