package hudson.security

import hudson.model.User

class ACL {
    public static final String SYSTEM = 'SYSTEM'

    static void impersonate(String who) {}
}

abstract class AuthorizationStrategy implements Serializable {
    static class Unsecured extends AuthorizationStrategy {
        boolean hasPermission(String user, String permission) { true }
    }

    public static final AuthorizationStrategy UNSECURED = new Unsecured()

    abstract boolean hasPermission(String user, String permission)
}

class FullControlOnceLoggedInAuthorizationStrategy extends AuthorizationStrategy {
    boolean allowAnonymousRead = true

    boolean hasPermission(String user, String permission) { user != 'anonymous' }
}

class GlobalMatrixAuthorizationStrategy extends AuthorizationStrategy {
    Map<String, List<String>> granted

    boolean hasPermission(String user, String permission) { permission in granted[user] }
}

class SecurityRealm implements Serializable {
    public static final SecurityRealm NO_AUTHENTICATION = new SecurityRealm()

    boolean knows(String name) { false }
    boolean accepts(String name, String password) { false }
    boolean equals(Object other) { is(other) || (getClass() == SecurityRealm && other?.getClass() == SecurityRealm) }
}

/** A directory in which each user's password is their name. */
class MockSecurityRealm extends SecurityRealm {
    List<String> users

    boolean knows(String name) { name in users }
    boolean accepts(String name, String password) { knows(name) && password == name }
}

/** Its accounts are properties of users, and so outlive any one realm. */
class HudsonPrivateSecurityRealm extends SecurityRealm {
    static class Details implements Serializable {
        String password

        boolean isPasswordCorrect(String candidate) { candidate == password }
    }

    HudsonPrivateSecurityRealm(boolean allowsSignup, boolean enableCaptcha, Object captchaSupport) {}

    boolean allowsSignup() { false }
    boolean knows(String name) { User.getById(name, false)?.getProperty(Details) }
    boolean accepts(String name, String password) { knows(name) && User.getById(name, false).getProperty(Details).isPasswordCorrect(password) }

    User createAccount(String name, String password) {
        if (password.getBytes('UTF-8').length > 72) {
            throw new IllegalArgumentException('password cannot be more than 72 bytes')
        }
        User user = User.getById(name, true)
        user.addProperty(new Details(password: password))
        user
    }
}
