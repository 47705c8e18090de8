//! What is worth telling the spec's `notifications`, and only once.

use serde_json::Value;

use super::context::Context;
use super::state::Memory;
use super::{Action, Step};
use crate::diagnostic::Code;
use crate::digest::digest;
use crate::object::Object;
use crate::render::notice::{self, Notice};
use crate::spec::Level;

/// `about` is the Pod. The same headline is news again for another Pod, or after other news.
pub(super) fn tell(
    context: &Context<'_>,
    about: Option<&Value>,
    notice: &Notice,
    memory: &mut Memory<'_>,
) -> Vec<Step> {
    let destinations = &context.jenkins.spec.notifications;
    if destinations.is_empty() || context.goal.is_none() || !memory.is_readable() {
        return Vec::new();
    }
    let told = Some(digest(&[about.map_or("", Object::uid), notice.headline].concat()));
    if std::mem::replace(&mut memory.state.told, told.clone()) == told {
        return Vec::new();
    }
    let notice = Notice { details: context.snapshot.redact(&notice.details), ..*notice };
    let secret = |name: &str, key: &str| context.get("Secret", name)?.secret_text(key);
    let wanting = destinations
        .iter()
        .enumerate()
        .filter(|(_, it)| notice.is_warning || it.level == Level::Info);
    let sends = wanting.filter_map(|(index, destination)| {
        let Some(delivery) = notice::delivery(context.jenkins, destination, &notice, &secret)
        else {
            context.report(|root| {
                let at = root.key("spec").key("notifications").index(index);
                at.warning(
                    Code::MissingObject,
                    "nothing is sent here: a Secret or its key is missing",
                );
            });
            return None;
        };
        let action = Action::Send { destination: destination.name.clone(), delivery };
        Some(Step::new(&context.resource_stub(), action).because(notice.headline))
    });
    // Stored first: a crash may lose a message, but never repeats one.
    let sends: Vec<_> = sends.collect();
    memory.save(context).into_iter().chain(sends).collect()
}
