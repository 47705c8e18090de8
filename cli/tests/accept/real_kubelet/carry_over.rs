//! The home moves to another claim, with the tools of the Alpine image.

use serde_json::json;

use crate::namespace::Namespace;
use crate::spec;

/// Each of these entries is one that BusyBox's tools treat otherwise than GNU's.
const FILL: &str = r#"
    mkdir -p "$JENKINS_HOME/userContent/kept" && cd "$JENKINS_HOME/userContent/kept"
    mkdir private read-only
    echo key >private/key
    echo target >target
    echo odd >$'two\nlines'
    ln -s ../target read-only/link
    dd if=/dev/zero of=sparse bs=1 count=1 seek=4M status=none
    touch -d @1500000000 target
    chmod 00600 private/key && chmod 00700 private && chmod 00555 read-only
"#;
const DESCRIBE: &str = r#"
    cd "$JENKINS_HOME/userContent/kept"
    find . -mindepth 1 -exec stat -c '%F %a %N' {} + | sort
    find . -type f -exec stat -c '%Y %s %n' {} + | sort
    find . -type f -exec sha256sum {} + | sort
    echo "sparse: $(($(stat -c %b sparse) < 2048))"
"#;

#[test]
#[ignore = "needs a real kubelet: run `cargo xtask accept`"]
fn the_home_is_carried_over_with_busybox() {
    let namespace = Namespace::new("carry-over");
    let mut spec = spec::small(json!({ "image": format!("{}-alpine", spec::IMAGE) }));
    // The guest has Debian's BusyBox, whose tar lacks an option that a rehearsal takes from Alpine's.
    spec["spec"]["lifecycle"] = json!({ "rehearsal": "Never" });
    let first = namespace.apply(&spec);
    let tar = namespace.exec(&first, "realpath $(type -P tar)").succeeded();
    assert!(tar.ends_with("/busybox\n"), "{tar}");
    namespace.exec(&first, FILL).succeeded();
    let before = namespace.exec(&first, DESCRIBE).succeeded();

    namespace.create(&json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": { "name": "next" },
        "spec": { "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } } },
    }));
    spec["spec"]["persistence"] = json!({ "existingClaim": "next" });
    let second = namespace.apply(&spec);

    let volumes = second.0["spec"]["volumes"].as_array().unwrap();
    let claims = volumes.iter().filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str());
    assert_eq!(claims.collect::<Vec<_>>(), ["next"]);
    assert_eq!(namespace.exec(&second, DESCRIBE).succeeded(), before);
    namespace.assert_settled(&spec);
}
