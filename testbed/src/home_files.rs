//! Shell commands for the files of a home.

/// Jobs, and whatever is awkward to copy.
pub const FILL: &str = r#"
    mkdir -p jobs/{a,'b c',ü}/builds/{1..40} empty/folder secrets read-only
    for build in jobs/*/builds/*; do head -c 100000 /dev/urandom >"$build/log"; done
    printf 1 | tee -- -rf $'two\nlines' ' space ' 'back\slash' 'back\nslash' '*' $'\xff' read-only/file >secrets/key
    : >nothing
    ln -s 40 jobs/a/builds/last
    ln -s /nowhere dangling
    ln -s '../a %20b' jobs/up
    ln -s file read-only/link
    ln secrets/key hard-link
    chmod 600 secrets/key
    chmod 700 secrets
    chmod 555 read-only
    touch -d 2001-01-01 jobs/a/builds/1/log"#;

/// Each entry with its mode, time and checksum, but for what jenkube itself notes there.
pub const LIST: &str = r"
    find . -mindepth 1 -name '.jenkube*' -prune -o -printf '%y %m %p %l\n' \
        -type f -printf '%Ts %p\n' -exec sha256sum {} + | sort";
