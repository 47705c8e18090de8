
// Who may log in and what they may do, as a checkpoint to go back to.
import hudson.model.User
import hudson.security.HudsonPrivateSecurityRealm

boolean isAnonymousAdministrator() {
    Jenkins.get().getACL().hasPermission(Jenkins.ANONYMOUS, Jenkins.ADMINISTER)
}

Map security() {
    Jenkins controller = Jenkins.get()
    [
        realm: controller.securityRealm,
        strategy: controller.authorizationStrategy,
        passwords: User.getAll().collectEntries { [it.id, it.getProperty(HudsonPrivateSecurityRealm.Details)] }.findAll { it.value },
        isOpen: isAnonymousAdministrator(),
        isOpenOnPurpose: System.getProperty('jenkube.isOpenOnPurpose', 'false'),
    ]
}

boolean hasSecurityChangedSince(Map before) {
    security() != before
}

/** `Ready` accepts an anonymous administrator only if a script of the user's made one. */
void noteAnonymousAccess(Map before, boolean namesAuthorization) {
    boolean isOpen = isAnonymousAdministrator()
    if (namesAuthorization || isOpen != before.isOpen || !Jenkins.get().authorizationStrategy.is(before.strategy)) {
        System.setProperty('jenkube.isOpenOnPurpose', isOpen as String)
    }
}

void restoreSecurity(Map checkpoint) {
    Jenkins controller = Jenkins.get()
    // The realm first: under the old permissions, the new realm's users may all be administrators.
    if (!controller.securityRealm.is(checkpoint.realm)) {
        controller.securityRealm = checkpoint.realm
    }
    // Local accounts outlive the realm that made them, so a new one gets a password that nobody knows.
    for (Map.Entry password in security().passwords.findAll { !it.value.is(checkpoint.passwords[it.key]) }) {
        Object earlier = checkpoint.passwords[password.key]
        if (earlier) {
            User.getById(password.key, false).addProperty(earlier)
        } else {
            new HudsonPrivateSecurityRealm(false, false, null).createAccount(password.key, UUID.randomUUID().toString())
        }
    }
    controller.authorizationStrategy = checkpoint.strategy
    System.setProperty('jenkube.isOpenOnPurpose', checkpoint.isOpenOnPurpose)
    controller.save()
}
