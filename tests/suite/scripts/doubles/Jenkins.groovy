package jenkins.model

import hudson.PluginManager
import hudson.cli.CLIAction
import hudson.model.FreeStyleProject
import hudson.model.Label
import hudson.model.ListView
import hudson.model.Node
import hudson.model.RootAction
import hudson.security.AuthorizationStrategy
import hudson.security.SecurityRealm
import hudson.security.csrf.DefaultCrumbIssuer

class Jenkins {
    static class Other implements RootAction {}

    private static final Jenkins INSTANCE = new Jenkins()
    static Jenkins get() { INSTANCE }

    File rootDir
    final PluginManager pluginManager = new PluginManager()
    int numExecutors = 2
    Node.Mode mode = Node.Mode.NORMAL
    Boolean noUsageStatistics
    DefaultCrumbIssuer crumbIssuer
    SecurityRealm securityRealm = SecurityRealm.NO_AUTHENTICATION
    AuthorizationStrategy authorizationStrategy = new AuthorizationStrategy.Unsecured()
    final List actions = [new CLIAction(), new Other()]
    final List clouds = []
    final List<ListView> views = []
    final List rootActions = [new CLIAction(), new Other()]
    /** What `save` last wrote. The tests of settings see only this. */
    Map saved
    /** For the tests. */
    final Map<String, FreeStyleProject> jobs = [:]
    final List<Node> agents = []
    final List<String> events = []

    List getExtensionList(Class<RootAction> type) { rootActions }
    Object getDescriptor(String id) { null }
    Object getCloud(String name) { clouds.find { it.name == name } }
    ListView getView(String name) { views.find { it.name == name } }
    void addView(ListView view) { assert !getView(view.name); views << view }
    Node getNode(String name) { agents.find { it.nodeName == name } }
    void addNode(Node node) { assert !getNode(node.nodeName); agents << node }
    void removeNode(Node node) { assert agents.remove(node) }
    Label getLabelAtom(String name) { new Label(name: name) }
    FreeStyleProject getItem(String name) { jobs[name] }
    FreeStyleProject createProject(Class<FreeStyleProject> type, String name) { assert !jobs[name]; jobs[name] = type.newInstance() }
    void reload() { events << 'reload' }

    void save() {
        saved = [
            executors: numExecutors, mode: mode.name(), csrf: crumbIssuer != null, noUsageStatistics: noUsageStatistics,
            signUp: securityRealm.allowsSignup(), anonymousRead: authorizationStrategy.allowAnonymousRead,
            views: views.collectEntries { [it.name, it.includeRegex] },
            clouds: clouds.collect { cloud -> cloud.properties.findAll { it.key != 'class' } },
        ]
    }
}
