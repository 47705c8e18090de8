package javaposse.jobdsl.plugin

enum RemovedJobAction { IGNORE, DELETE }
enum RemovedViewAction { IGNORE, DELETE }
enum LookupStrategy { JENKINS_ROOT, SEED_JOB }

class ExecuteDslScripts {
    String targets, additionalClasspath
    boolean sandbox, ignoreMissingFiles, failOnMissingPlugin, unstableOnDeprecation
    RemovedJobAction removedJobAction = RemovedJobAction.IGNORE
    RemovedViewAction removedViewAction = RemovedViewAction.IGNORE
    LookupStrategy lookupStrategy = LookupStrategy.JENKINS_ROOT
}

class GlobalJobDslSecurityConfiguration {
    boolean useScriptSecurity = true

    void save() {}
}
