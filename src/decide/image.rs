//! Tells a mirrored or pinned image from another image.

/// Whether `live` is `declared`, give or take a registry, a path prefix and an added digest.
pub(super) fn is_same(declared: &str, live: &str) -> bool {
    let declared = Reference::of(declared);
    let live = Reference::of(live);
    let is_same_version = match (declared.digest, live.digest) {
        (Some(_), _) => declared.digest == live.digest,
        // Signature verifiers replace the tag with the digest that they checked.
        (None, Some(_)) if live.tag.is_none() => true,
        (None, _) => declared.tag.unwrap_or("latest") == live.tag.unwrap_or("latest"),
    };
    declared.name == live.name && is_same_version
}

/// Stricter, for a Pod without a record: there, another repository or a lost tag may be an edit.
pub(super) fn is_mirrored(declared: &str, live: &str) -> bool {
    let from = Reference::of(declared);
    let to = Reference::of(live);
    let is_registry = |part: &str| part.contains(['.', ':']) || part == "localhost";
    let mut owners = from.prefix.rsplit('/').filter(|part| !part.is_empty() && !is_registry(part));
    let mut live_owners = to.prefix.rsplit('/');
    is_same(declared, live)
        && (to.tag.is_some() || from.tag.is_none())
        && owners.all(|owner| live_owners.next() == Some(owner))
}

struct Reference<'a> {
    /// The registry and the path, up to the name.
    prefix: &'a str,
    /// The last part of the path.
    name: &'a str,
    tag: Option<&'a str>,
    digest: Option<&'a str>,
}

impl<'a> Reference<'a> {
    fn of(image: &'a str) -> Self {
        let split = |text: &'a str, at: char| {
            text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
        };
        let (image, digest) = split(image, '@');
        let (prefix, image) = image.rsplit_once('/').unwrap_or(("", image));
        let (name, tag) = split(image, ':');
        Self { prefix, name, tag, digest }
    }
}

#[cfg(test)]
mod tests {
    use super::is_same;

    #[test]
    fn mirrors_and_digests_are_the_same_image() {
        for (declared, live, same) in [
            ("jenkins/jenkins:lts", "mirror.example:5000/hub/jenkins/jenkins:lts", true),
            ("jenkins/jenkins:lts", "jenkins/jenkins:lts@sha256:aa", true),
            ("jenkins/jenkins:lts", "jenkins/jenkins@sha256:aa", true),
            ("busybox", "docker.io/library/busybox:latest", true),
            ("jenkins/jenkins:lts", "jenkins/jenkins:2.1", false),
            ("jenkins/jenkins:lts", "jenkins/jenkins:2.1@sha256:aa", false),
            ("jenkins/jenkins:lts", "jenkins/agent:lts", false),
            ("jenkins/jenkins@sha256:aa", "jenkins/jenkins@sha256:bb", false),
        ] {
            assert_eq!(is_same(declared, live), same, "{declared} and {live}");
        }
    }
}
