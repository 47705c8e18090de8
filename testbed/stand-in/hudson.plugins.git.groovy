package hudson.plugins.git

class BranchSpec {
    final String name

    BranchSpec(String name) { this.name = name }
}

class GitSCM {
    final List userRemoteConfigs, branches, extensions

    GitSCM(List<Map> remotes, List<BranchSpec> branches, Object browser, String gitTool, List extensions) {
        userRemoteConfigs = remotes
        this.branches = branches
        this.extensions = extensions
    }

    static List<Map> createRepoList(String url, String credentialsId) { [[url: url, credentialsId: credentialsId ?: null]] }
}
