//! How the stand-in answers each request.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::{Fault, State, serial};

type Fields = BTreeMap<String, String>;

struct Caller {
    name: String,
    has_api_token: bool,
}

pub(super) async fn answer(state: Arc<Mutex<State>>, request: Request) -> Response {
    let (request, body) = request.into_parts();
    // A client that is killed may leave half a form behind, which Jetty hands to nobody.
    let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else {
        return page(400, "Early EOF");
    };
    let query = request.uri.query().unwrap_or_default().as_bytes();
    let fields = [query, &body].into_iter().flat_map(|it| form_urlencoded::parse(it).into_owned());
    let answer = state.lock().unwrap().answer(&request, &fields.collect());
    match answer {
        Some(response) => response,
        None => std::future::pending().await,
    }
}

impl State {
    fn answer(&mut self, request: &Parts, fields: &Fields) -> Option<Response> {
        self.requests += 1;
        Some(match &mut self.fault {
            Some(Fault::Silent) => return None,
            Some(Fault::Starting(left @ 1..)) => {
                *left -= 1;
                page(503, "Please wait while Jenkins is getting ready to work")
            }
            Some(Fault::Unauthorized) => page(401, "Unauthorized"),
            Some(Fault::Html) => page(200, "Sign in"),
            Some(Fault::Redirect) => redirect("https://sso.example.com/login?state=1"),
            None | Some(Fault::Starting(0)) => self.guard(request, fields),
        })
    }

    fn guard(&mut self, request: &Parts, fields: &Fields) -> Response {
        let header = |name: &str| request.headers.get(name).map_or("", |it| it.to_str().unwrap());
        let Some(path) = request.uri.path().strip_prefix(&format!("{}/", self.prefix)) else {
            return page(404, "Not Found");
        };
        let Some(caller) = self.caller(header("authorization")) else {
            return page(401, "Unauthorized");
        };
        let is_anonymous = caller.name == "anonymous";
        let session =
            header("cookie").split("; ").find_map(|it| it.strip_prefix("JSESSIONID.1a2b="));
        let has_crumb =
            session.is_some_and(|session| header("jenkins-crumb") == crumb(&caller, session));
        let needs_crumb =
            request.method == Method::POST && !caller.has_api_token && !self.lacks_crumb_issuer;
        match path {
            _ if needs_crumb && !has_crumb => {
                page(403, "No valid crumb was included in the request")
            }
            _ if is_anonymous => page(403, "Authentication required"),
            "crumbIssuer/api/json" if !self.lacks_crumb_issuer => {
                let session = session.map_or_else(|| serial().to_string(), str::to_owned);
                let cookie = format!("JSESSIONID.1a2b={session}; Path=/; HttpOnly");
                let issued = json!({ "crumb": crumb(&caller, &session), "crumbRequestField": "Jenkins-Crumb" });
                ([(header::SET_COOKIE, cookie)], api(issued)).into_response()
            }
            "scriptText" if request.method == Method::POST => {
                self.run(&fields["script"]).into_response()
            }
            _ => page(404, "Not Found"),
        }
    }

    fn caller(&self, authorization: &str) -> Option<Caller> {
        let known = |name: &str, has_api_token| Some(Caller { name: name.into(), has_api_token });
        if let Some(token) = authorization.strip_prefix("Bearer ") {
            let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
            let claims: Value = serde_json::from_slice(&claims).ok()?;
            return known(
                self.service_account.as_deref().filter(|it| claims["sub"] == *it)?,
                false,
            );
        }
        let Some(basic) = authorization.strip_prefix("Basic ") else {
            return known("anonymous", false);
        };
        let basic = String::from_utf8(BASE64_STANDARD.decode(basic).ok()?).ok()?;
        let (user, secret) = basic.split_once(':')?;
        if self.tokens.values().any(|(owner, value)| owner == user && value == secret) {
            return known(user, true);
        }
        self.passwords.get(user).filter(|password| *password == secret).and(known(user, false))
    }
}

fn crumb(caller: &Caller, session: &str) -> String {
    BASE64_STANDARD.encode(format!("{};{session}", caller.name))
}

fn api(body: Value) -> Response {
    ([("content-type", "application/json"), ("x-jenkins", "2.568.2")], body.to_string())
        .into_response()
}

fn page(status: u16, text: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), Html(format!("<html>{text}</html>"))).into_response()
}

fn redirect(target: &str) -> Response {
    (StatusCode::FOUND, [(header::LOCATION, target)]).into_response()
}
