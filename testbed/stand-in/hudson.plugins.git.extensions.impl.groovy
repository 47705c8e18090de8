package hudson.plugins.git.extensions.impl

class DisableRemotePoll {}

class GitLFSPull {}

class CloneOption {
    CloneOption(boolean shallow, boolean noTags, String reference, Integer timeout) {}
}
