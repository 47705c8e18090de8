//! The client of the script console, against the light stand-in.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jenkube_adapter::Cause;
use jenkube_adapter::jenkins::{Client, Credentials, Limits};
use jenkube_testbed::jenkins::{Fault, Jenkins};

const TIMEOUT: Duration = Duration::from_secs(2);
/// Its URL needs escaping in no part, and its password in every part.
const ACCOUNT: [&str; 2] = ["admin", "p@ss:w\u{f6}rd &="];

fn stand_in() -> Jenkins {
    let jenkins = Jenkins::start();
    let mut state = jenkins.state();
    state.prefix = "/ci".into();
    state.passwords.insert(ACCOUNT[0].into(), ACCOUNT[1].into());
    drop(state);
    jenkins
}

fn password([user, password]: [&str; 2]) -> Credentials {
    Credentials::Password(user.into(), password.into())
}

#[tokio::test]
async fn a_script_that_throws_fails_although_its_status_is_200() {
    let jenkins = stand_in();
    let client = impatient(&(jenkins.url() + "/ci/"), password(ACCOUNT));
    let failure = client.run_script("throw new Exception('no such job')", TIMEOUT).await;
    assert_eq!(
        failure.unwrap_err().to_string(),
        "the script did not finish:\njava.lang.Exception: no such job"
    );
}

fn impatient(url: &str, credentials: Credentials) -> Client {
    let mut limits = Limits::default();
    (limits.timeout, limits.pause) = (TIMEOUT, Duration::ZERO);
    Client::new(url, credentials, limits).unwrap()
}

#[tokio::test]
async fn each_way_to_misbehave_has_its_message_and_a_bounded_number_of_tries() {
    for (fault, kind, words, requests) in [
        (Fault::Starting(99), Cause::Network, "is starting", 4),
        (Fault::Unauthorized, Cause::Login, "rejects the login (401)", 1),
        (Fault::Html, Cause::Jenkins, "with an HTML page", 1),
        (Fault::Redirect, Cause::Jenkins, "to https://sso.example.com/login; is single", 1),
        (Fault::Silent, Cause::Network, "does not answer: timed out", 1),
    ] {
        let jenkins = stand_in();
        jenkins.state().fault = Some(fault);
        let error = impatient(&(jenkins.url() + "/ci"), password(ACCOUNT))
            .run_script("x", TIMEOUT)
            .await
            .unwrap_err();
        assert!(
            error.to_string().contains(words) && !error.to_string().contains(ACCOUNT[1]),
            "{error}"
        );
        assert_eq!((error.cause(), jenkins.state().requests), (kind, requests), "{error}");
    }
}

#[tokio::test]
async fn a_start_is_waited_out_and_a_missing_crumb_issuer_is_no_obstacle() {
    let jenkins = stand_in();
    jenkins.state().fault = Some(Fault::Starting(3));
    jenkins.state().lacks_crumb_issuer = true;
    impatient(&(jenkins.url() + "/ci"), password(ACCOUNT)).run_script("x", TIMEOUT).await.unwrap();
    assert_eq!(jenkins.state().scripts.len(), 1);
}

#[tokio::test]
async fn a_redirect_to_a_login_page_is_no_success() {
    let jenkins = stand_in();
    jenkins.state().fault = Some(Fault::Redirect);
    let client = impatient(&(jenkins.url() + "/ci"), Credentials::Token("ada".into(), "11".into()));
    assert!(
        client.run_script("x", TIMEOUT).await.unwrap_err().to_string().contains("single sign-on")
    );
}

#[tokio::test]
async fn a_wrong_url_is_named_as_one() {
    let jenkins = stand_in();
    let without_prefix =
        impatient(&jenkins.url(), password(ACCOUNT)).run_script("x", TIMEOUT).await.unwrap_err();
    assert!(without_prefix.to_string().contains("`--prefix`"), "{without_prefix}");
    for url in ["localhost:8080", "http://admin:hunter2@localhost"] {
        let refusal = Client::new(url, password(ACCOUNT), Limits::default()).err().unwrap();
        assert!(refusal.cause() == Cause::Setup && !refusal.to_string().contains("hunter2"));
    }
}

#[tokio::test]
async fn the_stand_in_refuses_a_crumb_without_its_cookie() {
    let jenkins = stand_in();
    // This also chooses the cryptography, which reqwest needs.
    impatient(&(jenkins.url() + "/ci"), password(ACCOUNT)).run_script("x", TIMEOUT).await.unwrap();
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let request = |method, path| {
        http.request(method, format!("{}/ci/{path}", jenkins.url()))
            .basic_auth(ACCOUNT[0], Some(ACCOUNT[1]))
    };
    let issued = request(http::Method::GET, "crumbIssuer/api/json").send().await.unwrap();
    let issued: serde_json::Value = serde_json::from_str(&issued.text().await.unwrap()).unwrap();
    let post = request(http::Method::POST, "scriptText?script=y");
    let refused =
        post.header("Jenkins-Crumb", issued["crumb"].as_str().unwrap()).send().await.unwrap();
    assert_eq!((refused.status().as_u16(), jenkins.state().scripts.len()), (403, 1));
}

#[test]
fn the_stand_in_runs_no_script_whose_request_breaks_off() {
    let jenkins = stand_in();
    jenkins.state().lacks_crumb_issuer = true;
    let (login, form) = (BASE64_STANDARD.encode(ACCOUNT.join(":")), "script=whole");
    for sent in [&form[..9], form] {
        let request = format!(
            "POST /ci/scriptText HTTP/1.1\r\nAuthorization: Basic {login}\r\n\
             Connection: close\r\nContent-Length: {}\r\n\r\n{sent}",
            form.len()
        );
        let mut connection = TcpStream::connect(jenkins.url().replace("http://", "")).unwrap();
        connection.write_all(request.as_bytes()).unwrap();
        if sent != form {
            connection.shutdown(Shutdown::Write).unwrap();
        }
        connection.read_to_end(&mut Vec::new()).unwrap();
    }
    assert_eq!(jenkins.state().scripts, ["whole"]);
}
