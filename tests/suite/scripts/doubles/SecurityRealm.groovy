package hudson.security

class SecurityRealm {
    public static final SecurityRealm NO_AUTHENTICATION = new SecurityRealm()

    boolean allowsSignup() { true }
}
