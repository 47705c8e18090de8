
// In pieces, because a string constant holds 65,535 bytes at most.
Map request = new JsonSlurperClassic().parseText(new String(['@REQUEST@'].join('').decodeBase64(), 'UTF-8'))
Closure<String> mountedDigest = {
    digestOf(mountedFiles(request.secretPath).collect { "${it.name} ${it.bytes.encodeBase64()}\n" }.join(''))
}
// The kubelet takes a minute or so to bring a mounted Secret up to date.
long deadline = System.currentTimeMillis() + Long.getLong('jenkube.secretWaitMillis', 120000L)
while (request.secretDigest && mountedDigest() != request.secretDigest) {
    if (System.currentTimeMillis() > deadline) {
        throw new IllegalStateException("the Secret that is mounted at ${request.secretPath} is not up to date yet")
    }
    Thread.sleep(500)
}
// A note counts once, so that a script which is taken out and put back runs again.
if (System.clearProperty(noteName(request)) != note(request)) {
    applyScript(request)
}
