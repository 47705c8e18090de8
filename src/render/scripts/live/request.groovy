
// In pieces, because a string constant holds 65,535 bytes at most.
Map request = new JsonSlurperClassic().parseText(new String(['@REQUEST@'].join('').decodeBase64(), 'UTF-8'))
// The kubelet takes a minute or so to bring a mounted Secret up to date.
long deadline = System.currentTimeMillis() + Long.getLong('jenkube.secretWaitMillis', 120000L)
while (request.secretDigest && digestOf(mountedSecret(request.secretPath)) != request.secretDigest) {
    if (System.currentTimeMillis() > deadline) {
        throw new IllegalStateException("the Secret that is mounted at ${request.secretPath} is not up to date yet")
    }
    Thread.sleep(500)
}
applyScript(request)
