//! What the stand-in makes of each of jenkube's scripts. It reads the request, and runs no Groovy.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Fault, State};
use crate::{items, text};

impl State {
    /// As `run-script.sh`: the exit code, standard output and standard error.
    pub(crate) fn exec(&mut self, script: &str) -> (i32, Vec<u8>, Vec<u8>) {
        let refusal = match self.fault {
            _ if self.lacks_inbox => (69, "This Jenkins started without jenkube's hook."),
            Some(Fault::Starting(1..) | Fault::Silent) => (75, "Jenkins did not take the script."),
            _ => return (0, self.run(script).into(), Vec::new()),
        };
        (refusal.0, Vec::new(), refusal.1.into())
    }

    /// What the script prints, which is all that tells of a failure.
    pub(super) fn run(&mut self, script: &str) -> String {
        match self.reply_to(script) {
            Ok(answer) => {
                let marker =
                    script.rsplit_once(";println('").and_then(|(_, it)| it.split_once("')"));
                format!("{answer}{}\n", marker.map_or("", |(marker, _)| marker))
            }
            Err(message) => {
                format!("java.lang.Exception: {message}\n\tat Script1.run(Script1.groovy:1)\n")
            }
        }
    }

    /// What the script prints, or the message of its exception. The simulated cluster asks this too.
    pub fn reply_to(&mut self, script: &str) -> Result<String, String> {
        match request(script) {
            Some(request) => self.serve(&request),
            None => self.note(script).map(|()| String::new()),
        }
    }

    fn serve(&mut self, request: &Value) -> Result<String, String> {
        let user = text(&request["user"]);
        match text(&request["action"]) {
            "ping" => {}
            "check-keys" => return Ok(self.unknown_key.clone()),
            "inspect" => return Ok(self.inspection(user).to_string()),
            "examine" => {
                let largest = [json!({ "path": "plugins", "bytes": 1 })];
                let examined = json!({ "warnings": [], "largest": largest, "hasMeasuredAll": true, "templates": [] });
                return Ok(examined.to_string());
            }
            "mint-token" => {
                self.last_token += 1;
                let uuid = format!("uuid-{:08}", self.last_token);
                let token = format!("11{:a>32}", self.last_token);
                self.tokens.retain(|uuid, _| !uuid.starts_with("uuid-"));
                self.tokens.insert(uuid.clone(), (user.into(), token.clone()));
                return Ok(json!({ "token": token, "tokenUuid": uuid }).to_string());
            }
            "quiet-down" | "hold-builds" => {
                self.is_quieting_down = true;
                return Ok(self.busy_executors.to_string());
            }
            "release-builds" => self.is_quieting_down = false,
            "configure" => {
                items(&request["scripts"]).try_for_each(|it| self.note(text(&it["text"])))?
            }
            action => {
                self.note(&request.to_string())?;
                return Ok(if action == "add-agent" { "5".repeat(64) } else { String::new() });
            }
        }
        Ok(String::new())
    }

    fn note(&mut self, script: &str) -> Result<(), String> {
        self.scripts.push(script.to_owned());
        between(script, "throw new Exception('", "')").map_or(Ok(()), |it| Err(it.to_owned()))
    }

    /// As `inspect.groovy`, for the account `user`.
    pub fn inspection(&self, user: &str) -> Value {
        let plugins = self.plugins.iter().map(|(name, version)| {
            let is_active = !self.broken_plugins.contains(name);
            json!({ "shortName": name, "version": version, "active": is_active, "enabled": true, "deleted": false })
        });
        let has_account = self.passwords.contains_key(user);
        json!({
            "plugins": plugins.collect::<Value>(),
            "isOpenByAccident": self.is_open,
            "vitals": self.vitals,
            "hasLocalAccounts": has_account,
            "tokens": has_account.then(|| self.tokens.keys().collect::<Vec<_>>()),
            "seedAgent": "online",
            "agentNamespaces": self.agent_namespaces,
        })
    }
}

fn request(script: &str) -> Option<Value> {
    let encoded = between(script, "new String(['", "'].join")?.replace("', '", "");
    serde_json::from_slice(&BASE64_STANDARD.decode(encoded).ok()?).ok()
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}
