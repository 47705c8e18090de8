package hudson.plugins.git

class BranchSpec {
    final String name

    BranchSpec(String name) { this.name = name }
}

class GitSCM {
    final List remotes, branches, extensions

    GitSCM(List<Map> remotes, List<BranchSpec> branches, Object browser, String gitTool, List extensions) {
        this.remotes = remotes
        this.branches = branches*.name
        this.extensions = extensions.collect { [(it.class.simpleName): it] }
    }

    static List<Map> createRepoList(String url, String credentialsId) { [[url: url, credentialsId: credentialsId]] }
}
