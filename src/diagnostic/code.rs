//! The stable codes. `docs/reference/diagnostics.md` is generated from their comments.

macro_rules! codes {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Code {
            $($(#[$doc])* $variant,)*
        }

        impl Code {
            pub(crate) fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

codes! {
    /// Error: The file is not UTF-8, nor UTF-16 with a byte order mark.
    Encoding = "encoding",
    /// Error: The document is not valid YAML.
    Syntax = "syntax",
    /// Error: A tab indents a line.
    TabIndentation = "tab-indentation",
    /// Error or warning: A `{{ }}` placeholder was never rendered. A warning where the text is
    /// valid as it is.
    TemplateSyntax = "template-syntax",
    /// Error: A map sets one key twice.
    DuplicateKey = "duplicate-key",
    /// Error or warning: The input passes one of the limits on input, or annotations pass
    /// Kubernetes' 256 KiB. A warning when only warnings were left out.
    LimitExceeded = "limit-exceeded",
    /// Error: A document lacks `apiVersion` or `kind`.
    NotAnObject = "not-an-object",
    /// Error or warning: There is no Jenkins resource. A warning when `render` has other objects to
    /// pass through.
    NoJenkins = "no-jenkins",
    /// Error: A Jenkins resource is neither `jenkins.io/v1alpha2` nor `v1alpha1`.
    UnsupportedApiVersion = "unsupported-api-version",
    /// Error: Two objects of the output would have one name.
    DuplicateObject = "duplicate-object",
    /// Error: The resource names another namespace than `-n`, or matches several in the snapshot.
    NamespaceMismatch = "namespace-mismatch",
    /// Error: The namespace or cluster domain given is no valid name.
    InvalidOption = "invalid-option",
    /// Error: The field does not exist here, or is one of Kubernetes' that cannot apply. A warning
    /// with `--lenient`.
    UnknownField = "unknown-field",
    /// Error: A required field is absent or empty.
    MissingField = "missing-field",
    /// Error: A list stands where a map should, text where a number should, and so on.
    WrongType = "wrong-type",
    /// Error: The word is not one that the field allows.
    UnknownValue = "unknown-value",
    /// Warning: A text field holds an unquoted number or boolean. It is kept as typed, which
    /// kubectl would not do.
    UnquotedString = "unquoted-string",
    /// Error: A name, or one derived from it, has the wrong form or length.
    InvalidName = "invalid-name",
    /// Error: A label or annotation key, or a label value, has the wrong form.
    InvalidLabel = "invalid-label",
    /// Error: A port's number or name is not valid.
    InvalidPort = "invalid-port",
    /// Error or warning: A quantity is malformed, negative or too fine. A warning for memory in
    /// `m`.
    InvalidQuantity = "invalid-quantity",
    /// Error: The text is not an image reference.
    InvalidImage = "invalid-image",
    /// Error: A plugin's name, version or URL has characters that a plugin list cannot hold.
    InvalidPlugin = "invalid-plugin",
    /// Error: A path, address or other value has the wrong form.
    InvalidValue = "invalid-value",
    /// Error: A number is too small or too large.
    OutOfRange = "out-of-range",
    /// Error: Two items of a list have one name.
    DuplicateName = "duplicate-name",
    /// Error: jenkube or Kubernetes uses this volume, variable, path or key itself.
    ReservedName = "reserved-name",
    /// Error: The Pod has no volume, container or port of this name.
    UnknownReference = "unknown-reference",
    /// Error: Two settings exclude each other, or Helm would fail to upgrade a release to this one.
    Conflict = "conflict",
    /// Error: A container requests more than its limit.
    RequestAboveLimit = "request-above-limit",
    /// Error: `JAVA_OPTS` gives another value to a flag that Jenkins needs to start unattended.
    MissingJavaOption = "missing-java-option",
    /// Error or warning: A plugin that a field needs is not listed. A warning when converting adds
    /// it, for a `command` that installs none, and for a key of Configuration as Code.
    MissingPlugin = "missing-plugin",
    /// Error or warning: A default Kubernetes 1.34 refuses this node port or feature. A warning
    /// with `--lenient`, and for `runAsNonRoot` without a user.
    ClusterDependent = "cluster-dependent",
    /// Error: `spec.vpa` is set for a bare Pod.
    VpaNeedsWorkload = "vpa-needs-workload",
    /// Warning: The autoscaler cannot evict a single replica without `minReplicas: 1`.
    VpaMinReplicas = "vpa-min-replicas",
    /// Warning: A plugin has no pinned version.
    FloatingVersion = "floating-version",
    /// Warning: A restart installs the newest unlisted plugins, or an audit cannot cover them.
    FloatingDependencies = "floating-dependencies",
    /// Error or warning: Manifests that change the workload would run two Pods on one home. A
    /// warning for a Deployment whose `command` does not lock the home.
    SharedHome = "shared-home",
    /// Warning: Applied as manifests, the change starts Jenkins without its home. `helm jenkube
    /// upgrade` refuses it without `--yes`.
    DropsHome = "drops-home",
    /// Warning: Your `securityContext` has no `fsGroup`, so Jenkins could not write to a new
    /// volume.
    UnwritableHome = "unwritable-home",
    /// Warning: The tag of an agent's image names an older Java than this Jenkins needs.
    AgentTooOld = "agent-too-old",
    /// Warning: People who are no administrators may log in, and agents run in Jenkins' namespace.
    SharedNamespace = "shared-namespace",
    /// Warning: A seed job clones over SSH, and nothing gives its agent the server's key.
    UnknownHostKey = "unknown-host-key",
    /// Error or warning: Configuration as Code has no such root key. A warning with `--lenient`, and
    /// for a key that a plugin may add.
    UnknownRootKey = "unknown-root-key",
    /// Error or warning: Two files of Configuration as Code set one value. A warning with
    /// `--lenient`, and where the image or `envFrom` may choose another way to merge.
    SetTwice = "set-twice",
    /// Warning: Configuration as Code has a password, a token or a private key in plain text.
    PlainSecret = "plain-secret",
    /// Warning: Configuration as Code has a value that only the Jenkins that exported it can decrypt.
    EncryptedValue = "encrypted-value",
    /// Warning: `fsGroup` makes Kubernetes walk the whole home at each start.
    SlowStart = "slow-start",
    /// Warning: The field or word has a successor.
    Deprecated = "deprecated",
    /// Warning: Java's heap leaves Jenkins too little of the container's memory limit.
    HeapTooLarge = "heap-too-large",
    /// Warning: The field is accepted and does nothing. For `seedJobs`, `backup`, `restore`,
    /// `notifications` and `lifecycle.follows`: manifests cannot deliver it, so only rendering warns.
    NoEffect = "no-effect",
    /// Warning: The snapshot lacks a Secret, ConfigMap or claim that the spec refers to.
    MissingObject = "missing-object",
    /// Warning: The cluster does not serve the kind that a field asks for, so that object is left
    /// out.
    ApiNotServed = "api-not-served",
    /// Warning: Jenkins runs a plugin at another version than the pinned one.
    PluginVersion = "plugin-version",
    /// Error: The `--plugins` file is not Jenkins' plugin list, or the input has several Jenkins
    /// resources.
    InvalidPluginList = "invalid-plugin-list",
    /// Error: A `--catalog` is neither of Jenkins' two files, or has no warnings to check against.
    InvalidCatalog = "invalid-catalog",
    /// Error or warning: The catalog is much older than the image's Jenkins, so it lacks the warnings
    /// about it. A warning under `validateSecurityWarnings`.
    OutdatedCatalog = "outdated-catalog",
    /// Error or warning: `upgrade` cannot tell the next image, or cannot write it into the file. A warning for another container with that image.
    CannotUpgrade = "cannot-upgrade",
    /// Error: The catalog lacks a plugin or its version. A warning for a plugin that may come from
    /// elsewhere.
    NotInCatalog = "not-in-catalog",
    /// Error: A plugin needs a newer plugin or Jenkins than it can have. The message gives the
    /// chain. From `validate`, a warning where the catalog cannot be sure.
    PluginConflict = "plugin-conflict",
    /// Error: The pins cannot be written without changing something else in the file.
    CannotLock = "cannot-lock",
    /// Error or warning: The image's tag does not say which Jenkins it has, or `import` cannot tell
    /// which one the chart runs. An error for a chart older than 3.8.6.
    UnknownJenkinsVersion = "unknown-jenkins-version",
    /// Error: Under `validateSecurityWarnings`, a plugin's version has a warning. For Jenkins' own,
    /// a warning.
    SecurityWarning = "security-warning",
    /// Warning: A security warning names its versions in a way that jenkube cannot read.
    UnsupportedPattern = "unsupported-pattern",
    /// Warning: The intent record or the state ConfigMap is damaged, or from a newer release.
    UnreadableRecord = "unreadable-record",
    /// Warning: A Jenkins of the `--from` spec is not in the new one.
    RemovedResource = "removed-resource",
    /// Error: `import` has found no value of the official chart in its files.
    NoValues = "no-values",
    /// Warning: `import` cannot carry this key of the chart's values over.
    UnsupportedKey = "unsupported-key",
    /// Warning: The chart does nothing with this key either.
    IgnoredKey = "ignored-key",
}
