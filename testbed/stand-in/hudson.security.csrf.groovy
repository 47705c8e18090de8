package hudson.security.csrf

class DefaultCrumbIssuer {
    DefaultCrumbIssuer(boolean excludeClientIPFromCrumb) {}
}
