//! A message in the form that each provider takes.

use serde_json::json;

use crate::spec::{Notification, SecretKey};
use crate::validate::ValidJenkins;

const LONGEST_DETAILS: usize = 2500;
const MAILGUN: [&str; 2] = ["https://api.mailgun.net", "https://api.eu.mailgun.net"];

pub(crate) struct Notice {
    pub(crate) is_warning: bool,
    /// Completes "Jenkins build/ci …".
    pub(crate) headline: &'static str,
    /// The codes of the problems, which every destination gets.
    pub(crate) codes: String,
    /// Only for destinations that are `verbose`.
    pub(crate) details: String,
}

/// A message, and the way to send it. It holds values of Secrets.
#[derive(Clone)]
#[non_exhaustive]
pub enum Delivery {
    /// A POST of JSON.
    #[non_exhaustive]
    Json {
        /// The webhook.
        url: String,
        /// The JSON.
        body: String,
    },
    /// A POST of a form.
    #[non_exhaustive]
    Form {
        /// The endpoint.
        url: String,
        /// The user and the password for basic authentication.
        login: [String; 2],
        /// Names and values.
        fields: Vec<(&'static str, String)>,
    },
    /// A mail in plain text.
    #[non_exhaustive]
    Smtp {
        /// The host.
        server: String,
        /// On 465, TLS comes first; on any other, by STARTTLS.
        port: u16,
        /// Accept any certificate.
        is_insecure: bool,
        /// Use no TLS. There is no login then.
        is_plaintext: bool,
        /// The user and the password, unless the server asks for none.
        login: Option<[String; 2]>,
        /// The sender.
        from: String,
        /// The recipients, with commas between them.
        to: String,
        /// The subject.
        subject: String,
        /// The text.
        body: String,
    },
}

impl std::fmt::Debug for Delivery {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Delivery")
    }
}

/// The host that the spec chooses and that gets a Secret, unless it is Mailgun's own. A webhook's
/// host is in the Secret itself.
pub(crate) fn chosen_host(destination: &Notification) -> Option<&str> {
    match destination {
        Notification { slack: Some(_), .. } | Notification { teams: Some(_), .. } => None,
        Notification { mailgun: Some(mailgun), .. } => {
            let api = mailgun.api_url.trim_end_matches('/');
            let (_, rest) = api.split_once("://")?;
            // With its port, and with any login that might hide the real host.
            if MAILGUN.contains(&api) { None } else { rest.split('/').next() }
        }
        Notification { smtp, .. } => {
            smtp.as_ref().filter(|it| it.has_login()).map(|it| &*it.server)
        }
    }
}

/// `None` if `secret`, given a Secret's name and a key, lacks a value. The first provider counts.
pub(crate) fn delivery(
    jenkins: &ValidJenkins,
    destination: &Notification,
    notice: &Notice,
    secret: &dyn Fn(&str, &str) -> Option<String>,
) -> Option<Delivery> {
    // `echo … | base64` leaves a line break.
    let value = |of: &SecretKey| {
        secret(&of.secret.name, &of.key).map(|it| it.trim_end_matches(['\r', '\n']).to_owned())
    };
    let namespace = jenkins.namespace.as_deref().unwrap_or_default();
    let mut title = format!("Jenkins {namespace}/{} {}", jenkins.name, notice.headline);
    if !notice.codes.is_empty() {
        title += &format!(" ({})", notice.codes);
    }
    let details = &notice.details[..notice.details.floor_char_boundary(LONGEST_DETAILS)];
    let details = Some(details).filter(|details| destination.verbose && !details.is_empty());
    let paragraphs = [title.as_str()].into_iter().chain(details);
    let text = paragraphs.clone().collect::<Vec<_>>().join("\n\n");
    Some(match destination {
        Notification { slack: Some(slack), .. } => {
            // Plain text, so that nothing in it becomes a link or a mention.
            let block = |text| json!({ "type": "section", "text": { "type": "plain_text", "text": text, "emoji": false } });
            let body =
                json!({ "text": title, "blocks": paragraphs.map(block).collect::<Vec<_>>() });
            Delivery::Json { url: value(&slack.url)?, body: body.to_string() }
        }
        Notification { teams: Some(teams), .. } => {
            // A TextRun is the one element that reads no Markdown.
            let color = if notice.is_warning { "Attention" } else { "Default" };
            let block = |text| json!({ "type": "RichTextBlock", "inlines": [{ "type": "TextRun", "text": text, "color": color }] });
            let card = json!({ "type": "AdaptiveCard", "version": "1.4", "body": paragraphs.map(block).collect::<Vec<_>>() });
            let attachment = json!({ "contentType": "application/vnd.microsoft.card.adaptive", "content": card });
            let body = json!({ "type": "message", "attachments": [attachment] });
            Delivery::Json { url: value(&teams.url)?, body: body.to_string() }
        }
        Notification { mailgun: Some(mailgun), .. } => {
            let api = Some(mailgun.api_url.trim_end_matches('/')).filter(|it| !it.is_empty());
            Delivery::Form {
                url: format!("{}/v3/{}/messages", api.unwrap_or(MAILGUN[0]), mailgun.domain),
                login: ["api".into(), value(&mailgun.api_key_secret_key_selector)?],
                fields: vec![
                    ("from", mailgun.from.clone()),
                    ("to", mailgun.recipient.clone()),
                    ("subject", title.clone()),
                    ("text", text),
                ],
            }
        }
        Notification { smtp, .. } => {
            let smtp = smtp.as_ref()?;
            Delivery::Smtp {
                server: smtp.server.clone(),
                port: smtp.port as u16,
                is_insecure: smtp.tls_insecure_skip_verify,
                is_plaintext: smtp.plaintext,
                login: if smtp.has_login() {
                    Some([
                        value(&smtp.username_secret_key_selector)?,
                        value(&smtp.password_secret_key_selector)?,
                    ])
                } else {
                    None
                },
                from: smtp.from.clone(),
                to: smtp.to.clone(),
                subject: title.clone(),
                body: text,
            }
        }
    })
}
