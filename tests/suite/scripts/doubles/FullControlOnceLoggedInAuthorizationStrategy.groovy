package hudson.security

class FullControlOnceLoggedInAuthorizationStrategy extends AuthorizationStrategy {
    boolean allowAnonymousRead = true
}
