//! The home that Jenkins last had, also while there is no Pod to show it.
//!
//! A note on the credentials Secret says where that home is. The Secret lasts exactly as long as the
//! user's data does: `delete` keeps it, and a purge removes it.

use serde_json::{Value, json};

use super::place::{self, Place};
use crate::json::{ValueExt, compact, to_json};
use crate::k8s::Kind;
use crate::observe::context::Context;
use crate::observe::live::{self, LiveWorkload};
use crate::plan::Step;
use crate::plan::step::precondition;
use crate::render::inventory::{CREDENTIALS, HOME_CLAIM};

const ANNOTATION: &str = "jenkube.io/home";
const VERSION: u64 = 1;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct LastHome {
    pub(crate) place: Place,
    /// Of its claim; empty until that has had a volume.
    pub(crate) uid: String,
    /// From its identity; empty until that has been read.
    pub(crate) id: String,
    /// The user whose files it has.
    pub(crate) user: i64,
}

impl LastHome {
    /// A Pod in which Jenkins has started knows best, and the note knows more than a template.
    pub(crate) fn find(context: &Context<'_>, live: &LiveWorkload<'_>) -> Option<Self> {
        let noted = Self::noted(context);
        if let Some(pod) = live.any_pod().filter(|pod| live::has_started(pod)) {
            let present = Self::of(context, pod);
            let is_same = |noted: &Self| {
                noted.place.has_folder_of(&present.place)
                    && (noted.uid == present.uid || present.uid.is_empty())
            };
            return Some(match noted.filter(is_same) {
                Some(noted) => Self { uid: noted.uid, id: noted.id, ..present },
                None => present,
            });
        }
        let mut last = noted
            .or_else(|| Some(Self::of(context, live.subject()?)))
            .or_else(|| Self::left_by_an_earlier_release(context))?;
        if last.uid.is_empty() {
            last.uid = bound_uid(context, &last.place);
        }
        Some(last)
    }

    /// The home of a Pod or a template.
    pub(crate) fn of(context: &Context<'_>, pod: &Value) -> Self {
        let place = Place::of(pod);
        Self { uid: bound_uid(context, &place), place, id: String::new(), user: place::user(pod) }
    }

    pub(crate) fn noted(context: &Context<'_>) -> Option<Self> {
        Self::noted_on(context.get_owned(&CREDENTIALS)?)
    }

    pub(crate) fn noted_on(secret: &Value) -> Option<Self> {
        let note = note_on(secret).filter(|note| note["version"] == VERSION)?;
        let text = |key: &str| note[key].text().to_owned();
        let inside = note["inside"].as_object().cloned().unwrap_or_default();
        Some(Self {
            place: Place { claim: text("claim"), folder: text("folder"), inside },
            uid: text("uid"),
            id: text("id"),
            user: note["user"].as_i64()?,
        })
    }

    /// `delete` of a release without the note, or `helm uninstall`, leaves the Secret and the claim.
    fn left_by_an_earlier_release(context: &Context<'_>) -> Option<Self> {
        context
            .get_owned(&CREDENTIALS)
            .filter(|it| it.metadata("annotations")[ANNOTATION].is_null())?;
        let claim = context.get_owned(&HOME_CLAIM).filter(|it| context.layout().selects(it))?;
        let mut last = Self::of(context, &context.template.value);
        if last.place.claim != claim.name() {
            last.place.claim = claim.name().into();
            last.place.folder.clear();
            last.uid.clear();
        }
        Some(last)
    }

    /// The step that stores this in the note, unless the note has it already or is of a newer format.
    pub(crate) fn note(&self, context: &Context<'_>) -> Option<Step> {
        let secret = context.get_owned(&CREDENTIALS)?;
        let Self { place: Place { claim, folder, inside }, uid, id, user } = self;
        let note = compact(json!({
            "version": VERSION, "claim": claim, "folder": folder, "inside": inside,
            "uid": uid, "id": id, "user": user,
        }));
        let is_needless = |old: Value| old == note || old["version"].as_u64() > Some(VERSION);
        (!note_on(secret).is_some_and(is_needless)).then(|| annotate(secret, to_json(&note).into()))
    }

    /// The step that removes the note, if there is one.
    pub(crate) fn forget(secret: &Value) -> Option<Step> {
        note_on(secret).map(|_| annotate(secret, Value::Null))
    }

    /// The command with which a person says that there is no home to keep.
    pub(crate) fn forget_by_hand(context: &Context<'_>) -> String {
        let secret = context.layout().credentials();
        let namespace = context.namespace;
        format!(
            "run `kubectl -n {namespace} annotate --overwrite secret {secret} {ANNOTATION}=none`"
        )
    }
}

fn note_on(secret: &Value) -> Option<Value> {
    secret.metadata("annotations")[ANNOTATION].text().parse().ok()
}

fn annotate(secret: &Value, note: Value) -> Step {
    let mut patch = precondition(secret, "resourceVersion");
    patch["metadata"]["annotations"] = json!({ ANNOTATION: note });
    Step::patch(secret, patch).because("it notes where the home is").housekeeping_if(true)
}

fn bound_uid(context: &Context<'_>, place: &Place) -> String {
    let claim = context.get(Kind::CLAIM, &place.claim);
    claim.filter(|it| it["status"]["phase"] != "Pending").map_or("", ValueExt::uid).to_owned()
}
