package hudson.security

abstract class AuthorizationStrategy {
    static class Unsecured extends AuthorizationStrategy {}
}
