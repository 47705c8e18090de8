
// In a running Jenkins, with the scripts of the request. From here on, changes come from jenkube alone.
System.setProperty('jenkube.hasAdapter', 'true')
Closure<String> mountedDigest = { String path ->
    digestOf(mountedFiles(path).collect { "${it.name} ${it.bytes.encodeBase64()}\n" }.join(''))
}
// The kubelet takes a minute or so to bring a mounted Secret up to date.
long deadline = System.currentTimeMillis() + 120000
for (Map.Entry secret in request.secrets) {
    while (mountedDigest(secret.key) != secret.value) {
        if (System.currentTimeMillis() > deadline) {
            throw new IllegalStateException("the Secret that is mounted at ${secret.key} is not up to date yet")
        }
        Thread.sleep(500)
    }
}
String failure = configure(request.scripts, request.isWhole)
if (failure) {
    throw new IllegalStateException(failure)
}
// From here on jenkube's state knows what has run. A script that is taken out and put back runs again.
bundled(request.scripts).each { System.clearProperty(noteName(it)) }
