//! Security fails closed, and nothing in it locks jenkube out.

use jenkube_testbed::wait_until;
use serde_json::json;

use crate::installation::*;

const ADA: Login<'_> = ["ada", "ada"];
const BOB: Login<'_> = ["bob", "bob"];
const DIRECTORY: (&str, &str) =
    ("1-realm.yaml", r#"jenkins: {securityRealm: {mock: {data: "ada\nbob"}}}"#);
const ONLY_ADA: (&str, &str) = (
    "3-matrix.yaml",
    "jenkins: {authorizationStrategy: {globalMatrix: {entries: [{user: {name: ada, permissions: [Overall/Administer]}}]}}}",
);

impl Installation {
    fn has_its_own_account_alone(&self) -> bool {
        self.is_administrator([&self.credential("user"), &self.credential("password")])
            && !self.is_administrator(ADA)
            && !self.is_administrator(BOB)
    }
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn the_service_account_strategy_on_a_stock_image_is_locked_and_explained() {
    let jenkins = Installation::start();
    let output = jenkins
        .apply(&configured(&[], "jenkinsAPISettings: {authorizationStrategy: serviceAccount}"));
    jenkins.assert_locked();
    assert!(output.contains("jenkube cannot log in with the ServiceAccount"), "{output}");
    jenkins.assert_locked_with_the_printed_login(&output);
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn a_mistake_between_the_realm_and_the_matrix_makes_nobody_an_administrator() {
    let jenkins = Installation::start();
    let mistake = ("2-mistake.yaml", "jenkins: {sytemMessage: Hello}");
    let failed = jenkins.run("apply FILE", &configured(&[DIRECTORY, mistake, ONLY_ADA], ""));
    assert!(jenkins.has_its_own_account_alone());
    failed.says(1, "sytemMessage");
    assert!(jenkins.log().contains("jenkube: FAILED"));
    jenkins
        .run("status FILE", &configured(&[DIRECTORY, mistake, ONLY_ADA], ""))
        .says(0, "not verified and configured");

    jenkins.apply(&configured(&[DIRECTORY, ONLY_ADA], ""));
    assert!(jenkins.is_administrator(ADA) && !jenkins.is_administrator(BOB));
    assert_eq!(jenkins.pods_started(), 1);
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn a_script_that_fails_after_the_realm_has_changed_puts_security_back() {
    let jenkins = Installation::start();
    let failing = ("grant.groovy", "throw new Exception('no permissions yet')");
    let accounts =
        ("1-realm.yaml", "jenkins: {securityRealm: {local: {users: [{id: bob, password: bob}]}}}");
    // At the start, and then live.
    for realm in [DIRECTORY, accounts, DIRECTORY] {
        jenkins.run("apply FILE", &configured(&[realm, failing], "")).says(1, "no permissions yet");
        assert!(jenkins.has_its_own_account_alone(), "{realm:?}");
    }
    jenkins.apply(&configured(&[DIRECTORY, ("grant.groovy", "println 'mended'")], ""));
    assert!(jenkins.is_administrator(ADA));
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn another_realm_does_not_cut_jenkube_off() {
    let jenkins = Installation::start();
    jenkins.apply(&configured(&[], ""));
    let token = jenkins.credential("token");
    jenkins.kubectl(
        "create secret generic sso --from-literal=user=ada --from-literal=password=not-yet-known",
        "",
    );
    let with_sso = |message: &str| {
        let message = format!("jenkins: {{systemMessage: {message}}}");
        configured(&[DIRECTORY, ("2.yaml", &message)], "jenkinsAPISettings: {existingSecret: sso}")
    };
    jenkins.apply(&with_sso("first"));
    assert_eq!(jenkins.console(Some(["jenkins-operator", &token]), ""), Err(500));
    jenkins.apply(&with_sso("second"));
    assert_eq!(jenkins.value_as(ADA, "j.systemMessage"), "second");

    // Nor a new Pod, in which the realm is in force from the start.
    jenkins.delete_pod("jenkins-ci");
    jenkins.apply(&configured(&[DIRECTORY], ""));
    jenkins
        .run("plugins verify FILE", &configured(&[DIRECTORY], ""))
        .says(0, "mock-security-realm");
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn a_matrix_that_leaves_the_account_out_can_be_mended() {
    let jenkins = Installation::start();
    jenkins.apply(&configured(&[], ""));
    jenkins.run("apply FILE", &configured(&[ONLY_ADA], ""));
    assert!(!jenkins.has_its_own_account_alone());
    let mended = ONLY_ADA.1.replace("ada", "jenkins-operator");
    jenkins.apply(&configured(&[(ONLY_ADA.0, &mended)], ""));
    assert!(jenkins.has_its_own_account_alone() && jenkins.pods_started() == 1);
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn a_new_user_name_replaces_the_account() {
    let jenkins = Installation::start();
    jenkins.apply(&configured(&[], ""));
    let (password, token) = (jenkins.credential("password"), jenkins.credential("token"));
    jenkins.set_credential("user", "admin");
    wait_until("the new account works", || jenkins.is_administrator(["admin", &password]));
    jenkins.apply(&configured(&[], ""));
    assert!(!jenkins.is_administrator(["jenkins-operator", &password]));
    assert!(!jenkins.is_administrator(["jenkins-operator", &token]));
    assert!(jenkins.is_administrator(["admin", &jenkins.credential("token")]));
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn a_new_password_revokes_the_token_that_was_stored_with_the_old() {
    let jenkins = Installation::start();
    jenkins.apply(&configured(&[], ""));
    let works = |secret: &str| jenkins.is_administrator(["jenkins-operator", secret]);
    let (password, token) = (jenkins.credential("password"), jenkins.credential("token"));
    let personal = jenkins.value(
        "User.getById('jenkins-operator', false).getProperty(jenkins.security.ApiTokenProperty).tokenStore.generateNewToken('mine').plainValue",
    );
    jenkins.set_credential("password", "another password");
    wait_until("the new password works", || works("another password"));
    jenkins.apply(&configured(&[], ""));
    let secrets = [&*password, &token, &jenkins.credential("token"), personal.as_str().unwrap()];
    assert_eq!(secrets.map(works), [false, false, true, true]);

    // One that Jenkins cannot take changes nothing, and is reported.
    jenkins.set_credential("password", &"long ".repeat(15));
    assert!(jenkins.apply(&configured(&[], "")).contains("Jenkins refused the credentials"));
    assert!(works("another password"));
}

#[test]
#[ignore = "starts Jenkins: run `cargo xtask test`"]
fn an_anonymous_administrator_is_ready_only_if_the_configuration_asks_for_one() {
    let jenkins = Installation::start();
    jenkins.apply(&configured(&[], ""));
    jenkins.value("j.setAuthorizationStrategy(hudson.security.AuthorizationStrategy.UNSECURED)");
    jenkins
        .run("apply FILE", &configured(&[], ""))
        .says(1, "an anonymous visitor is an administrator");
    jenkins.apply(&configured(&[("open.yaml", "jenkins: {authorizationStrategy: unsecured}")], ""));
    assert_eq!(json!(jenkins.console(None, "print 1").ok()), "1");
}
