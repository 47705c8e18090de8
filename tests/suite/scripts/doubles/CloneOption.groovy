package hudson.plugins.git.extensions.impl

class GitLFSPull {}

class CloneOption {
    final boolean shallow, noTags
    final Integer timeout

    CloneOption(boolean shallow, boolean noTags, String reference, Integer timeout) {
        this.shallow = shallow
        this.noTags = noTags
        this.timeout = timeout
    }
}
