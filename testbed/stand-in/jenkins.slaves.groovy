package jenkins.slaves

class JnlpAgentReceiver {
    static class Key {
        String mac(String message) { message.bytes.encodeHex() }
    }

    public static final Key SLAVE_SECRET = new Key()
}
