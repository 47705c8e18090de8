package javaposse.jobdsl.plugin

class GlobalJobDslSecurityConfiguration {
    boolean useScriptSecurity = true
    boolean saved = true

    void save() { saved = useScriptSecurity }
}
