package hudson.security

class HudsonPrivateSecurityRealm extends SecurityRealm {
    static final Map<String, String> ACCOUNTS = [:].asSynchronized()
    private final boolean signUp

    HudsonPrivateSecurityRealm(boolean allowsSignup, boolean enableCaptcha, Object captchaSupport) { signUp = allowsSignup }

    boolean allowsSignup() { signUp }
    void createAccount(String userName, String password) {
        if (password.bytes.length > 72) {
            throw new IllegalArgumentException('password cannot be more than 72 bytes')
        }
        ACCOUNTS[userName] = password
    }
}
