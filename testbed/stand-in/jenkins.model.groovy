package jenkins.model

import hudson.ExtensionList
import hudson.PluginManager
import hudson.cli.CLIAction
import hudson.model.*
import hudson.model.listeners.SaveableListener
import hudson.security.*

class ServletContext {
    private final Map<String, Object> attributes = [:].asSynchronized()

    Object getAttribute(String name) { attributes[name] }
    void setAttribute(String name, Object value) { attributes[name] = value }
}

class Jenkins implements Saveable {
    public static final String ANONYMOUS = 'anonymous', ADMINISTER = 'Overall/Administer'
    public static String VERSION = '2.568.2'
    private static final Jenkins INSTANCE = new Jenkins()

    static Jenkins get() { INSTANCE }

    final File rootDir = new File(System.getenv('JENKINS_HOME'))
    final PluginManager pluginManager = new PluginManager(rootDir)
    final ServletContext servletContext = new ServletContext()
    SecurityRealm securityRealm = SecurityRealm.NO_AUTHENTICATION
    AuthorizationStrategy authorizationStrategy = AuthorizationStrategy.UNSECURED
    int slaveAgentPort = Integer.getInteger('jenkins.model.Jenkins.slaveAgentPort', 50000)
    int numExecutors = 2
    Node.Mode mode = Node.Mode.NORMAL
    Boolean noUsageStatistics
    Object crumbIssuer = new Object()
    final String secretKey = UUID.randomUUID()
    String systemMessage, quietDownReason
    final List actions = [new CLIAction()], clouds = [], views = [], nodes = [], items = [], computers = []
    final Map queue = [buildableItems: []]

    Object getPlugin(String name) { pluginManager.plugins.find { it.shortName == name } }
    AuthorizationStrategy getACL() { authorizationStrategy }
    List getExtensionList(Class<RootAction> type) { actions }
    Object getDescriptor(String id) { null }
    Object getCloud(String name) { clouds.find { it.name == name } }
    ListView getView(String name) { views.find { it.name == name } }
    void addView(ListView view) { views << view }
    void deleteView(ListView view) { views.remove(view) }
    Node getNode(String name) { nodes.find { it.nodeName == name } }
    void addNode(Node node) { removeNode(getNode(node.nodeName)); nodes << node }
    void removeNode(Node node) { nodes.remove(node) }
    Map getLabelAtom(String name) { [name: name] }
    FreeStyleProject getItem(String name) { items.find { it.name == name } }
    FreeStyleProject createProject(Class<FreeStyleProject> type, String name) { (items << type.newInstance(name: name)).last() }
    void doQuietDown(boolean block, int timeout, String message) { quietDownReason = message }
    boolean isQuietingDown() { quietDownReason != null }
    /** Each folder of a job counts as loaded. */
    List getAllItems(Class<Item> type) { new File(rootDir, 'jobs').listFiles().collect { [rootDir: it] } }
    void doCancelQuietDown() { quietDownReason = null }

    /** Of all that Jenkins stores, only security and the agent port outlast a restart here. */
    void save() {
        List stored = [securityRealm, authorizationStrategy, User.ALL, slaveAgentPort]
        new File(rootDir, 'config.xml').withObjectOutputStream { it.writeObject(stored) }
        ExtensionList.lookup(SaveableListener)*.onChange(this, null)
    }

    void load() {
        File file = new File(rootDir, 'config.xml')
        // The settings of a real Jenkins are XML, of which nothing is read here.
        if (file.exists() && !file.text.startsWith('<')) {
            List stored = file.withObjectInputStream(getClass().classLoader) { it.readObject() }
            (securityRealm, authorizationStrategy) = stored
            User.ALL.putAll(stored[2])
            slaveAgentPort = stored[3]
        }
    }
}

class JenkinsLocationConfiguration {
    private static final JenkinsLocationConfiguration INSTANCE = new JenkinsLocationConfiguration()
    String url

    static JenkinsLocationConfiguration get() { INSTANCE }
}
