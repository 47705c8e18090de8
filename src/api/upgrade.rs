//! The monthly upgrade: the image to the newest LTS release, and the pins with it.

use super::lock::{self, Locked, moves, pinned, with_moved_pins, write_pins};
use super::spec_text;
use crate::catalog::lts::{self, java_for};
use crate::catalog::{Catalog, is_older, version_in_tag};
use crate::diagnostic::{Code, Diagnostic, Source, has_errors, printable, quoted};
use crate::input::LoadedJenkins;
use crate::model::Options;
use crate::report::upgrade::{ImageMove, Upgraded};
use crate::spec::{Master, Plugin, is_official_image};
use crate::yaml::Place;

/// The lists of Jenkins' public update center for its newest LTS release.
pub const LTS_CATALOG: [&str; 2] = [
    "https://updates.jenkins.io/stable/update-center.json",
    "https://updates.jenkins.io/current/plugin-versions.json",
];

/// Moves each image to the catalog's LTS release, or to the version of [`Catalog::for_jenkins`], and
/// each pin to the newest that this release allows. Nothing moves down, and comments and layout stay.
pub fn upgrade(source: &Source, catalog: &Catalog, options: &Options) -> Locked {
    let mut images = Vec::new();
    let mut with_images = lock::rewrite(source, catalog, options, |resource, at, _| {
        let master = &resource.jenkins.spec.master;
        let image = &master.jenkins()?.image;
        let others = at.each("initContainers", &master.init_containers);
        let others = others.chain(at.each("containers", &master.containers).skip(1));
        let at = at.key("containers").index(0).key("image");
        let next = next_image(image, catalog, &at)?;
        for (_, at) in others.filter(|(other, _)| other.image == *image && next != *image) {
            at.key("image")
                .warning(Code::CannotUpgrade, "this container keeps the earlier image of Jenkins")
                .help(format!("write {} here too", quoted(&next)));
        }
        images.push((next != *image).then(|| ImageMove {
            from: printable(image),
            guides: lts::guides(version_in_tag(image), version_in_tag(&next).unwrap_or_default()),
            to: printable(&next),
        }));
        (next != *image).then(|| write_image(resource, &next, &at, options))?
    });
    if has_errors(&with_images.diagnostics) {
        // The other diagnostics are for `validate`.
        with_images.diagnostics.retain(|it| it.is_error());
        return with_images;
    }
    let mut images = images.into_iter();
    let source = Source::new(source.name(), with_images.text);
    let mut locked = lock::rewrite(&source, catalog, options, |resource, at, upgraded| {
        let master = &resource.jenkins.spec.master;
        let (wanted, held) = with_newer_pins(master, catalog, at)?;
        let moved = Upgraded::of(&resource.jenkins.name, moves(master, &wanted, catalog), held);
        upgraded.push(Upgraded { image: images.next().flatten(), ..moved });
        (wanted != *master).then(|| write_pins(resource, &wanted, at, options))?
    });
    let is_of_an_image = |it: &Diagnostic| it.code == Code::CannotUpgrade.as_str();
    locked.diagnostics.extend(with_images.diagnostics.into_iter().filter(is_of_an_image));
    locked
}

/// `None` after an error.
fn next_image(image: &str, catalog: &Catalog, at: &Place<'_>) -> Option<String> {
    let refuse = |message: &str, help: &str| {
        at.error(Code::CannotUpgrade, message).help(help);
        None
    };
    let by_hand =
        "name the new image yourself, and run `jenkube plugins lock FILE --write --upgrade`";
    let Some(newest) = catalog.release_to_upgrade_to() else {
        return refuse(
            "the catalog names no LTS release of Jenkins",
            "give the `update-center.json` of `stable`, or the release as `--jenkins-version`",
        );
    };
    if !is_official_image(image) {
        return refuse("this is not Jenkins' own image, so its next tag is not known", by_hand);
    } else if image.contains('@') {
        return refuse("the digest of the next image is not known", by_hand);
    }
    let (name, tag) =
        image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, ""));
    let variant = match version_in_tag(image) {
        Some(version) if !is_older(version, newest) => return Some(image.into()),
        Some(version) => tag[version.len()..].to_owned(),
        None if tag.starts_with("lts") => format!("-{tag}"),
        None => {
            let message = format!("the tag may have a newer Jenkins than {}", quoted(newest));
            return refuse(&message, "write the version that runs now into the tag");
        }
    };
    if ["centos", "almalinux"].iter().any(|system| variant.contains(system)) {
        let help = "take that variant out of the tag, or write `rhel-ubi9-jdk21` in its place";
        return refuse("Jenkins no longer has an image with this system", help);
    }
    // There is no image of a release with a Java that it no longer runs on.
    let words =
        variant.split('-').map(|word| match word.strip_prefix("jdk").map(str::parse::<u32>) {
            Some(Ok(java)) => format!("jdk{}", java.max(java_for(newest))),
            _ => word.to_owned(),
        });
    Some(format!("{name}:{newest}{}", Vec::from_iter(words).join("-")))
}

fn write_image(
    resource: &LoadedJenkins<'_>,
    image: &str,
    at: &Place<'_>,
    options: &Options,
) -> Option<String> {
    let edited = spec_text::with_image(resource.document.text(), image)
        .filter(|text| spec_text::has_only_this_image(text, resource, image, options));
    if edited.is_none() {
        at.error(Code::CannotUpgrade, "the image cannot be written into this text")
            .help(spec_text::HELP);
    }
    edited
}

/// A spec that is locked stays so, and gets any new dependency. In another, only its pins move.
fn with_newer_pins(
    master: &Master,
    catalog: &Catalog,
    at: &Place<'_>,
) -> Option<(Master, Vec<String>)> {
    let is_locked =
        master.latest_plugins == Some(false) && !master.all_plugins().any(Plugin::floats);
    if !is_locked && !master.skip_plugins {
        let message =
            "a plugin without a pin is not upgraded, and keeps the version that the home has";
        at.warning(Code::FloatingDependencies, message)
            .help("run `jenkube plugins lock FILE --write` to pin them all");
    }
    if master.skip_plugins || master.all_plugins().all(Plugin::floats) {
        return Some((master.clone(), Vec::new()));
    }
    let (mut moved, held) = with_moved_pins(master, &[], catalog, at);
    let locked = pinned(&moved, catalog, at)?;
    if is_locked {
        return Some((locked, held));
    }
    for (plugin, was) in moved.plugins_mut().zip(master.clone().plugins_mut()) {
        if was.floats() {
            plugin.clone_from(was);
        }
    }
    Some((moved, held))
}
