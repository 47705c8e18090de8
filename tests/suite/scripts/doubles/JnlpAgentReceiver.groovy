package jenkins.slaves

class JnlpAgentReceiver {
    static class Key {
        String mac(String message) { "mac of ${message}" }
    }

    public static final Key SLAVE_SECRET = new Key()
}
