//! What `lock` or `upgrade` has moved, for a terminal or a pull request.

use schemars::JsonSchema;
use serde::Serialize;

use super::escaped;

/// The pins of one Jenkins that an upgrade has moved, and those that it could not.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Upgraded {
    /// The Jenkins resource's name.
    pub jenkins: String,
    /// The image, if `upgrade` has moved it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<ImageMove>,
    /// By name.
    pub moves: Vec<PluginMove>,
    /// For each plugin that is not at its newest version, what that version needs.
    pub held: Vec<String>,
}

/// An image that has another version of Jenkins.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ImageMove {
    /// The image before.
    pub from: String,
    /// The image now.
    pub to: String,
    /// The URLs of Jenkins' upgrade guides on the way, in order.
    pub guides: Vec<String>,
}

/// A pin that is new, or has another version.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct PluginMove {
    /// The plugin's ID.
    pub name: String,
    /// Null if it had no pin.
    pub from: Option<String>,
    /// Its version now.
    pub to: String,
    /// The IDs of the security warnings that no longer apply.
    pub closes: Vec<String>,
}

impl Upgraded {
    pub(crate) fn of(jenkins: &str, moves: Vec<PluginMove>, held: Vec<String>) -> Self {
        Self { jenkins: jenkins.into(), image: None, moves, held }
    }

    fn headline(&self) -> String {
        let count = match self.moves.len() {
            0 => "no plugin moves".to_owned(),
            1 => "1 plugin moves".to_owned(),
            count => format!("{count} plugins move"),
        };
        let image = if self.image.is_some() { "the image moves, and " } else { "" };
        format!("Jenkins {}: {image}{count}", self.jenkins)
    }

    /// A line for each plugin.
    pub fn to_text(&self) -> String {
        let moves = self.moves.iter().map(|PluginMove { name, from, to, closes }| {
            let from = from.as_deref().unwrap_or("no pin");
            let closes = if closes.is_empty() {
                String::new()
            } else {
                format!(", closes {}", closes.join(", "))
            };
            format!("  {name}: {from} -> {to}{closes}\n")
        });
        let held = self.held.iter().map(|chain| format!("  Held back: {chain}\n"));
        let image = self.image.iter().flat_map(|ImageMove { from, to, guides }| {
            let guides = guides.iter().map(|url| format!("  Read before you apply: {url}\n"));
            [format!("  image: {from} -> {to}\n")].into_iter().chain(guides)
        });
        [self.headline() + "\n"].into_iter().chain(image).chain(moves).chain(held).collect()
    }

    /// A table, for a pull request.
    pub fn to_markdown(&self) -> String {
        let mut text = format!("### {}\n", escaped(&self.headline()));
        if let Some(ImageMove { from, to, guides }) = &self.image {
            text += &format!("\nThe image moves from {} to {}.\n", escaped(from), escaped(to));
            text += "\n**Read before you merge**\n\n";
            text.extend(guides.iter().map(|url| format!("- <{url}>\n")));
        }
        if !self.moves.is_empty() {
            text += "\n| Plugin | From | To | Closes |\n|---|---|---|---|\n";
        }
        for PluginMove { name, from, to, closes } in &self.moves {
            let cells = [name, from.as_deref().unwrap_or("no pin"), to, &closes.join(", ")];
            text += &format!("| {} |\n", cells.map(escaped).join(" | "));
        }
        if !self.held.is_empty() {
            text += "\n**Held back**\n\n";
        }
        text.extend(
            self.held.iter().map(|chain| format!("- {}\n", escaped(&chain.replace('`', "")))),
        );
        text
    }
}
